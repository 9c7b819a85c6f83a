package main

import "slices"

// The matrix products of package tensor. Each call makes one tile of the result.

const (
	tileRows = 6
	// A quantised block is two rows of words with four bytes each, a scale and a correction.
	blockValues = 2 * 4 * rowWords
	blockWords  = 2*rowWords + 2
)

// The kernels of package tensor. Its plain twins say what each computes.
var tensorKernels = []kernel{
	{"mulFloats", "dst []float32, dstStride int, start []float32, startStride int, a []float32, aStride int, panel []float32", "", mulFloats},
	{"mulBytes", "dst []float32, dstStride int, start []float32, startStride int, a []uint32, aStride int, panel []uint32", "", mulBytes},
	{"quantise", "dst []uint32, x []float32", "", quantise},
	{"addScaled", "dst []float32, x []float32, w float32", "", addScaledFloats},
	{"softmax", "x []float32, scale float32", "", softmax},
	{"gelu", "x []float32", "", gelu},
	{"normalise", "dst []float32, x []float32, gain []float32, bias []float32, share float32, epsilon float32", "", normalise},
	{"mulTransposed", "dst []float32, dstStride int, a []float32, aStride int, b []float32, bStride int, depth int", "", mulTransposed},
	{"addFourScaled", "dst []float32, a []float32, b []float32, c []float32, d []float32, wa float32, wb float32, wc float32, wd float32", "", addFourScaled},
	{"dot", "a []float32, b []float32", "float64", dotFloats},
	{"scale", "x []float32, w float32", "", scaleFloats},
	{"sigmoid", "x []float32", "", sigmoid},
	{"mulVector", "dst []float32, x []float32, m []float32, mStride int", "", mulVector},
}

// panelVecs is the width of a tile: a row of words, or two vecs if that is more.
func (f *function) panelVecs() int { return max(2, f.parts()) }

// pointAt sets each register to a row of a matrix argument, from the first on.
func (f *function) pointAt(rows []reg, matrix string, first int, stride reg) {
	f.reload(rows[0], matrix+"_base")
	f.reload(stride, matrix+"Stride")
	for range first {
		f.addWords(rows[0], stride)
	}
	for i, row := range rows[1:] {
		f.move(row, rows[i])
		f.addWords(row, stride)
	}
}

func (f *function) tile(rows int) (sums [][]vec, pointers []reg) {
	for range rows {
		sums, pointers = append(sums, f.someVecs(f.panelVecs())), append(pointers, f.reg())
	}
	return sums, pointers
}

func mulFloats(f *function) {
	sums, rows := f.tile(tileRows)
	b, scalars := f.someVecs(f.panelVecs()), f.someVecs(2)
	panel, remaining, stride := f.arg("panel_base"), f.arg("panel_len"), f.reg()
	lineBytes := len(b) * f.vectorBytes()

	f.pointAt(rows, "dst", 0, stride)
	for r, row := range rows {
		f.prefetch(row, 0)
		f.zero(sums[r]...)
	}
	f.pointAt(rows, "a", 0, stride)
	for _, unrolled := range []int{4, 1} {
		f.loop(remaining, unrolled*lineBytes/4, func() {
			for k := range unrolled {
				for i := range b {
					f.load(b[i], panel, k*lineBytes+i*f.vectorBytes())
				}
				for r, row := range rows {
					f.loadScalar(scalars[r%2], row, 4*k)
					for i := range b {
						f.addMultiple(sums[r][i], b[i], scalars[r%2])
					}
				}
			}
			f.addConst(panel, unrolled*lineBytes)
			for _, row := range rows {
				f.addConst(row, 4*unrolled)
			}
		})
	}
	f.finishTile(sums, rows, "start", stride, b[0])
}

// finishTile writes to dst the sums plus another matrix argument.
func (f *function) finishTile(sums [][]vec, rows []reg, start string, stride reg, scratch vec) {
	f.overTile(sums, rows, start, 0, stride, func(sum vec, row reg, offset int) {
		f.load(scratch, row, offset)
		f.lanes(addFloat, sum, sum, scratch)
	})
	f.overTile(sums, rows, "dst", 0, stride, f.storeFrom)
}

// overTile writes body for each vec of a tile, with its place in a matrix argument.
func (f *function) overTile(tile [][]vec, rows []reg, matrix string, first int, stride reg, body func(v vec, row reg, offset int)) {
	f.pointAt(rows, matrix, first, stride)
	for r, row := range rows {
		for i, v := range tile[r] {
			body(v, row, i*f.vectorBytes())
		}
	}
}

func (f *function) storeFrom(src vec, base reg, offset int) { f.store(base, offset, src) }

// A byteSum is a sum of 32 bits in each lane, and what is on its way there.
type byteSum struct{ whole, halves vec }

