package main

// modular does arithmetic modulo the q of a *Modulus argument named m. It
// relies on q being just below 2^wordBits.
type modular struct {
	*function
	m       reg
	q, half vec
	t, u    vec // scratch for every method
}

// A factor is a kernel.Factor in every lane.
type factor struct{ value, quotient vec }

func newModular(f *function) modular {
	m := modular{function: f, m: f.arg("m"), q: f.vec(), half: f.vec(), t: f.vec(), u: f.vec()}
	f.broadcast(m.q, m.m, 0)
	f.broadcast(m.half, m.m, 4)
	return m
}

func (f *function) factor() factor { return factor{f.vec(), f.vec()} }

func (f *function) loadFactor(w factor, base reg, offset int) {
	f.broadcast(w.value, base, offset)
	f.broadcast(w.quotient, base, offset+4)
}

// times multiplies any x by w, into (−q/4, 5q/4), by Shoup's method.
func (m modular) times(x vec, w factor) {
	m.mulHigh(m.t, x, w.quotient, m.u)
	m.lanes(mulLow, x, x, w.value)
	m.lanes(mulLow, m.t, m.t, m.q)
	m.lanes(sub, x, x, m.t)
}

// shrink brings x within q/32 of [0, q). The shift says whether x is signed.
func (m modular) shrink(x vec, shift op) {
	m.shift(shift, m.t, x, wordBits)
	m.lanes(mulLow, m.t, m.t, m.q)
	m.lanes(sub, x, x, m.t)
}

// centre brings x from (−15q, 15q) to its centred residue.
func (m modular) centre(x vec) {
	m.lanes(add, x, x, m.half)
	m.shrink(x, shiftRightSigned)
	for _, step := range []op{add, sub} {
		m.lanes(step, m.t, x, m.q)
		m.lanes(minUnsigned, x, x, m.t)
	}
	m.lanes(sub, x, x, m.half)
}

// A row accumulates 16 sums of products.
type row []wide

func (f *function) row() row {
	sums := make(row, f.parts())
	for i := range sums {
		sums[i] = wide{f.vec(), f.vec()}
	}
	return sums
}

func (f *function) clear(sums row) {
	for _, s := range sums {
		f.lanes(xor, s[0], s[0], s[0])
		f.lanes(xor, s[1], s[1], s[1])
	}
}

// wrap loads 2^32 mod q, the weight of a sum's high half.
func (m modular) wrap() factor {
	w := m.factor()
	m.loadFactor(w, m.m, 8)
	return w
}

// flush adds sums into the row at dst, and centres it.
func (m modular) flush(dst reg, sums row, wrap factor, high, low vec) {
	m.eachPart(func(part, offset int) { m.flushPart(dst, offset, sums[part], wrap, high, low) })
}

func (m modular) flushPart(dst reg, offset int, sums wide, wrap factor, high, low vec) {
	m.split(high, low, sums)
	m.times(high, wrap)
	m.shrink(low, shiftRight)
	m.lanes(add, high, high, low)
	m.load(low, dst, offset)
	m.lanes(add, high, high, low)
	m.centre(high)
	m.store(dst, offset, high)
}
