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