func mulBytes(f *function) {
	const unrolled = 8
	f.byteConstants()
	tile, rows := f.tile(f.byteRows())
	var sums []byteSum
	for _, whole := range slices.Concat(tile...) {
		sums = append(sums, byteSum{whole, f.vec()})
	}
	line, scalar, scratch := f.someVecs(f.panelVecs()), f.vec(), f.vec()
	panel, remaining, words, dst, stride := f.reg(), f.reg(), f.reg(), f.reg(), f.reg()
	lineBytes := len(line) * f.vectorBytes()
	loadLine := func(n int) {
		for i := range line {
			f.load(line[i], panel, n*lineBytes+i*f.vectorBytes())
		}
	}

	start := func() {
		for n, sum := range sums {
			if f.unsignedWeights() {
				f.broadcast(sum.whole, rows[n/len(line)], 4*(blockWords-1))
			} else {
				f.zero(sum.whole)
			}
		}
	}
	multiply := func() {
		for n := range 2 * unrolled {
			loadLine(n)
			for r, row := range rows {
				f.loadScalar(scalar, row, n/2*4+n%2*rowBytes)
				for i := range line {
					f.addByteProducts(sums[r*len(line)+i], line[i], scalar, scratch, n%4 == 0)
				}
			}
			if n%4 == 3 {
				f.settle(sums, scratch)
			}
		}
		f.addConst(panel, 2*unrolled*lineBytes)
		for _, row := range rows {
			f.addConst(row, 4*unrolled)
		}
	}
	// finish finds the rows half-way through their block.
	finish := func(first int) {
		loadLine(0)
		f.addConst(panel, lineBytes)
		f.pointAt([]reg{dst}, "dst", first, stride)
		for r, row := range rows {
			f.broadcast(scalar, row, rowBytes)
			for i, sum := range tile[r] {
				f.convert(toFloat, sum, sum)
				f.lanes(mulFloat, sum, sum, line[i])
				f.load(scratch, dst, i*f.vectorBytes())
				f.addProduct(scratch, sum, scalar)
				f.store(dst, i*f.vectorBytes(), scratch)
			}
			f.addConst(row, 4*blockWords-rowBytes)
			f.addWords(dst, stride)
		}
	}

	for first := 0; first < tileRows; first += len(rows) {
		f.overTile(tile, rows, "start", first, stride, f.load)
		f.overTile(tile, rows, "dst", first, stride, f.storeFrom)
		f.pointAt(rows, "a", first, stride)
		f.reload(panel, "panel_base")
		f.reload(remaining, "panel_len")
		f.loop(remaining, (2*rowWords+1)*lineBytes/4, func() {
			start()
			f.set(words, rowWords)
			f.loop(words, unrolled, multiply)
			finish(first)
		})
	}
}

// quantise scales each block so that the values whose products share a 16-bit sum
// add up to at most 124 in either direction, and so to 128 once they are rounded.
func quantise(f *function) {
	magnitude, lowByte, tiny, limit := f.bits(0x7fffffff), f.bits(0xff), f.constant(1e-30), f.constant(2*124)
	bound, scale, total, word, x, sum := f.vec(), f.vec(), f.vec(), f.vec(), f.vec(), f.vec()
	dst, src := f.arg("dst_base"), f.arg("x_base")
	f.loop(f.arg("x_len"), blockValues, func() {
		// Twice the larger of the positive and the negative values' sums is Σ|x| + |Σx|.
		f.lanes(and, bound, tiny, tiny)
		for _, group := range [][]int{{0, 1, 4, 5}, {2, 3, 6, 7}} {
			f.eachPart(func(_, offset int) {
				f.load(sum, src, group[0]*rowBytes+offset)
				f.lanes(and, total, sum, magnitude)
				for _, row := range group[1:] {
					f.load(x, src, row*rowBytes+offset)
					f.lanes(addFloat, sum, sum, x)
					f.lanes(and, x, x, magnitude)
					f.lanes(addFloat, total, total, x)
				}
				for _, v := range []vec{sum, total} {
					f.swapNeighbours(x, v)
					f.lanes(addFloat, v, v, x)
				}
				f.lanes(and, sum, sum, magnitude)
				f.lanes(addFloat, total, total, sum)
				f.lanes(maxFloat, bound, bound, total)
			})
		}
		f.across(maxFloat, bound, x)
		f.lanes(divFloat, scale, limit, bound)
		f.lanes(divFloat, bound, bound, limit)
		f.storeLane(dst, 2*rowBytes, bound)

		f.zero(total)
		for half := range 2 {
			f.eachPart(func(_, offset int) {
				f.zero(word)
				for place := range 4 {
					f.load(x, src, (4*half+place)*rowBytes+offset)
					f.lanes(mulFloat, x, x, scale)
					f.convert(toInt, x, x)
					f.lanes(sub, total, total, x)
					if f.lanes(and, x, x, lowByte); place > 0 {
						f.shift(shiftLeft, x, x, 8*place)
					}
					f.lanes(xor, word, word, x)
				}
				f.store(dst, half*rowBytes+offset, word)
			})
		}
		f.across(add, total, x)
		f.shift(shiftLeft, total, total, 7)
		f.storeLane(dst, 2*rowBytes+4, total)
		f.addConst(src, 4*blockValues)
		f.addConst(dst, 4*blockWords)
	})
}
