package gm

import (
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/modular"
	"github.com/sottodb/sotto/internal/semiprime"
)

// DefaultBits is the size of modulus that gives about 128 bits of security.
const DefaultBits = semiprime.DefaultBits

// publicFormat holds n and y.
const publicFormat semiprime.Format = "sotto v1 gm public key"

// A PublicKey encrypts, and computes on ciphertexts. It is safe for concurrent use.
type PublicKey struct {
	n *modular.Modulus
	y modular.Residue
}

// A PrivateKey also decrypts. It is safe for concurrent use.
type PrivateKey struct {
	*PublicKey
	p *modular.Modulus //secretflow:secret
}

// GenerateKey returns a new key whose modulus has from 2,048 to 8,192 bits.
func GenerateKey(bits int) (*PrivateKey, error) {
	primes, err := semiprime.Generate(bits)
	if err != nil {
		return nil, describe("private key", err)
	}
	for {
		y := primes.N.Random() //secretflow:declassify value: the draw that is kept is the public key's
		//secretflow:declassify branch: it tells only which draws are thrown away, and nobody sees those
		if x := primes.N.Lift(y); symbol(x, primes.P)+symbol(x, primes.Q) == -2 {
			return &PrivateKey{&PublicKey{primes.N, y}, primes.P}, nil
		}
	}
}

// ParsePublicKey reads what [PublicKey.Bytes] wrote. It refuses a key that is
// plainly malformed, but cannot prove that one was honestly made.
func ParsePublicKey(b []byte) (k *PublicKey, err error) {
	defer func() { err = describe("public key", err) }()
	n, residue, err := publicFormat.SplitPublic(b)
	if err != nil {
		return nil, err
	}
	y, err := parseResidue(n, residue)
	if err != nil {
		return nil, fmt.Errorf("the non-residue: %w", err)
	}
	if semiprime.IsSquare(residue) {
		return nil, errors.New("the non-residue is a square")
	}
	return &PublicKey{n, y}, nil
}

// Bytes encodes the key.
func (k *PublicKey) Bytes() []byte { return publicFormat.Join(k.n.Bytes(), k.n.Append(nil, k.y)) }
