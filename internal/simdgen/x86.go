package main

import "fmt"

// x86 is AVX2 or AVX-512. A wide holds the even lanes' sums, then the odd ones'.
type x86 struct {
	*listing
	avx512 bool
}

// x86Regs leaves out AX, which is scratch.
var x86Regs = []string{"BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13"}

var x86Ops = map[op]string{
	add: "VPADDD", sub: "VPSUBD", xor: "VPXOR", minUnsigned: "VPMINUD", mulLow: "VPMULLD",
	shiftLeft: "VPSLLD", shiftRight: "VPSRLD", shiftRightSigned: "VPSRAD",
	shiftHalvesLeft: "VPSLLW", shiftHalvesRightSigned: "VPSRAW", and: "VPAND",
	addFloat: "VADDPS", subFloat: "VSUBPS", mulFloat: "VMULPS", divFloat: "VDIVPS", minFloat: "VMINPS", maxFloat: "VMAXPS",
	toInt: "VCVTPS2DQ", toFloat: "VCVTDQ2PS", squareRoot: "VSQRTPS",
}

// pick chooses between the AVX2 and the AVX-512 spelling.
func (x x86) pick(avx2, avx512 string) string {
	if x.avx512 {
		return avx512
	}
	return avx2
}

func (x x86) v(v vec) string {
	if v > 31 || v > 15 && !x.avx512 {
		panic("out of vector registers")
	}
	return fmt.Sprintf("%s%d", x.pick("Y", "Z"), v)
}

func (x x86) vectorBytes() int {
	if x.avx512 {
		return 64
	}
	return 32
}

func (x x86) enter() {
	if x.avx512 {
		x.emit("MOVL $0xaaaa, AX")
		x.emit("KMOVW AX, K1")
	}
}

func (x x86) leave() {
	x.emit("VZEROUPPER")
	x.emit("RET")
}

func (x x86) argument(dst reg, name string, offset int) {
	x.emit("MOVQ %s+%d(FP), %s", name, offset, x86Regs[dst])
}

func (x x86) move(dst, src reg)       { x.emit("MOVQ %s, %s", x86Regs[src], x86Regs[dst]) }
func (x x86) set(dst reg, n int)      { x.emit("MOVQ $%d, %s", n, x86Regs[dst]) }
func (x x86) addConst(dst reg, n int) { x.emit("ADDQ $%d, %s", n, x86Regs[dst]) }
func (x x86) jump(label string)       { x.emit("JMP %s", label) }

func (x x86) addWords(dst, words reg) {
	x.emit("LEAQ (%[1]s)(%[2]s*4), %[1]s", x86Regs[dst], x86Regs[words])
}

func (x x86) jumpIfAtLeast(r reg, n int, label string) {
	x.emit("CMPQ %s, $%d", x86Regs[r], n)
	x.emit("JGE %s", label)
}

func (x x86) load(dst vec, base reg, offset int) {
	x.emit("%s %d(%s), %s", x.pick("VMOVDQU", "VMOVDQU32"), offset, x86Regs[base], x.v(dst))
}

func (x x86) store(base reg, offset int, src vec) {
	x.emit("%s %s, %d(%s)", x.pick("VMOVDQU", "VMOVDQU32"), x.v(src), offset, x86Regs[base])
}

func (x x86) broadcast(dst vec, base reg, offset int) {
	x.emit("VPBROADCASTD %d(%s), %s", offset, x86Regs[base], x.v(dst))
}

func (x x86) prefetch(base reg, offset int) { x.emit("PREFETCHT0 %d(%s)", offset, x86Regs[base]) }

func (x x86) prefetchFar(base reg, offset int) { x.emit("PREFETCHT1 %d(%s)", offset, x86Regs[base]) }

func (x x86) three(name string, dst, a, b vec) {
	x.emit("%s %s, %s, %s", name, x.v(b), x.v(a), x.v(dst))
}

func (x x86) lanes(o op, dst, a, b vec) {
	name := x86Ops[o]
	if o == xor || o == and {
		name += x.pick("", "D")
	}
	x.three(name, dst, a, b)
}

func (x x86) shift(o op, dst, a vec, bits int) {
	x.emit("%s $%d, %s, %s", x86Ops[o], bits, x.v(a), x.v(dst))
}

// odd copies each odd lane over the even one below it, where VPMULDQ reads.
func (x x86) odd(dst, a vec) { x.emit("VPSHUFD $0xf5, %s, %s", x.v(a), x.v(dst)) }

// blend takes the even lanes of even and the odd lanes of odd.
func (x x86) blend(dst, even, odd vec) {
	x.emit(x.pick("VPBLENDD $0xaa, %s, %s, %s", "VPBLENDMD %s, %s, K1, %s"), x.v(odd), x.v(even), x.v(dst))
}

func (x x86) mulHigh(dst, a, b, scratch vec) {
	x.odd(scratch, a)
	x.three("VPMULDQ", scratch, scratch, b)
	x.three("VPMULDQ", dst, a, b)
	x.odd(dst, dst)
	x.blend(dst, dst, scratch)
}

func (x x86) mulAcc(sums wide, a, b, scratch vec, uniform bool) {
	x.three("VPMULDQ", scratch, a, b)
	x.three("VPADDQ", sums[0], sums[0], scratch)
	x.odd(scratch, a)
	if !uniform {
		x.odd(b, b)
	}
	x.three("VPMULDQ", scratch, scratch, b)
	x.three("VPADDQ", sums[1], sums[1], scratch)
}

func (x x86) loadShared(v [2]vec, base reg, offset int) {
	x.load(v[0], base, offset)
	x.emit("VMOVSHDUP %d(%s), %s", offset, x86Regs[base], x.v(v[1])) // as odd, at no cost beyond the load
}

func (x x86) mulAccShared(sums wide, v [2]vec, b, scratch vec) {
	for i := range v {
		x.three("VPMULDQ", scratch, v[i], b)
		x.three("VPADDQ", sums[i], sums[i], scratch)
	}
}

func (x x86) mulHalves(sum, a, b vec, scratch [2]vec) {
	x.three("VPMADDWD", scratch[0], a, b)
	x.three("VPADDD", sum, sum, scratch[0])
}

func (x x86) split(high, low vec, sums wide) {
	x.odd(high, sums[0])
	x.blend(high, high, sums[1])
	x.emit("VPSHUFD $0xa0, %s, %s", x.v(sums[1]), x.v(low))
	x.blend(low, sums[0], low)
}

func (x x86) total(sums []wide, offset int) {
	a, b := sums[0][0], sums[0][1]
	for _, s := range sums[1:] {
		x.three("VPADDQ", a, a, s[0])
		x.three("VPADDQ", b, b, s[1])
	}
	x.three("VPADDQ", a, a, b)
	if x.avx512 {
		x.emit("VEXTRACTI64X4 $1, Z%d, Y%d", a, b)
		x.emit("VPADDQ Y%d, Y%[2]d, Y%[2]d", b, a)
	}
	x.emit("VEXTRACTI128 $1, Y%d, X%d", a, b)
	x.emit("VPADDQ X%d, X%[2]d, X%[2]d", b, a)
	x.emit("VPSHUFD $0xee, X%d, X%d", a, b)
	x.emit("VPADDQ X%d, X%[2]d, X%[2]d", b, a)
	x.emit("VMOVQ X%d, AX", a)
	x.emit("MOVQ AX, ret+%d(FP)", offset)
}
