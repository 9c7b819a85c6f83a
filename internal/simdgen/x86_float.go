package main

func (x x86) fill(dst vec, bits uint32) {
	x.emit("MOVL $%#x, AX", bits)
	x.emit("VMOVD AX, X%d", dst)
	x.emit("VPBROADCASTD X%d, %s", dst, x.v(dst))
}

func (x x86) spreadArgument(dst vec, name string, offset int) {
	x.emit("VBROADCASTSS %s+%d(FP), %s", name, offset, x.v(dst))
}

func (x x86) storeLane(base reg, offset int, src vec) {
	x.emit("VMOVSS X%d, %d(%s)", src, offset, x86Regs[base])
}

func (x x86) result(v vec, offset int) {
	x.emit("VCVTSS2SD X%[1]d, X%[1]d, X%[1]d", v)
	x.emit("VMOVSD X%d, ret+%d(FP)", v, offset)
}

func (x x86) convert(o op, dst, a vec) { x.emit("%s %s, %s", x86Ops[o], x.v(a), x.v(dst)) }

func (x x86) swapNeighbours(dst, a vec) { x.emit("VPSHUFD $0xb1, %s, %s", x.v(a), x.v(dst)) }

func (x x86) across(o op, v, scratch vec) {
	swaps := []string{"VPERM2F128 $1, %[1]s, %[1]s, %[2]s"}
	if x.avx512 {
		swaps = []string{"VSHUFF32X4 $0x4e, %[1]s, %[1]s, %[2]s", "VSHUFF32X4 $0xb1, %[1]s, %[1]s, %[2]s"}
	}
	for _, swap := range append(swaps, "VPSHUFD $0x4e, %s, %s", "VPSHUFD $0xb1, %s, %s") {
		x.emit(swap, x.v(v), x.v(scratch))
		x.lanes(o, v, v, scratch)
	}
}

func (x x86) addProduct(sum, a, b vec) { x.three("VFMADD231PS", sum, a, b) }
func (x x86) horner(p, t, c vec)       { x.three("VFMADD213PS", p, t, c) }

func (x x86) loadScalar(dst vec, base reg, offset int) {
	x.emit("VBROADCASTSS %d(%s), %s", offset, x86Regs[base], x.v(dst))
}

func (x x86) addMultiple(sum, a, scalar vec) { x.addProduct(sum, a, scalar) }

// addByteProducts on AVX2 sums eight products in 16 bits, where quantise sees that they fit.
func (x x86) addByteProducts(sum byteSum, weights, scalar, scratch vec, first bool) {
	switch {
	case x.avx512:
		x.three("VPDPBUSD", sum.whole, weights, scalar)
	case first:
		x.three("VPMADDUBSW", sum.halves, weights, scalar)
	default:
		x.three("VPMADDUBSW", scratch, weights, scalar)
		x.three("VPADDW", sum.halves, sum.halves, scratch)
	}
}

func (x x86) settle(sums []byteSum, ones vec) {
	if x.avx512 {
		return
	}
	// No register is free to keep this, and making it anew would take a multiplier's turn.
	x.emit("VPBROADCASTD ones<>(SB), %s", x.v(ones))
	for _, sum := range sums {
		x.three("VPMADDWD", sum.halves, sum.halves, ones)
		x.lanes(add, sum.whole, sum.whole, sum.halves)
	}
}

func (x x86) byteConstants() {
	if !x.avx512 {
		x.emit("DATA ones<>(SB)/4, $0x10001")
		x.emit("GLOBL ones<>(SB), RODATA|NOPTR, $4")
	}
}

func (x x86) byteRows() int {
	if x.avx512 {
		return tileRows
	}
	return tileRows / 2
}

func (x86) unsignedWeights() bool { return true }
