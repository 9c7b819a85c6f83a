// Package paillier is Paillier's encryption, under which anyone can add plaintexts
// and multiply them by numbers. Its time does not depend on the value of a private
// key, a plaintext, a weight or its randomness.
//
// The ciphertext of m is (1+n)^m · h^α modulo n². The public key carries h, a
// random n-th power, and α is random and 128 bits longer than n, so h^α is all
// but uniform among the powers of h. It follows that:
//
//   - Secrecy rests on Paillier's own assumption. An α longer than n² would give the
//     same ciphertexts, and would hide m outright if h were any random unit, which
//     the assumption says nobody can tell from an n-th power.
//   - Adding a fresh encryption hides how a result was computed, even from someone who
//     knows the factors of n, provided its inputs were encrypted with the same h.
//
// Other libraries that use the generator n+1, such as python-paillier, read and
// write these ciphertexts. They do not use h, so the second point does not cover
// theirs, nor those of a party that departs from a protocol.
package paillier

import (
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/modular"
)

// A Ciphertext is an encrypted number. It is immutable, and of use only with the key that made or parsed it.
type Ciphertext struct{ value modular.Residue }

// Capacity returns a number of bits: plaintexts and sums below 2^Capacity are exact. Others wrap modulo n.
func (k *PublicKey) Capacity() int { return k.n.Bits() - 1 }

// Encrypt encrypts a number in little-endian words, with fresh randomness.
// A key's first call also builds a table, which takes as long as five more.
//
//secretflow:accepts plain
func (k *PublicKey) Encrypt(plain []uint64) Ciphertext {
	return k.hide(plain, k.powersOfH().Exp(modular.Random(k.exponentBits())))
}

// exponentBits makes an exponent uniform modulo the order of h, to within 2^−128.
func (k *PublicKey) exponentBits() int { return k.n.Bits() + 128 }

// hide multiplies noise by (1+n)^plain, which is 1 + plain·n.
//
//secretflow:declassify value: the result is a ciphertext, since every caller brings fresh noise
func (k *PublicKey) hide(plain modular.Nat, noise modular.Residue) Ciphertext {
	m := k.square
	return Ciphertext{m.Mul(noise, m.Add(m.One(), m.Reduce(plain.Times(k.n.Nat()))))}
}

// Add returns a ciphertext of the sum. It adds no randomness.
func (k *PublicKey) Add(a, b Ciphertext) Ciphertext {
	return Ciphertext{k.square.Mul(a.value, b.value)}
}

// Dot returns a ciphertext of Σ weights[i]·cs[i]. Each weight is a secret number in
// little-endian words, below 2^widths[i]. The widths, and the lengths of the
// slices, are public. It adds no randomness.
//
//secretflow:accepts weights
func (k *PublicKey) Dot(cs []Ciphertext, widths []int, weights [][]uint64) Ciphertext {
	if len(widths) != len(cs) || len(weights) != len(cs) {
		panic("paillier: Dot needs one width and one weight for each ciphertext")
	}
	powers := make([]modular.Power, len(cs))
	for i, c := range cs {
		powers[i] = modular.Power{Base: c.value, Exponent: weights[i], Width: widths[i]}
	}
	return Ciphertext{k.square.Product(powers...)}
}

// Size returns the length of every ciphertext in bytes.
func (k *PublicKey) Size() int { return k.square.Size() }

// Append appends c as [PublicKey.Size] big-endian bytes.
func (k *PublicKey) Append(dst []byte, c Ciphertext) []byte { return k.square.Append(dst, c.value) }

// Parse reads what [PublicKey.Append] wrote, and refuses anything but a unit modulo n².
func (k *PublicKey) Parse(b []byte) (Ciphertext, error) {
	value, err := k.parseUnit(b)
	return Ciphertext{value}, describe("ciphertext", err)
}

func (k *PublicKey) parseUnit(b []byte) (modular.Residue, error) {
	x, err := k.square.Parse(b)
	if err == nil && !k.isUnit(x) {
		return nil, errors.New("it shares a factor with the modulus")
	}
	return x, err
}

// isUnit leaks x, which must be public.
func (k *PublicKey) isUnit(x modular.Residue) bool {
	return k.n.JacobiVarTime(k.n.Reduce(k.square.Lift(x))) != 0
}

func describe(what string, err error) error {
	if err != nil {
		return fmt.Errorf("bad Paillier %s: %w", what, err)
	}
	return nil
}
