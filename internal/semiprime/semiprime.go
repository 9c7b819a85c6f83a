// Package semiprime makes, checks and stores the keys whose modulus is a product of two primes.
package semiprime

import (
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"math/big"
	"sync"

	"github.com/sottodb/sotto/internal/modular"
)

const (
	// DefaultBits gives about 128 bits of security.
	DefaultBits = 3072

	minBits = 2048
	maxBits = modular.MaxBits / 2
	// smallFactor is the largest factor that a modulus is searched for.
	smallFactor = 4096
)

var smallFactors = sync.OnceValue(func() *big.Int { return new(big.Int).MulRange(2, smallFactor) })

// A Key is a modulus with its primes.
type Key struct {
	N    *modular.Modulus
	P, Q *modular.Modulus //secretflow:secret
}

// Generate returns a random key whose modulus has the given size.
func Generate(bits int) (Key, error) {
	if err := checkSize(bits); err != nil {
		return Key{}, err
	}
	//secretflow:secret key
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return Key{}, err
	}
	//secretflow:declassify vartime: crypto/rsa gives primes as math/big numbers, and Bytes shows only their length
	return FromPrimes(key.Primes[0].Bytes(), key.Primes[1].Bytes())
}

// FromPrimes checks two big-endian primes, in constant time if they pass.
//
//secretflow:accepts p, q
func FromPrimes(p, q []byte) (Key, error) {
	if max(len(p), len(q)) > maxBits/8 {
		return Key{}, errors.New("a prime is too long")
	}
	if max(len(p)-len(q), len(q)-len(p)) > 1 {
		return Key{}, errors.New("the primes differ in length")
	}
	pNat, qNat := modular.FromBytes(p), modular.FromBytes(q)
	//secretflow:declassify value: the product is the public key
	product := pNat.Times(qNat).Append(nil, len(p)+len(q))
	n, err := FromModulus(new(big.Int).SetBytes(product).Bytes())
	if err != nil {
		return Key{}, err
	}
	//secretflow:declassify branch: every usable key goes the same way
	if p[0] == 0 || q[0] == 0 {
		return Key{}, errors.New("a prime starts with a zero byte")
	}
	k := Key{n, modular.NewModulus(pNat), modular.NewModulus(qNat)}
	//secretflow:declassify branch: every usable key goes the same way
	if !passesFermat(k.P) || !passesFermat(k.Q) {
		return Key{}, errors.New("a factor is not prime")
	}
	return k, nil
}

// FromModulus refuses a public, big-endian modulus that is plainly not a product of
// two large primes. That catches mistakes: only a proof could show that it is one.
func FromModulus(b []byte) (*modular.Modulus, error) {
	n := new(big.Int).SetBytes(b)
	if err := checkSize(n.BitLen()); err != nil {
		return nil, err
	}
	switch {
	case b[0] == 0:
		return nil, errors.New("the modulus starts with a zero byte")
	case n.Bit(0) == 0:
		return nil, errors.New("the modulus is even")
	case new(big.Int).GCD(nil, nil, n, smallFactors()).BitLen() > 1:
		return nil, errors.New("the modulus has a small factor")
	case IsSquare(b):
		return nil, errors.New("the modulus is a square")
	}
	m := modular.NewModulus(modular.FromBytes(b))
	if passesFermat(m) {
		return nil, errors.New("the modulus is prime")
	}
	return m, nil
}

// IsSquare reports whether a public, big-endian number is the square of an integer.
func IsSquare(b []byte) bool {
	x := new(big.Int).SetBytes(b)
	root := new(big.Int).Sqrt(x)
	return root.Mul(root, root).Cmp(x) == 0
}

func checkSize(bits int) error {
	if bits < minBits || bits > maxBits {
		return fmt.Errorf("the modulus must have %d to %d bits, not %d", minBits, maxBits, bits)
	}
	return nil
}

// passesFermat is true of every prime, and of no large composite that was not built to pass.
func passesFermat(m *modular.Modulus) bool {
	return m.Lift(m.Exp(m.Reduce(modular.Nat{2}), m.Nat().Minus(1))).Equal(modular.Nat{1})
}
