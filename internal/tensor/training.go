package tensor

import "math"

// Dot returns the inner product of a and b.
func Dot(a, b []float32) float32 {
	require(len(a) == len(b))
	whole := len(a) / Lanes * Lanes
	return float32(active.dot(a[:whole], b[:whole]) + plainDot(a[whole:], b[whole:]))
}

// Scale multiplies x by w.
func Scale(x []float32, w float32) {
	whole := len(x) / Lanes * Lanes
	active.scale(x[:whole], w)
	plainScale(x[whole:], w)
}

// Unit scales x to unit length, unless it is zero, and returns the length that it had.
func Unit(x []float32) float32 {
	length := float32(math.Sqrt(float64(Dot(x, x))))
	if length > 0 {
		Scale(x, 1/length)
	}
	return length
}

// Sigmoid replaces each value by the logistic function at it, or by 2^-40 if that is more.
func Sigmoid(x []float32) {
	whole := len(x) / Lanes * Lanes
	active.sigmoid(x[:whole])
	plainSigmoid(x[whole:])
}

// An Entry is a value of a sparse vector, and its place.
type Entry struct {
	Index int32
	Value float32
}

// MulAddSparse adds v·m to dst. It takes four rows at a time, so that their waits
// for memory overlap.
func MulAddSparse(dst []float32, v []Entry, m Matrix) {
	require(len(dst) == m.Cols)
	data, stride := m.Data, m.Stride
	row := func(e Entry) []float32 { return data[int(e.Index)*stride:][:len(dst)] }
	for ; len(v) >= 4 && len(dst)%Lanes == 0; v = v[4:] {
		active.addFourScaled(dst, row(v[0]), row(v[1]), row(v[2]), row(v[3]), v[0].Value, v[1].Value, v[2].Value, v[3].Value)
	}
	for _, e := range v {
		AddScaled(dst, row(e), e.Value)
	}
}

// MulVector sets dst to x·m. It writes dst and never reads it, which pays when x is short.
func MulVector(dst, x []float32, m Matrix) {
	require(m.fits() && len(x) == m.Rows && len(dst) == m.Cols)
	const stretch = 4 * Lanes
	if len(dst) < stretch || len(x) == 0 {
		plainMulVector(dst, x, m.Data, m.Stride)
		return
	}
	active.mulVector(dst[:len(dst)/stretch*stretch], x, m.Data, m.Stride)
	if last := len(dst) - stretch; len(dst)%stretch != 0 { // the last stretch overlaps the one before
		active.mulVector(dst[last:], x, m.Data[last:], m.Stride)
	}
}

// MulAddTransposed adds to dst the transpose of a, times b. It packs neither, which
// pays when each is used once and is in the cache.
func MulAddTransposed(dst, a, b Matrix) {
	require(dst.fits() && a.fits() && b.fits() && dst.Rows == a.Cols && dst.Cols == b.Cols && a.Rows == b.Rows)
	width, whole := active.panelCols, 0
	if dst.Rows >= tileRows && a.Rows > 0 {
		whole = dst.Cols / width * width
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	for col := 0; col < whole; col += width {
		row := 0
		for ; row+tileRows <= dst.Rows; row += tileRows {
			active.mulTransposed(dst.Data[row*dst.Stride+col:], dst.Stride, a.Data[row:], a.Stride, b.Data[col:], b.Stride, a.Rows)
		}
		if last := dst.Rows - tileRows; row < dst.Rows { // the last tile overlaps the one before
			clear(s.overhang[:tileRows*width])
			active.mulTransposed(s.overhang[:], width, a.Data[last:], a.Stride, b.Data[col:], b.Stride, a.Rows)
			for ; row < dst.Rows; row++ {
				active.addScaled(dst.Data[row*dst.Stride+col:][:width], s.overhang[(row-last)*width:][:width], 1)
			}
		}
	}
	for k := 0; k < a.Rows && whole < dst.Cols; k++ {
		for row, w := range a.Row(k) {
			AddScaled(dst.Row(row)[whole:], b.Row(k)[whole:], w)
		}
	}
}

func plainMulTransposed(dst []float32, dstStride int, a []float32, aStride int, b []float32, bStride, depth int) {
	for k := range depth {
		for row := range tileRows {
			plainAddScaled(dst[row*dstStride:][:Lanes], b[k*bStride:], a[k*aStride+row])
		}
	}
}

func plainAddFourScaled(dst, a, b, c, d []float32, wa, wb, wc, wd float32) {
	for i := range dst {
		dst[i] += wa*a[i] + wb*b[i] + wc*c[i] + wd*d[i]
	}
}

func plainMulVector(dst, x, m []float32, mStride int) {
	clear(dst)
	for k, w := range x {
		plainAddScaled(dst, m[k*mStride:], w)
	}
}

func plainDot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func plainScale(x []float32, w float32) {
	for i := range x {
		x[i] *= w
	}
}

func plainSigmoid(x []float32) {
	for i := range x {
		x[i] = float32(max(1/(1+math.Exp(-float64(x[i]))), 0x1p-40))
	}
}
