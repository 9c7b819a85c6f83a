package main

import "math"

// A walker passes over slice arguments of one length, a whole number of rows of words.
type walker struct {
	*function
	remaining reg
	pointers  map[string]reg
}

func (f *function) walker() walker { return walker{f, f.reg(), map[string]reg{}} }

// A cursor is where a walker stands.
type cursor struct {
	walker
	offset int
}

func (c cursor) get(dst vec, slice string) { c.load(dst, c.pointers[slice], c.offset) }
func (c cursor) put(slice string, src vec) { c.store(c.pointers[slice], c.offset, src) }

// walk writes a loop with body once for each vec of some slices.
func (w walker) walk(slices []string, body func(cursor)) {
	for _, slice := range slices {
		if _, ok := w.pointers[slice]; !ok {
			w.pointers[slice] = w.reg()
		}
		w.reload(w.pointers[slice], slice+"_base")
	}
	w.reload(w.remaining, slices[0]+"_len")
	w.loop(w.remaining, rowWords, func() {
		w.eachPart(func(_, offset int) { body(cursor{w, offset}) })
		for _, slice := range slices {
			w.addConst(w.pointers[slice], rowBytes)
		}
	})
}

// polynomial holds coefficients, the highest first, and returns what evaluates them.
func (f *function) polynomial(coefficients ...float32) func(dst, x vec) {
	var c []vec
	for _, value := range coefficients {
		c = append(c, f.constant(value))
	}
	return func(dst, x vec) {
		f.lanes(and, dst, c[0], c[0])
		for _, next := range c[1:] {
			f.horner(dst, x, next)
		}
	}
}

// powerOfTwo returns what sets dst to 2^x, for x up to 127, and loses x. The result
// stops at 2^-60, so that no product of it is subnormal and slow.
func (f *function) powerOfTwo() func(dst, x vec) {
	// Chebyshev's interpolation on [−½, ½], with a relative error of 1e-7.
	fraction := f.polynomial(0.00133908634, 0.00967603192, 0.0555035711, 0.240221075, 0.693147188, 1.00000008)
	least, whole := f.constant(-60), f.vec()
	return func(dst, x vec) {
		f.lanes(maxFloat, x, x, least)
		f.convert(toInt, whole, x)
		f.convert(toFloat, dst, whole)
		f.lanes(subFloat, x, x, dst)
		fraction(dst, x)
		f.shift(shiftLeft, whole, whole, 23)
		f.lanes(add, dst, dst, whole)
	}
}

func addScaledFloats(f *function) {
	w, x, sum := f.floatArg("w"), f.vec(), f.vec()
	f.walker().walk([]string{"dst", "x"}, func(c cursor) {
		c.get(x, "x")
		c.get(sum, "dst")
		f.addProduct(sum, x, w)
		c.put("dst", sum)
	})
}

func softmax(f *function) {
	w, row, power := f.walker(), []string{"x"}, f.powerOfTwo()
	scale, highest, sum, x, y := f.floatArg("scale"), f.constant(-math.MaxFloat32), f.constant(0), f.vec(), f.constant(math.Log2E)
	f.lanes(mulFloat, scale, scale, y)
	w.walk(row, func(c cursor) {
		c.get(x, "x")
		f.lanes(maxFloat, highest, highest, x)
	})
	f.across(maxFloat, highest, x)
	w.walk(row, func(c cursor) {
		c.get(x, "x")
		f.lanes(subFloat, x, x, highest)
		f.lanes(mulFloat, x, x, scale)
		power(y, x)
		f.lanes(addFloat, sum, sum, y)
		c.put("x", y)
	})
	f.across(addFloat, sum, x)
	f.fill(y, math.Float32bits(1))
	f.lanes(divFloat, y, y, sum)
	w.walk(row, func(c cursor) {
		c.get(x, "x")
		f.lanes(mulFloat, x, x, y)
		c.put("x", x)
	})
}

// gelu is max(x, 0) − |x|·erfc(|x|/√2)/2, where erfc is a polynomial to the power
// −16 (Abramowitz and Stegun, formula 7.1.28).
func gelu(f *function) {
	coefficients := []float32{0.0000430638, 0.0002765672, 0.0001520143, 0.0092705272, 0.0422820123, 0.0705230784, 1}
	for i := range coefficients {
		degree := float64(len(coefficients) - 1 - i)
		coefficients[i] *= float32(math.Pow(2, 1.0/16-degree/2)) // both divisions by 2 go in here
	}
	root := f.polynomial(coefficients...)
	magnitude, far, zero := f.bits(0x7fffffff), f.constant(8), f.constant(0)
	x, size, p := f.vec(), f.vec(), f.vec()
	f.walker().walk([]string{"x"}, func(c cursor) {
		c.get(x, "x")
		f.lanes(and, size, x, magnitude)
		f.lanes(minFloat, size, size, far)
		root(p, size)
		for range 4 {
			f.lanes(mulFloat, p, p, p)
		}
		f.lanes(divFloat, p, size, p)
		f.lanes(maxFloat, x, zero, x) // in this order x86 keeps a NaN
		f.lanes(subFloat, x, x, p)
		c.put("x", x)
	})
}

func normalise(f *function) {
	w, share, epsilon := f.walker(), f.floatArg("share"), f.floatArg("epsilon")
	mean, spread, one, x, gain, bias := f.constant(0), f.constant(0), f.constant(1), f.vec(), f.vec(), f.vec()
	w.walk([]string{"x"}, func(c cursor) {
		c.get(x, "x")
		f.lanes(addFloat, mean, mean, x)
	})
	f.across(addFloat, mean, x)
	f.lanes(mulFloat, mean, mean, share)
	w.walk([]string{"x"}, func(c cursor) {
		c.get(x, "x")
		f.lanes(subFloat, x, x, mean)
		f.addProduct(spread, x, x)
	})
	f.across(addFloat, spread, x)
	f.horner(spread, share, epsilon)
	f.convert(squareRoot, spread, spread)
	f.lanes(divFloat, spread, one, spread)
	w.walk([]string{"x", "dst", "gain", "bias"}, func(c cursor) {
		c.get(x, "x")
		c.get(gain, "gain")
		c.get(bias, "bias")
		f.lanes(subFloat, x, x, mean)
		f.lanes(mulFloat, x, x, spread)
		f.addProduct(bias, x, gain)
		c.put("dst", bias)
	})
}
