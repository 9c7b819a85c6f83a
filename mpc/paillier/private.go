package paillier

import (
	"errors"

	"github.com/sottodb/sotto/internal/modular"
	"github.com/sottodb/sotto/internal/semiprime"
)

// DefaultBits is the size of modulus that gives about 128 bits of security.
const DefaultBits = semiprime.DefaultBits

// privateFormat holds p, q and h.
const privateFormat semiprime.Format = "sotto v1 paillier private key"

// A PrivateKey also decrypts. It is safe for concurrent use.
type PrivateKey struct {
	*PublicKey
	p, q *half
}

// GenerateKey returns a new key whose modulus has from 2,048 to 8,192 bits.
func GenerateKey(bits int) (*PrivateKey, error) { return drawPrivateKey(semiprime.Generate(bits)) }

// NewPrivateKey makes a key from another library's primes, which are big-endian.
// Each call draws its own h: to keep the key, use [PrivateKey.Secret].
func NewPrivateKey(p, q []byte) (*PrivateKey, error) {
	return drawPrivateKey(semiprime.FromPrimes(p, q))
}

// ParsePrivateKey reads what [PrivateKey.Secret] wrote.
//
//secretflow:accepts b
func ParsePrivateKey(b []byte) (k *PrivateKey, err error) {
	defer func() { err = describe("private key", err) }()
	//secretflow:declassify timing: it looks only at the first line, and at the lengths of the numbers
	numbers, err := privateFormat.Split(b, 3)
	if err != nil {
		return nil, err
	}
	primes, err := semiprime.FromPrimes(numbers[0], numbers[1])
	if err != nil {
		return nil, err
	}
	h := numbers[2] //secretflow:declassify value: h is part of the public key
	public, err := readPublicKey(primes.N, h)
	if err != nil {
		return nil, err
	}
	k = newPrivateKey(public, primes)
	//secretflow:declassify branch: every usable key goes the same way
	if !modular.Nat(k.Decrypt(Ciphertext{k.h})).Equal(nil) {
		return nil, errors.New("h is not an n-th power")
	}
	return k, nil
}

// Secret encodes the key, unencrypted.
func (k *PrivateKey) Secret() []byte {
	p, q := k.Primes()
	return privateFormat.Join(p, q, k.square.Append(nil, k.h))
}

// Primes returns the secret factors of n, big-endian.
func (k *PrivateKey) Primes() (p, q []byte) { return k.p.prime.Bytes(), k.q.prime.Bytes() }

// Encrypt gives the same distribution as [PublicKey.Encrypt], in about a third of the time.
//
//secretflow:accepts plain
func (k *PrivateKey) Encrypt(plain []uint64) Ciphertext {
	return k.hide(plain, k.powerOfH(modular.Random(k.exponentBits())))
}

// Decrypt returns the plaintext, in as many little-endian words as n has.
func (k *PrivateKey) Decrypt(c Ciphertext) []uint64 {
	x := k.square.Lift(c.value)
	return k.n.Lift(k.n.Add(k.p.decrypt(x), k.q.decrypt(x)))
}

// powerOfH gives both halves the same exponent: separate ones would leave the powers of h.
func (k *PrivateKey) powerOfH(exponent modular.Nat) modular.Residue {
	return k.square.Add(k.p.powerOfH(exponent), k.q.powerOfH(exponent))
}

func drawPrivateKey(primes semiprime.Key, err error) (*PrivateKey, error) {
	if err != nil {
		return nil, describe("private key", err)
	}
	return newPrivateKey(drawPublicKey(primes.N), primes), nil
}

func newPrivateKey(public *PublicKey, primes semiprime.Key) *PrivateKey {
	return &PrivateKey{public, newHalf(public, primes.P, primes.Q), newHalf(public, primes.Q, primes.P)}
}
