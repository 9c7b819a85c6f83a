package main

// neon is arm64's Advanced SIMD. A wide holds the sums of lanes 0 and 1, then
// of lanes 2 and 3.
type neon struct{ *listing }

var neonOps = map[op]string{
	add: "VADD", sub: "VSUB", xor: "VEOR", and: "VAND", minUnsigned: "VUMIN",
	shiftLeft: "VSHL", shiftRight: "VUSHR",
}

// neonWords encodes the instructions that Go's assembler lacks.
var neonWords = map[string]uint32{
	"mul": 0x4ea09c00, "sshr": 0x4f000400,
	"smull": 0x0ea0c000, "smull2": 0x4ea0c000,
	"smlal": 0x0ea08000, "smlal2": 0x4ea08000,
	"smull halves": 0x0e60c000, "smull2 halves": 0x4e60c000,
	"fadd": 0x4e20d400, "fsub": 0x4ea0d400, "fmul": 0x6e20dc00, "fdiv": 0x6e20fc00, "fmin": 0x4ea0f400, "fmax": 0x4e20f400,
	"fcvtns": 0x4e21a800, "scvtf": 0x4e21d800, "fsqrt": 0x6ea1f800,
	"fmla": 0x4e20cc00, "fmla lane 0": 0x4f801000, "sdot lane 0": 0x4f80e000,
}

var neonWordOps = map[op]string{
	mulLow: "mul", addFloat: "fadd", subFloat: "fsub", mulFloat: "fmul", divFloat: "fdiv", minFloat: "fmin", maxFloat: "fmax",
	toInt: "fcvtns", toFloat: "scvtf", squareRoot: "fsqrt",
}

func (n neon) word(name string, dst, a, b vec) {
	n.emit("WORD $%#08x // %s", neonWords[name]|uint32(b)<<16|uint32(a)<<5|uint32(dst), name)
}

func (n neon) three(name, shape string, dst, a, b vec) {
	n.emit("%s V%[3]d.%[2]s, V%[4]d.%[2]s, V%[5]d.%[2]s", name, shape, b, a, dst)
}

func (neon) vectorBytes() int { return 16 }
func (neon) enter()           {}
func (n neon) leave()         { n.emit("RET") }

func (n neon) argument(dst reg, name string, offset int) {
	n.emit("MOVD %s+%d(FP), R%d", name, offset, dst)
}

func (n neon) move(dst, src reg)       { n.emit("MOVD R%d, R%d", src, dst) }
func (n neon) set(dst reg, c int)      { n.emit("MOVD $%d, R%d", c, dst) }
func (n neon) addConst(dst reg, c int) { n.emit("ADD $%d, R%d", c, dst) }
func (n neon) addWords(dst, words reg) { n.emit("ADD R%d<<2, R%d", words, dst) }
func (n neon) jump(label string)       { n.emit("B %s", label) }

func (n neon) jumpIfAtLeast(r reg, c int, label string) {
	n.emit("CMP $%d, R%d", c, r)
	n.emit("BGE %s", label)
}

func (n neon) load(dst vec, base reg, offset int)  { n.emit("FMOVQ %d(R%d), F%d", offset, base, dst) }
func (n neon) store(base reg, offset int, src vec) { n.emit("FMOVQ F%d, %d(R%d)", src, offset, base) }
func (n neon) prefetch(base reg, offset int)       { n.emit("PRFM %d(R%d), PLDL1KEEP", offset, base) }
func (n neon) prefetchFar(base reg, offset int)    { n.emit("PRFM %d(R%d), PLDL2KEEP", offset, base) }

func (n neon) broadcast(dst vec, base reg, offset int) {
	n.emit("FMOVS %d(R%d), F%d", offset, base, dst)
	n.emit("VDUP V%[1]d.S[0], V%[1]d.S4", dst)
}

func (n neon) lanes(o op, dst, a, b vec) {
	switch {
	case neonWordOps[o] != "":
		n.word(neonWordOps[o], dst, a, b)
	case o == xor || o == and:
		n.three(neonOps[o], "B16", dst, a, b)
	default:
		n.three(neonOps[o], "S4", dst, a, b)
	}
}

func (n neon) shift(o op, dst, a vec, bits int) {
	// A signed shift encodes its lane size and distance where a third register would sit.
	switch o {
	case shiftRightSigned:
		n.word("sshr", dst, a, vec(64-bits))
	case shiftHalvesRightSigned:
		n.word("sshr", dst, a, vec(32-bits))
	case shiftHalvesLeft:
		n.emit("VSHL $%d, V%d.H8, V%d.H8", bits, a, dst)
	default:
		n.emit("%s $%d, V%d.S4, V%d.S4", neonOps[o], bits, a, dst)
	}
}

func (n neon) mulHigh(dst, a, b, scratch vec) {
	n.word("smull2", scratch, a, b)
	n.word("smull", dst, a, b)
	n.three("VUZP2", "S4", dst, dst, scratch)
}

func (n neon) mulAcc(sums wide, a, b, _ vec, _ bool) {
	n.word("smlal", sums[0], a, b)
	n.word("smlal2", sums[1], a, b)
}

func (n neon) loadShared(x [2]vec, base reg, offset int) { n.load(x[0], base, offset) }

func (n neon) mulAccShared(sums wide, x [2]vec, b, scratch vec) {
	n.mulAcc(sums, x[0], b, scratch, true)
}

func (n neon) mulHalves(sum, a, b vec, scratch [2]vec) {
	n.word("smull halves", scratch[0], a, b)
	n.word("smull2 halves", scratch[1], a, b)
	n.three("VADDP", "S4", scratch[0], scratch[0], scratch[1])
	n.three("VADD", "S4", sum, sum, scratch[0])
}

func (n neon) split(high, low vec, sums wide) {
	n.three("VUZP2", "S4", high, sums[0], sums[1])
	n.three("VUZP1", "S4", low, sums[0], sums[1])
}

func (n neon) total(sums []wide, offset int) {
	a, b := sums[0][0], sums[0][1]
	for _, s := range sums[1:] {
		n.three("VADD", "D2", a, a, s[0])
		n.three("VADD", "D2", b, b, s[1])
	}
	n.three("VADD", "D2", a, a, b)
	n.three("VADDP", "D2", a, a, a)
	n.emit("FMOVD F%d, ret+%d(FP)", a, offset)
}
