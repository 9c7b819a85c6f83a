// Package tensor is the float32 arithmetic of neural networks, on one core.
//
// Every kernel exists in plain Go and, from one description in simdgen, for
// AVX-512, AVX2 and NEON. Shapes that do not fit together are a bug in the
// caller, and panic.
package tensor

//go:generate go run ../simdgen tensor

// Lanes is the number of values that the kernels take at a time.
const Lanes = 16

// A set is one implementation of every kernel.
type set struct {
	name string
	// panelCols is the width of a tile, and weightOffset is added to a weight's byte.
	panelCols    int
	weightOffset uint8

	mulFloats func(dst []float32, dstStride int, start []float32, startStride int, a []float32, aStride int, panel []float32)
	mulBytes  func(dst []float32, dstStride int, start []float32, startStride int, a []uint32, aStride int, panel []uint32)
	quantise  func(dst []uint32, x []float32)
	addScaled func(dst, x []float32, w float32)
	softmax   func(x []float32, scale float32)
	gelu      func(x []float32)
	normalise func(dst, x, gain, bias []float32, share, epsilon float32)
	dot       func(a, b []float32) float64
	scale     func(x []float32, w float32)
	sigmoid   func(x []float32)

	mulTransposed func(dst []float32, dstStride int, a []float32, aStride int, b []float32, bStride, depth int)
	addFourScaled func(dst, a, b, c, d []float32, wa, wb, wc, wd float32)
	mulVector     func(dst, x, m []float32, mStride int)
}

// active is the fastest set that this processor runs.
var active = supported()[0]

func (s set) with(panelCols int, weightOffset uint8) set {
	s.panelCols, s.weightOffset = panelCols, weightOffset
	return s
}

// Name names the instruction set in use.
func Name() string { return active.name }

func require(ok bool) {
	if !ok {
		panic("tensor: mismatched shapes")
	}
}

// A Matrix is a view of rows that start Stride values apart in Data.
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float32
}

// New returns a matrix of zeros.
func New(rows, cols int) Matrix { return Of(make([]float32, rows*cols), rows, cols) }

// Of views data as a matrix.
func Of(data []float32, rows, cols int) Matrix { return Matrix{rows, cols, cols, data[:rows*cols]} }

// Repeat views one row as many, for reading.
func Repeat(row []float32, rows int) Matrix { return Matrix{rows, len(row), 0, row} }

// Row returns one row.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Stride:][:m.Cols] }

// Slice views rows from first to before end.
func (m Matrix) Slice(first, end int) Matrix {
	require(first <= end && end <= m.Rows)
	return Matrix{end - first, m.Cols, m.Stride, m.Data[min(first*m.Stride, len(m.Data)):]}
}

// Columns views columns from first to before end.
func (m Matrix) Columns(first, end int) Matrix {
	require(first <= end && end <= m.Cols)
	return Matrix{m.Rows, end - first, m.Stride, m.Data[first:]}
}

// Resize gives m another shape, in the same memory if that is enough. Its values are then arbitrary.
func (m *Matrix) Resize(rows, cols int) { *m = Of(resized(m.Data, rows*cols), rows, cols) }

// Fill sets every row to row, or to zeros if that is nil.
func (m Matrix) Fill(row []float32) {
	for i := range m.Rows {
		clear(m.Row(i)[copy(m.Row(i), row):])
	}
}

func (m Matrix) fits() bool {
	return m.Rows == 0 || m.Stride >= 0 && (m.Rows-1)*m.Stride+m.Cols <= len(m.Data)
}

func resized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// Padded rounds a length up to whole [Lanes].
func Padded(n int) int { return (n + Lanes - 1) / Lanes * Lanes }

// AddScaled adds w·x to dst.
func AddScaled(dst, x []float32, w float32) {
	require(len(dst) == len(x))
	whole := len(x) / Lanes * Lanes
	active.addScaled(dst[:whole], x[:whole], w)
	plainAddScaled(dst[whole:], x[whole:], w)
}

// Softmax replaces x, which is whole Lanes, by the softmax of scale·x. The scale is positive.
func Softmax(x []float32, scale float32) {
	require(len(x)%Lanes == 0)
	active.softmax(x, scale)
}

// GELU multiplies each value of x, which is whole Lanes, by the normal distribution function at it.
func GELU(x []float32) {
	require(len(x)%Lanes == 0)
	active.gelu(x)
}

// Normalise is layer normalisation of whole Lanes. dst may be x.
func Normalise(dst, x, gain, bias []float32, epsilon float32) {
	require(len(x)%Lanes == 0 && len(dst) == len(x) && len(gain) == len(x) && len(bias) == len(x))
	active.normalise(dst, x, gain, bias, 1/float32(len(x)), epsilon)
}
