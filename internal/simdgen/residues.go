package main

import "fmt"

const (
	rowWords  = 16
	rowBytes  = 4 * rowWords
	wordBits  = 27
	spareBits = 32 - wordBits
	// A bundle of this many rows packs into one row fewer.
	bundleRows = 7
	// prefetchBytes is how far the scan asks for memory ahead of its loads.
	prefetchBytes = 1536
)

// The kernels of package kernel. Its plain twins say what each computes.
var residueKernels = []kernel{
	{"mulAdd", "m *Modulus, dst []int32, weights []int32, matrix []int32", "", mulAdd},
	{"mulAddPacked", "m *Modulus, dst []int32, weights []int32, packed []byte", "", mulAddPacked},
	{"mulAddFour", "m *Modulus, dst []int32, stride int, w0 []int32, w1 []int32, w2 []int32, w3 []int32, matrix []int32, ahead []byte", "", mulAddFour},
	{"addScaled", "m *Modulus, dst []int32, x []int32, w *Factor", "", addScaled},
	{"forward", "m *Modulus, data []int32, roots []Factor, run int", "", forward},
	{"inverse", "m *Modulus, data []int32, roots []Factor, run int", "", inverse},
	{"dot", "a []int32, b []int32", "int64", dot},
	{"pack", "packed []byte, words []int32", "", pack},
	{"unpack", "words []int32, packed []byte", "", unpack},
	{"widen", "words []int32, bytes []byte, stride int", "", widen},
	{"pairUp", "pairs []int32, bytes []byte, stride int, ahead []byte", "", pairUp},
	{"mulPairs", "low []int32, high []int32, weights []int32, pairs []int32", "", mulPairs},
}

func mulAdd(f *function) {
	m := newModular(f)
	wrap, sums, x, w := m.wrap(), f.row(), f.vec(), f.vec()
	dst, width, remaining, matrix := f.arg("dst_base"), f.arg("dst_len"), f.arg("dst_len"), f.arg("matrix_base")
	words, weights, terms := f.reg(), f.reg(), f.reg()
	f.loop(remaining, rowWords, func() {
		f.clear(sums)
		f.move(words, matrix)
		f.reload(weights, "weights_base")
		f.reload(terms, "weights_len")
		for _, unrolled := range []int{4, 1} {
			f.loop(terms, unrolled, func() {
				for term := range unrolled {
					f.broadcast(w, weights, 4*term)
					f.prefetch(words, 3*rowBytes) // a wide matrix has more lines than the processor follows
					f.eachPart(func(part, offset int) {
						f.load(x, words, offset)
						f.mulAcc(sums[part], x, w, m.t, true)
					})
					f.addWords(words, width)
				}
				f.addConst(weights, 4*unrolled)
			})
		}
		m.flush(dst, sums, wrap, x, w)
		f.addConst(dst, rowBytes)
		f.addConst(matrix, rowBytes)
	})
}

// mulAddFour takes one vec of each line at a time, which leaves registers for four sums of it.
func mulAddFour(f *function) {
	const unrolled = rowWords // a line of each query
	m := newModular(f)
	wrap, x := m.wrap(), [2]vec{f.vec(), f.vec()}
	var sums row
	var weights []reg
	for range 4 {
		sums, weights = append(sums, wide{f.vec(), f.vec()}), append(weights, f.reg())
	}
	stride, ahead, words, terms := f.arg("stride"), f.arg("ahead_base"), f.reg(), f.reg()
	f.eachPart(func(_, offset int) {
		f.clear(sums)
		f.reload(words, "matrix_base")
		f.reload(terms, "w0_len")
		for i, w := range weights {
			f.reload(w, fmt.Sprintf("w%d_base", i))
		}
		for _, count := range []int{unrolled, 1} {
			f.loop(terms, count, func() {
				for term := range count {
					f.loadShared(x, words, term*rowBytes+offset)
					for i, w := range weights {
						f.broadcast(m.u, w, 4*term)
						f.mulAccShared(sums[i], x, m.u, m.t)
					}
				}
				if count == unrolled {
					// The weights of many queries outgrow the second cache, too.
					for i, w := range weights {
						f.prefetchFar(w, prefetchBytes)
						if i%f.parts() == 0 {
							f.prefetchFar(ahead, 0)
							f.addConst(ahead, rowBytes)
						}
					}
				}
				f.addConst(words, count*rowBytes)
				for _, w := range weights {
					f.addConst(w, 4*count)
				}
			})
		}
		dst := words
		f.reload(dst, "dst_base")
		for _, sum := range sums {
			m.flushPart(dst, offset, sum, wrap, x[0], x[1])
			f.addWords(dst, stride)
		}
	})
}

// readPacked decodes the rows at packed. It calls start before each row of a
// bundle, use with each vec of that row in x, and advance after the bundle.
// A row counts for perRow in remaining.
func readPacked(f *function, packed, remaining reg, perRow int, x vec,
	start func(row int), use func(row, part, offset int), advance func(rows int),
) {
	last := make([]vec, f.parts())
	for part := range last {
		last[part] = f.vec()
	}
	stored := func(row int, gather func(part int)) {
		start(row)
		f.eachPart(func(part, offset int) {
			f.load(x, packed, row*rowBytes+offset)
			gather(part)
			f.shift(shiftRightSigned, x, x, spareBits)
			use(row, part, offset)
		})
	}
	f.loop(remaining, bundleRows*perRow, func() {
		for row := range bundleRows - 1 {
			f.prefetch(packed, row*rowBytes+prefetchBytes)
			stored(row, func(part int) {
				if row == 0 {
					f.shift(shiftLeft, last[part], x, spareBits)
					return
				}
				f.lanes(xor, last[part], last[part], x)
				f.shift(shiftLeft, last[part], last[part], spareBits)
			})
		}
		start(bundleRows - 1)
		f.eachPart(func(part, offset int) {
			f.shift(shiftRightSigned, x, last[part], spareBits)
			use(bundleRows-1, part, offset)
		})
		f.addConst(packed, (bundleRows-1)*rowBytes)
		advance(bundleRows)
	})
	f.loop(remaining, perRow, func() {
		f.prefetch(packed, prefetchBytes)
		stored(0, func(int) {})
		f.addConst(packed, rowBytes)
		advance(1)
	})
}

