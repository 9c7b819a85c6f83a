package modular

import "math/bits"

// mul sets z to x·y/R modulo m. One factor must be below m, and z may be either.
func (m *Modulus) mul(z, x, y Residue) {
	words := len(m.value)
	if len(x) != words || len(y) != words {
		panic("modular: not a residue of this modulus")
	}
	var scratch [2 * MaxBits / 64]uint64
	t := scratch[:2*words]
	subtractIfAble(z, t[words:], montgomery(t, x, y, m.value, m.inverse), m.value)
}

// montgomeryPlain adds to t, which starts as zero, x·y and the multiple of m that
// clears its lower half. It returns the bit that does not fit.
func montgomeryPlain(t, x, y, m []uint64, inverse uint64) (top uint64) {
	for i, w := range y {
		product := addMul(t[i:], x, w)
		multiple := addMul(t[i:], m, t[i]*inverse)
		t[i+len(m)], top = bits.Add64(product, multiple, top)
	}
	return top
}
