package modular

import "math/bits"

// nonzero returns a mask: all ones unless w is zero.
func nonzero(w uint64) uint64 { return negative(w | -w) }

// negative returns a mask: all ones if the top bit of w is set.
func negative(w uint64) uint64 { return uint64(int64(w) >> 63) }

// choose returns yes if the mask is all ones, and no if it is zero.
func choose(mask, yes, no uint64) uint64 { return no ^ mask&(yes^no) }

// add sets z to x + y, and returns the carry.
func add(z, x, y []uint64) (carry uint64) {
	for i := range z {
		z[i], carry = bits.Add64(x[i], y[i], carry)
	}
	return carry
}

// subtract sets z to x − y, and returns the borrow.
func subtract(z, x, y []uint64) (borrow uint64) {
	for i := range z {
		z[i], borrow = bits.Sub64(x[i], y[i], borrow)
	}
	return borrow
}

// subtractIfAble reduces x, with one more bit on top, from below 2m to below m.
// The result goes to z, which must not overlap x. It returns 1 if it subtracted.
func subtractIfAble(z, x []uint64, top uint64, m []uint64) uint64 {
	able := top | (subtract(z, x, m) ^ 1)
	for i := range z {
		z[i] = choose(-able, z[i], x[i])
	}
	return able
}

// addMul adds x·w to the first len(x) words of z, and returns the word that is left over.
func addMul(z, x []uint64, w uint64) (carry uint64) {
	z = z[:len(x)]
	for i := range x {
		high, low := bits.Mul64(x[i], w)
		low, c := bits.Add64(low, z[i], 0)
		high, _ = bits.Add64(high, 0, c)
		z[i], c = bits.Add64(low, carry, 0)
		carry, _ = bits.Add64(high, 0, c)
	}
	return carry
}
