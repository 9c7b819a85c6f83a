package main

import "math"

func dotFloats(f *function) {
	sums, a, b := f.someVecs(f.parts()), f.vec(), f.vec()
	f.zero(sums...)
	f.walker().walk([]string{"a", "b"}, func(c cursor) {
		c.get(a, "a")
		c.get(b, "b")
		f.addProduct(sums[c.offset/f.vectorBytes()], a, b)
	})
	for _, sum := range sums[1:] {
		f.lanes(addFloat, sums[0], sums[0], sum)
	}
	f.across(addFloat, sums[0], a)
	f.result(sums[0], f.offset("ret"))
}

// sigmoid stays above 2^-40, so that the square of a gradient is not subnormal and slow.
func sigmoid(f *function) {
	power, toBase2, most, one := f.powerOfTwo(), f.constant(-math.Log2E), f.constant(40), f.constant(1)
	x, y := f.vec(), f.vec()
	f.walker().walk([]string{"x"}, func(c cursor) {
		c.get(x, "x")
		f.lanes(mulFloat, x, x, toBase2)
		f.lanes(minFloat, x, x, most)
		power(y, x)
		f.lanes(addFloat, y, y, one)
		f.lanes(divFloat, y, one, y)
		c.put("x", y)
	})
}

func scaleFloats(f *function) {
	w, x := f.floatArg("w"), f.vec()
	f.walker().walk([]string{"x"}, func(c cursor) {
		c.get(x, "x")
		f.lanes(mulFloat, x, x, w)
		c.put("x", x)
	})
}

// mulTransposed is mulFloats for operands that both have a row for each step of the sum.
func mulTransposed(f *function) {
	sums, rows := f.tile(tileRows)
	line, scalars := f.someVecs(f.panelVecs()), f.someVecs(2)
	a, b, aStride, bStride, remaining := rows[0], rows[1], rows[2], rows[3], rows[4]
	for i, name := range []string{"a_base", "b_base", "aStride", "bStride", "depth"} {
		f.reload(rows[i], name)
	}
	for _, row := range sums {
		f.zero(row...)
	}
	f.loop(remaining, 1, func() {
		for i := range line {
			f.load(line[i], b, i*f.vectorBytes())
		}
		for r := range sums {
			f.loadScalar(scalars[r%2], a, 4*r)
			for i := range line {
				f.addMultiple(sums[r][i], line[i], scalars[r%2])
			}
		}
		f.addWords(a, aStride)
		f.addWords(b, bStride)
	})
	f.finishTile(sums, rows, "dst", f.reg(), line[0])
}

func addFourScaled(f *function) {
	rows, x, sum := []string{"a", "b", "c", "d"}, f.vec(), f.vec()
	var weights []vec
	for _, row := range rows {
		weights = append(weights, f.floatArg("w"+row))
	}
	f.walker().walk(append([]string{"dst"}, rows...), func(c cursor) {
		c.get(sum, "dst")
		for i, row := range rows {
			c.get(x, row)
			f.addProduct(sum, x, weights[i])
		}
		c.put("dst", sum)
	})
}

// stretchWords of a vector's product give AVX2 enough sums to keep both its multipliers busy.
const stretchWords = 4 * rowWords

func mulVector(f *function) {
	sums, line, scalar := f.someVecs(4*stretchWords/f.vectorBytes()), f.vec(), f.vec()
	dst, columns, stride, remaining := f.arg("dst_base"), f.arg("m_base"), f.arg("mStride"), f.arg("dst_len")
	x, row, depth := f.reg(), f.reg(), f.reg()
	f.loop(remaining, stretchWords, func() {
		f.zero(sums...)
		f.reload(x, "x_base")
		f.reload(depth, "x_len")
		f.move(row, columns)
		f.loop(depth, 1, func() {
			f.loadScalar(scalar, x, 0)
			for i, sum := range sums {
				f.load(line, row, i*f.vectorBytes())
				f.addMultiple(sum, line, scalar)
			}
			f.addConst(x, 4)
			f.addWords(row, stride)
		})
		for i, sum := range sums {
			f.store(dst, i*f.vectorBytes(), sum)
		}
		f.addConst(dst, 4*stretchWords)
		f.addConst(columns, 4*stretchWords)
	})
}