func mulAddPacked(f *function) {
	m := newModular(f)
	wrap, sums, x, w := m.wrap(), f.row(), f.vec(), f.vec()
	weights := f.arg("weights_base")
	f.clear(sums)
	readPacked(f, f.arg("packed_base"), f.arg("weights_len"), 1, x,
		func(row int) { f.broadcast(w, weights, 4*row) },
		func(_, part, _ int) { f.mulAcc(sums[part], x, w, m.t, true) },
		func(rows int) { f.addConst(weights, 4*rows) })
	m.flush(f.arg("dst_base"), sums, wrap, x, w)
}

func unpack(f *function) {
	x, words := f.vec(), f.arg("words_base")
	readPacked(f, f.arg("packed_base"), f.arg("words_len"), rowWords, x,
		func(int) {},
		func(row, _, offset int) { f.store(words, row*rowBytes+offset, x) },
		func(rows int) { f.addConst(words, rows*rowBytes) })
}

func pack(f *function) {
	x, rest, spare := f.vec(), f.vec(), f.vec()
	packed, words, remaining := f.arg("packed_base"), f.arg("words_base"), f.arg("words_len")
	f.loop(remaining, bundleRows*rowWords, func() {
		f.eachPart(func(_, offset int) {
			f.load(rest, words, (bundleRows-1)*rowBytes+offset)
			for row := bundleRows - 2; row >= 0; row-- {
				f.load(x, words, row*rowBytes+offset)
				f.shift(shiftLeft, x, x, spareBits)
				f.shift(shiftLeft, spare, rest, wordBits)
				f.shift(shiftRight, spare, spare, wordBits)
				f.lanes(xor, x, x, spare)
				f.store(packed, row*rowBytes+offset, x)
				f.lanes(xor, rest, rest, x)
				f.shift(shiftRight, rest, rest, spareBits)
			}
		})
		f.addConst(words, bundleRows*rowBytes)
		f.addConst(packed, (bundleRows-1)*rowBytes)
	})
	eachRow(f, remaining, []reg{words, packed}, func(_, offset int) {
		f.load(x, words, offset)
		f.shift(shiftLeft, x, x, spareBits)
		f.store(packed, offset, x)
	})
}

// eachRow runs body on every vec of the remaining words, moving the pointers along.
func eachRow(f *function, remaining reg, pointers []reg, body func(part, offset int)) {
	f.loop(remaining, rowWords, func() {
		f.eachPart(body)
		for _, p := range pointers {
			f.addConst(p, rowBytes)
		}
	})
}

func addScaled(f *function) {
	m := newModular(f)
	w, x, y := f.factor(), f.vec(), f.vec()
	f.loadFactor(w, f.arg("w"), 0)
	dst, src := f.arg("dst_base"), f.arg("x_base")
	eachRow(f, f.arg("dst_len"), []reg{dst, src}, func(_, offset int) {
		f.load(x, src, offset)
		f.load(y, dst, offset)
		m.times(x, w)
		f.lanes(add, x, x, y)
		m.centre(x)
		f.store(dst, offset, x)
	})
}

// stage runs butterfly on each pair of neighbouring runs. It leaves its
// results in sum and y.
func stage(f *function, butterfly func(m modular, sum, x, y vec, w factor)) {
	m := newModular(f)
	w, sum, x, y := f.factor(), f.vec(), f.vec(), f.vec()
	low, roots, run := f.arg("data_base"), f.arg("roots_base"), f.arg("run")
	high, remaining := f.reg(), f.reg()
	f.loop(f.arg("roots_len"), 1, func() {
		f.loadFactor(w, roots, 0)
		f.move(high, low)
		f.addWords(high, run)
		f.move(remaining, run)
		eachRow(f, remaining, []reg{low, high}, func(_, offset int) {
			f.load(x, low, offset)
			f.load(y, high, offset)
			butterfly(m, sum, x, y, w)
			f.store(low, offset, sum)
			f.store(high, offset, y)
		})
		f.move(low, high)
		f.addConst(roots, 8)
	})
}

func forward(f *function) {
	stage(f, func(m modular, sum, x, y vec, w factor) {
		m.times(y, w)
		f.lanes(add, sum, x, y)
		f.lanes(sub, y, x, y)
	})
}

func inverse(f *function) {
	stage(f, func(m modular, sum, x, y vec, w factor) {
		f.lanes(add, sum, x, y)
		f.lanes(sub, y, x, y)
		m.shrink(sum, shiftRightSigned)
		m.times(y, w)
	})
}

func dot(f *function) {
	sums, x, y, scratch := f.row(), f.vec(), f.vec(), f.vec()
	a, b := f.arg("a_base"), f.arg("b_base")
	f.clear(sums)
	eachRow(f, f.arg("a_len"), []reg{a, b}, func(part, offset int) {
		if part == 0 {
			f.prefetch(a, prefetchBytes)
		}
		f.load(x, a, offset)
		f.load(y, b, offset)
		f.mulAcc(sums[part], x, y, scratch, false)
	})
	f.total(sums, f.params["ret"])
}
