package main

func (n neon) fill(dst vec, bits uint32) {
	n.emit("MOVD $%#x, R26", bits)
	n.emit("VDUP R26, V%d.S4", dst)
}

func (n neon) spreadArgument(dst vec, name string, offset int) {
	n.emit("FMOVS %s+%d(FP), F%d", name, offset, dst)
	n.emit("VDUP V%[1]d.S[0], V%[1]d.S4", dst)
}

func (n neon) storeLane(base reg, offset int, src vec) {
	n.emit("FMOVS F%d, %d(R%d)", src, offset, base)
}

func (n neon) result(v vec, offset int) {
	n.emit("FCVTSD F%[1]d, F%[1]d", v)
	n.emit("FMOVD F%d, ret+%d(FP)", v, offset)
}

func (n neon) convert(o op, dst, a vec) { n.word(neonWordOps[o], dst, a, 0) }

func (n neon) swapNeighbours(dst, a vec) { n.emit("VREV64 V%d.S4, V%d.S4", a, dst) }

func (n neon) across(o op, v, scratch vec) {
	for _, bytes := range []int{8, 4} {
		n.emit("VEXT $%d, V%[2]d.B16, V%[2]d.B16, V%[3]d.B16", bytes, v, scratch)
		n.lanes(o, v, v, scratch)
	}
}

func (n neon) addProduct(sum, a, b vec) { n.word("fmla", sum, a, b) }

func (n neon) horner(p, x, c vec) {
	n.lanes(mulFloat, p, p, x)
	n.lanes(addFloat, p, p, c)
}

func (n neon) loadScalar(dst vec, base reg, offset int) {
	n.emit("FMOVS %d(R%d), F%d", offset, base, dst)
}

func (n neon) addMultiple(sum, a, scalar vec) { n.word("fmla lane 0", sum, a, scalar) }

func (n neon) addByteProducts(sum byteSum, weights, scalar, _ vec, _ bool) {
	n.word("sdot lane 0", sum.whole, weights, scalar)
}

func (neon) byteConstants()        {}
func (neon) settle([]byteSum, vec) {}
func (neon) byteRows() int         { return tileRows / 2 }
func (neon) unsignedWeights() bool { return false }
