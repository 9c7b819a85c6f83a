// Package gm is Goldwasser and Micali's encryption of single bits, under which
// anyone can XOR them. Its time does not depend on the value of a private key, a
// plaintext, a weight or its randomness. Its methods are those of package paillier,
// with sums taken modulo 2.
//
// The ciphertext of m is y^m · r² modulo n, where y is a square modulo neither
// prime and r is uniform. So adding a fresh encryption gives a uniform ciphertext
// of the sum, which hides how it was computed even from the key's holder.
package gm

import (
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/modular"
)

// A Ciphertext is an encrypted bit. It is immutable, and of use only with the key that made or parsed it.
type Ciphertext struct{ value modular.Residue }

// Capacity returns 1, the number of bits in a plaintext.
func (k *PublicKey) Capacity() int { return 1 }

// Encrypt encrypts the lowest bit of a number in little-endian words, with fresh randomness.
//
//secretflow:accepts plain
//secretflow:declassify value: the result is a fresh ciphertext
func (k *PublicKey) Encrypt(plain []uint64) Ciphertext {
	r := k.n.Random()
	return Ciphertext{k.n.Mul(k.n.Mul(r, r), k.n.Product(modular.Power{Base: k.y, Exponent: plain, Width: 1}))}
}

// Decrypt returns the bit, as one word.
func (k *PrivateKey) Decrypt(c Ciphertext) []uint64 {
	return []uint64{uint64(symbol(k.n.Lift(c.value), k.p)) >> 63}
}

// Add returns a ciphertext of the XOR. It adds no randomness.
func (k *PublicKey) Add(a, b Ciphertext) Ciphertext { return Ciphertext{k.n.Mul(a.value, b.value)} }

// Dot returns a ciphertext of Σ weights[i]·cs[i] modulo 2. Each weight is a secret
// number in little-endian words, below 2^widths[i], of which only the lowest bit
// matters. The lengths of the slices are public. It adds no randomness.
//
//secretflow:accepts weights
func (k *PublicKey) Dot(cs []Ciphertext, widths []int, weights [][]uint64) Ciphertext {
	if len(widths) != len(cs) || len(weights) != len(cs) {
		panic("gm: Dot needs one width and one weight for each ciphertext")
	}
	powers := make([]modular.Power, len(cs))
	for i, c := range cs {
		powers[i] = modular.Power{Base: c.value, Exponent: weights[i], Width: min(widths[i], 1)}
	}
	return Ciphertext{k.n.Product(powers...)}
}

// Size returns the length of every ciphertext in bytes.
func (k *PublicKey) Size() int { return k.n.Size() }

// Append appends c as [PublicKey.Size] big-endian bytes.
func (k *PublicKey) Append(dst []byte, c Ciphertext) []byte { return k.n.Append(dst, c.value) }

// Parse reads what [PublicKey.Append] wrote, and refuses any number that is not a ciphertext.
func (k *PublicKey) Parse(b []byte) (Ciphertext, error) {
	value, err := parseResidue(k.n, b)
	return Ciphertext{value}, describe("ciphertext", err)
}

func parseResidue(n *modular.Modulus, b []byte) (modular.Residue, error) {
	x, err := n.Parse(b)
	if err == nil && n.JacobiVarTime(x) != 1 {
		return nil, errors.New("its Jacobi symbol is not 1")
	}
	return x, err
}

// symbol returns 1 if x is a square modulo a prime, and −1 if not.
func symbol(x modular.Nat, prime *modular.Modulus) int { return prime.Jacobi(prime.Reduce(x)) }

func describe(what string, err error) error {
	if err != nil {
		return fmt.Errorf("bad Goldwasser–Micali %s: %w", what, err)
	}
	return nil
}
