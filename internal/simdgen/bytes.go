package main

// The kernels for matrices of bytes. A line of 64 bytes becomes four rows: the
// first byte of every lane, then the second, and so on.

func widen(f *function) {
	x, y := f.vec(), f.vec()
	words, bytes, stride := f.arg("words_base"), f.arg("bytes_base"), f.arg("stride")
	f.loop(f.arg("words_len"), 4*rowWords, func() {
		f.eachPart(func(_, offset int) {
			f.load(x, bytes, offset)
			for k := range 4 {
				f.shift(shiftLeft, y, x, 24-8*k)
				f.shift(shiftRightSigned, y, y, 24)
				f.store(words, k*rowBytes+offset, y)
			}
		})
		f.addWords(bytes, stride)
		f.addConst(words, 4*rowBytes)
	})
}

func pairUp(f *function) {
	a, b, x, y := f.vec(), f.vec(), f.vec(), f.vec()
	pairs, first, stride, ahead := f.arg("pairs_base"), f.arg("bytes_base"), f.arg("stride"), f.arg("ahead_base")
	second := f.reg()
	// spread writes two rows from x, which has two bytes of a line in each half.
	spread := func(offset int) {
		f.shift(shiftHalvesLeft, y, x, 8)
		f.shift(shiftHalvesRightSigned, y, y, 8)
		f.store(pairs, offset, y)
		f.shift(shiftHalvesRightSigned, y, x, 8)
		f.store(pairs, rowBytes+offset, y)
	}
	f.loop(f.arg("pairs_len"), 4*rowWords, func() {
		f.prefetch(ahead, 0)
		f.prefetch(ahead, rowBytes)
		f.move(second, first)
		f.addWords(second, stride)
		f.eachPart(func(_, offset int) {
			f.load(a, first, offset)
			f.load(b, second, offset)
			f.shift(shiftLeft, x, a, 16)
			f.shift(shiftRight, x, x, 16)
			f.shift(shiftLeft, y, b, 16)
			f.lanes(xor, x, x, y)
			spread(offset)
			f.shift(shiftRight, x, b, 16)
			f.shift(shiftLeft, x, x, 16)
			f.shift(shiftRight, y, a, 16)
			f.lanes(xor, x, x, y)
			spread(2*rowBytes + offset)
		})
		f.move(first, second)
		f.addWords(first, stride)
		f.addConst(pairs, 4*rowBytes)
		f.addConst(ahead, 2*rowBytes)
	})
}

func mulPairs(f *function) {
	// Two rows at a time share the broadcasts of the weights.
	const rows = 2
	vectors := rows * f.parts()
	x, w, scratch := f.vec(), [2]vec{f.vec(), f.vec()}, [2]vec{f.vec(), f.vec()}
	sums := make([][2]vec, vectors)
	for i := range sums {
		sums[i] = [2]vec{f.vec(), f.vec()}
	}
	dst, matrix := [2]reg{f.arg("low_base"), f.arg("high_base")}, f.arg("pairs_base")
	pairs, weights, terms := f.reg(), f.reg(), f.reg()
	eachSum := func(body func(sum vec, dst reg, offset int)) {
		for i := range sums {
			for half := range dst {
				body(sums[i][half], dst[half], i*f.vectorBytes())
			}
		}
	}
	for range 4 / rows {
		eachSum(f.load)
		f.move(pairs, matrix)
		f.reload(weights, "weights_base")
		f.reload(terms, "weights_len")
		f.loop(terms, 2, func() {
			f.broadcast(w[0], weights, 0)
			f.broadcast(w[1], weights, 4)
			for i := range sums {
				f.load(x, pairs, i*f.vectorBytes())
				f.mulHalves(sums[i][0], x, w[0], scratch)
				f.mulHalves(sums[i][1], x, w[1], scratch)
			}
			f.addConst(pairs, 4*rowBytes)
			f.addConst(weights, 8)
		})
		eachSum(func(sum vec, dst reg, offset int) { f.store(dst, offset, sum) })
		for _, pointer := range []reg{dst[0], dst[1], matrix} {
			f.addConst(pointer, rows*rowBytes)
		}
	}
}
