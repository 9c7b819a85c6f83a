// Package modular is arithmetic on large secret numbers, modulo an odd one that
// may be secret too.
//
// No branch or address depends on a number's value, except in functions named
// VarTime. What may leak is how many words each number has, the bit length of a
// modulus, and whether a parser refused its input.
//
// Exported functions never change their arguments, so numbers can be shared.
// Lengths that do not fit together are a bug in the caller, and panic.
package modular

import (
	"crypto/rand"
	"math/bits"
)

// A Nat is a natural number in little-endian words. Its top words may be zero.
type Nat []uint64

// FromBytes reads a big-endian number.
func FromBytes(b []byte) Nat {
	x := make(Nat, ceilDiv(len(b), 8))
	for i := range b {
		x[i/8] |= uint64(b[len(b)-1-i]) << (i % 8 * 8)
	}
	return x
}

// Random returns a uniform number below 2^width, from crypto/rand.
//
//secretflow:secret return
func Random(width int) Nat {
	b := make([]byte, ceilDiv(width, 8))
	rand.Read(b)
	b[0] >>= 8*len(b) - width
	return FromBytes(b)
}

// Append appends the lowest size bytes of x, big-endian.
func (x Nat) Append(dst []byte, size int) []byte {
	for i := size - 1; i >= 0; i-- {
		dst = append(dst, byte(x.word(i/8)>>(i%8*8)))
	}
	return dst
}

// Bit returns bit i of x, which is 0 beyond its last word.
func (x Nat) Bit(i int) uint64 { return x.word(i/64) >> (i % 64) & 1 }

// Equal reports whether x and y are the same number.
func (x Nat) Equal(y Nat) bool { return x.differs(y) == 0 }

// Minus returns x − w, for x ≥ w.
func (x Nat) Minus(w uint64) Nat {
	z := make(Nat, len(x))
	for i := range x {
		z[i], w = bits.Sub64(x[i], w, 0)
	}
	return z
}

// Times returns x·y.
func (x Nat) Times(y Nat) Nat {
	z := make(Nat, len(x)+len(y))
	for i, w := range y {
		z[i+len(x)] = addMul(z[i:], x, w)
	}
	return z
}

// Divide returns the quotient and remainder of x by d, which must not be zero.
// It finds one bit at a time, so [Modulus.Reduce] is far faster where it applies.
//
//secretflow:accepts x, d
func (x Nat) Divide(d Nat) (quotient, remainder Nat) {
	//secretflow:declassify branch: it tells only the divisor's length in words
	d = d.trimmed()
	// The top words of x that are shorter than d are their own remainder.
	quotient = make(Nat, max(len(x)-len(d)+1, 0))
	remainder, doubled := x[len(quotient):].resized(len(d)), make(Nat, len(d))
	for i := 64*len(quotient) - 1; i >= 0; i-- {
		carry := x.Bit(i)
		for j, w := range remainder {
			doubled[j], carry = w<<1|carry, w>>63
		}
		quotient[i/64] |= subtractIfAble(remainder, doubled, carry, d) << (i % 64)
	}
	return quotient, remainder
}

func (x Nat) word(i int) uint64 {
	if i < len(x) {
		return x[i]
	}
	return 0
}

// differs returns a mask: all ones unless x equals y.
func (x Nat) differs(y Nat) uint64 {
	var difference uint64
	for i := range max(len(x), len(y)) {
		difference |= x.word(i) ^ y.word(i)
	}
	return nonzero(difference)
}

// resized returns a copy of x, cut or padded to a number of words.
func (x Nat) resized(words int) Nat {
	z := make(Nat, words)
	copy(z, x)
	return z
}

// trimmed drops the top words that are zero, and leaks how many there were.
func (x Nat) trimmed() Nat {
	for len(x) > 0 && x[len(x)-1] == 0 {
		x = x[:len(x)-1]
	}
	return x
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
