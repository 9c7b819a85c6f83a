package kernel

import "math/bits"

// A Modulus is an odd q between 2^27 − 2^17 and 2^27. The assembly reads its
// first three fields by offset.
type Modulus struct {
	q, half    int32
	wrap       Factor // 2^32
	one        Factor
	inverse    int32  // 1/q mod 2^32
	reciprocal uint64 // ⌊2^64 / q⌋
}

// A Factor is a constant made ready to multiply by.
type Factor struct {
	value    int32 // centred
	quotient int32 // value · 2^32 / q, rounded
}

// NewModulus prepares q.
func NewModulus(q int32) *Modulus {
	if q%2 == 0 || q >= 1<<wordBits || q <= 1<<wordBits-1<<17 {
		panic("kernel: unsupported modulus")
	}
	m := &Modulus{q: q, half: q / 2, reciprocal: ^uint64(0) / uint64(q)}
	m.inverse = q // right to 3 bits, and each Newton step doubles that
	for range 4 {
		m.inverse *= 2 - q*m.inverse
	}
	m.wrap, m.one = m.Factor(1<<32), m.Factor(1)
	return m
}

// Q is the modulus itself.
func (m *Modulus) Q() int32 { return m.q }

// Centre is the centred residue of x, found in constant time.
func (m *Modulus) Centre(x int64) int32 {
	sign := x >> 63
	size := uint64(x^sign-sign) + uint64(m.half)
	quotient, _ := bits.Mul64(size, m.reciprocal) // at most one too small
	r := int32(size-quotient*uint64(m.q)) - m.q
	r += r>>31&m.q - m.half
	return r ^ int32(sign) - int32(sign)
}

// Factor prepares the residue of w, in constant time.
func (m *Modulus) Factor(w int64) Factor {
	value := m.Centre(w)
	// value·2^32 minus its centred residue is a multiple of q, so the inverse divides it.
	return Factor{value, -m.Centre(int64(value)<<32) * m.inverse}
}
