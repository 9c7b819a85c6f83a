package modular

import (
	"errors"
	"fmt"
	"math/bits"
)

const (
	// MaxBits is the size of the largest modulus.
	MaxBits = 16384
	// blockWords divides the length of every residue, so that unrolled loops need no tails.
	blockWords = 8
)

// A Modulus is an odd number m above 1. It is safe for concurrent use.
type Modulus struct {
	value Nat // padded to whole blocks; R is 2^(64·len(value))
	bits  int //secretflow:declassify value: the length of a key is public
	// inverse is −1/m modulo 2^64.
	inverse uint64
	one, r  Residue
}

// A Residue is a number x modulo some m, held as x·R mod m (Montgomery's form).
type Residue []uint64

// NewModulus prepares m, which must be odd, above 1 and of at most [MaxBits].
//
//secretflow:accepts value
func NewModulus(value Nat) *Modulus {
	//secretflow:declassify branch: it tells only the modulus's length in words
	value = value.trimmed()
	//secretflow:declassify branch: every usable modulus goes the same way
	if value.Bit(0) == 0 || value.Equal(Nat{1}) || 64*len(value) > MaxBits {
		panic("modular: unusable modulus")
	}
	words := ceilDiv(len(value), blockWords) * blockWords
	m := &Modulus{value: value.resized(words), bits: 64*len(value) - bits.LeadingZeros64(value[len(value)-1])}
	// Each of Newton's steps doubles the number of correct bits, from 1 to 64.
	m.inverse = 1
	for range 6 {
		m.inverse *= 2 + m.inverse*value[0]
	}
	_, rSquared := append(make(Nat, 2*words), 1).Divide(value)
	m.r = Residue(rSquared.resized(words))
	m.one = Residue(m.Lift(m.r).resized(words))
	return m
}

// Bits returns the bit length of m.
func (m *Modulus) Bits() int { return m.bits }

// Size returns the length of m in bytes.
func (m *Modulus) Size() int { return ceilDiv(m.bits, 8) }

// Nat returns m, which the caller must not change.
func (m *Modulus) Nat() Nat { return m.value[:m.words():m.words()] }

// Bytes returns m, big-endian.
func (m *Modulus) Bytes() []byte { return m.value.Append(nil, m.Size()) }

// One returns 1 modulo m, which the caller must not change.
func (m *Modulus) One() Residue { return m.one }

// Reduce returns x modulo m, for x of any length.
func (m *Modulus) Reduce(x Nat) Residue {
	words := len(m.value)
	digit := func(i int) Residue { return m.Mul(Residue(x[i*words:].resized(words)), m.r) }
	top := max(len(x)-1, 0) / words
	z := digit(top)
	for i := top - 1; i >= 0; i-- {
		z = m.Add(m.Mul(z, m.r), digit(i))
	}
	return z
}

// Lift returns the number below m that x stands for, in as many words as m needs.
func (m *Modulus) Lift(x Residue) Nat {
	return Nat(m.Mul(x, Residue(Nat{1}.resized(len(m.value)))))[:m.words()]
}

// Random returns a uniform residue, from crypto/rand. Its time depends only on draws that it rejects.
func (m *Modulus) Random() Residue {
	for {
		//secretflow:declassify branch: it tells only which draws are thrown away
		if x := Random(m.bits).resized(len(m.value)); m.exceeds(x) {
			return Residue(x)
		}
	}
}

// Append appends x as [Modulus.Size] big-endian bytes.
func (m *Modulus) Append(dst []byte, x Residue) []byte { return m.Lift(x).Append(dst, m.Size()) }

// Parse reads what [Modulus.Append] wrote.
func (m *Modulus) Parse(b []byte) (Residue, error) {
	if len(b) != m.Size() {
		return nil, fmt.Errorf("it has %d bytes, not %d", len(b), m.Size())
	}
	x := FromBytes(b).resized(len(m.value))
	if !m.exceeds(x) {
		return nil, errors.New("it is out of range")
	}
	return m.Reduce(x), nil
}

// Add returns x + y.
func (m *Modulus) Add(x, y Residue) Residue {
	z, sum := m.zero(), m.zero()
	subtractIfAble(z, sum, add(sum, x, y), m.value)
	return z
}

// Sub returns x − y.
func (m *Modulus) Sub(x, y Residue) Residue {
	opposite := m.zero()
	subtract(opposite, m.value, y)
	return m.Add(x, opposite)
}

// Mul returns x·y.
func (m *Modulus) Mul(x, y Residue) Residue {
	z := m.zero()
	m.mul(z, x, y)
	return z
}

func (m *Modulus) zero() Residue { return make(Residue, len(m.value)) }

func (m *Modulus) words() int { return ceilDiv(m.bits, 64) }

// exceeds reports whether m > x, for x as long as a residue.
func (m *Modulus) exceeds(x Nat) bool { return subtract(m.zero(), x, m.value) == 1 }
