package main

import (
	"fmt"
	"math"
	"strings"
)

// A vec is a vector register of 32-bit lanes.
type vec int

// A wide is a pair of vector registers with a 64-bit sum for each lane of a
// vec. Only the instruction set knows which sum is where.
type wide [2]vec

// A reg is a general register.
type reg int

// An op combines two vecs lane by lane, or shifts one.
type op int

const (
	add op = iota
	sub
	xor
	minUnsigned
	mulLow
	shiftLeft
	shiftRight
	shiftRightSigned
	// These two treat a lane as two 16-bit halves.
	shiftHalvesLeft
	shiftHalvesRightSigned
	and

	addFloat
	subFloat
	mulFloat
	divFloat
	minFloat
	maxFloat
	// These three take one vec. toInt rounds to the nearest.
	toInt
	toFloat
	squareRoot
)

// An isa writes the instructions of one architecture. Destinations come first.
type isa interface {
	vectorBytes() int
	enter()
	leave()

	argument(dst reg, name string, offset int)
	move(dst, src reg)
	set(dst reg, n int)
	addConst(dst reg, n int)
	addWords(dst, words reg)
	jump(label string)
	jumpIfAtLeast(r reg, n int, label string)

	load(dst vec, base reg, offset int)
	store(base reg, offset int, src vec)
	broadcast(dst vec, base reg, offset int)
	prefetch(base reg, offset int)
	// prefetchFar stops short of the first cache.
	prefetchFar(base reg, offset int)
	lanes(o op, dst, a, b vec)
	shift(o op, dst, a vec, bits int)

	// mulHigh keeps the top half of each signed product. All lanes of b are equal.
	mulHigh(dst, a, b, scratch vec)
	// mulAcc adds a·b to sums. If uniform, all lanes of b are equal; if not, b is lost.
	mulAcc(sums wide, a, b, scratch vec, uniform bool)
	// loadShared loads a vec that mulAccShared will multiply many times. It may take both of x.
	loadShared(x [2]vec, base reg, offset int)
	// mulAccShared is mulAcc for such a vec and a uniform b.
	mulAccShared(sums wide, x [2]vec, b, scratch vec)
	// mulHalves adds the two products of the signed halves of a and b to sum.
	mulHalves(sum, a, b vec, scratch [2]vec)
	// split takes each sum apart into its two halves.
	split(high, low vec, sums wide)
	// total adds all the sums, which are lost, into the function's result.
	total(sums []wide, offset int)

	floatISA
}

// A floatISA writes the instructions that tensors need.
type floatISA interface {
	fill(dst vec, bits uint32)
	spreadArgument(dst vec, name string, offset int)
	storeLane(base reg, offset int, src vec)
	// result returns the first lane of v, as a float64.
	result(v vec, offset int)
	convert(o op, dst, a vec)
	// swapNeighbours exchanges each even lane with the next.
	swapNeighbours(dst, a vec)
	// across combines all lanes of v, and leaves the result in each.
	across(o op, v, scratch vec)
	// addProduct adds a·b to sum, and horner makes p into p·x + c.
	addProduct(sum, a, b vec)
	horner(p, x, c vec)

	// loadScalar reads one word, for use by the two methods below.
	loadScalar(dst vec, base reg, offset int)
	addMultiple(sum, a, scalar vec)
	// addByteProducts multiplies each lane's four weights by the four signed bytes of
	// a scalar. A first call and three more, and then settle, add all sixteen to a sum.
	addByteProducts(sum byteSum, weights, scalar, scratch vec, first bool)
	settle(sums []byteSum, scratch vec)
	// byteConstants comes once, in the function that uses those two.
	byteConstants()
	// byteRows is how many rows of sums addByteProducts leaves registers for.
	byteRows() int
	// unsignedWeights reports whether a weight's byte is 128 more than its value.
	unsignedWeights() bool
}

// A listing is assembly text.
type listing struct{ strings.Builder }

func (l *listing) emit(format string, args ...any) {
	fmt.Fprintf(l, "\t"+format+"\n", args...)
}

// A function is one kernel while it is written.
type function struct {
	isa
	out    *listing
	params map[string]int
	vecs   vec
	regs   reg
	labels int
}

// begin opens a function, and lays out its arguments as the Go compiler does.
func begin(target isa, out *listing, name, params, result string) *function {
	f := &function{isa: target, out: out, params: map[string]int{}}
	size := 0
	for param := range strings.SplitSeq(params, ", ") {
		name, kind, _ := strings.Cut(param, " ")
		switch {
		case strings.HasPrefix(kind, "[]"):
			f.params[name+"_base"], f.params[name+"_len"] = size, size+8
			size += 24
		case kind == "float32": // these come last, so that nothing needs aligning
			f.params[name] = size
			size += 4
		default:
			f.params[name] = size
			size += 8
		}
	}
	if result != "" {
		f.params["ret"] = size
		size += 8
	}
	fmt.Fprintf(out, "\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", name, size)
	f.enter()
	return f
}

func (f *function) vec() vec {
	f.vecs++
	return f.vecs - 1
}

func (f *function) reg() reg {
	f.regs++
	return f.regs - 1
}

// arg loads an argument into a register of its own.
func (f *function) arg(name string) reg {
	r := f.reg()
	f.reload(r, name)
	return r
}

func (f *function) reload(r reg, name string) {
	f.argument(r, name, f.offset(name))
}

func (f *function) offset(name string) int {
	offset, ok := f.params[name]
	if !ok {
		panic("no argument " + name)
	}
	return offset
}

// floatArg, bits and constant each fill a vec of its own.
func (f *function) floatArg(name string) vec {
	v := f.vec()
	f.spreadArgument(v, name, f.offset(name))
	return v
}

func (f *function) bits(bits uint32) vec {
	v := f.vec()
	f.fill(v, bits)
	return v
}

func (f *function) constant(x float32) vec { return f.bits(math.Float32bits(x)) }

func (f *function) someVecs(n int) []vec {
	vecs := make([]vec, n)
	for i := range vecs {
		vecs[i] = f.vec()
	}
	return vecs
}

func (f *function) zero(vecs ...vec) {
	for _, v := range vecs {
		f.lanes(xor, v, v, v)
	}
}

// parts is the number of vecs in a row of 16 words.
func (f *function) parts() int { return rowBytes / f.vectorBytes() }

// eachPart writes body once for each vec of a row.
func (f *function) eachPart(body func(part, offset int)) {
	for part := range f.parts() {
		body(part, part*f.vectorBytes())
	}
}

// loop runs body while remaining holds at least step, and takes step off each time.
func (f *function) loop(remaining reg, step int, body func()) {
	f.labels++
	top, test := fmt.Sprintf("loop%d", f.labels), fmt.Sprintf("test%d", f.labels)
	f.jump(test)
	fmt.Fprintf(f.out, "%s:\n", top)
	body()
	f.addConst(remaining, -step)
	fmt.Fprintf(f.out, "%s:\n", test)
	f.jumpIfAtLeast(remaining, step, top)
}
