// Package metric turns vectors into fixed point, and the integer products of
// those into scores and rankings.
//
// A vector, less the collection's centre, is held as its length and its
// direction in fixed point. Every score is that of two such points, so it is a
// function of the plaintexts alone. Conversions to float64 around products keep
// compilers from fusing them, so that it is the same function on any processor.
package metric

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A Metric is a measure of nearness.
type Metric int

// The metrics. A zero vector has a cosine and a dot product of 0 with any other.
const (
	Cosine Metric = iota
	Dot
	L2
)

// Parse returns the metric with the given name.
func Parse(name string) (Metric, error) {
	if m := slices.Index([]string{"cosine", "dot", "l2"}, name); m >= 0 {
		return Metric(m), nil
	}
	return 0, fmt.Errorf("unknown metric %.40q: use cosine, dot or l2", name)
}

// A Size is what a score needs of a vector, beside its direction.
type Size struct {
	// Norm is the vector's length.
	Norm float64
	// Shrink brings its fixed-point direction to length 1. It is 0 for a zero vector.
	Shrink float64
}

// NewSize takes what Quantise returns.
func NewSize(norm float64, squares uint32) Size {
	if squares == 0 {
		return Size{}
	}
	return Size{norm, 1 / math.Sqrt(float64(squares))}
}

// Quantise writes the direction of vector − centre, times scale and rounded, to
// dst. It returns the length before, and the squared length after. The rounding
// is storage format.
func Quantise(dst []int32, vector, centre []float32, scale float64) (norm float64, squares uint32) {
	dst, centre = dst[:len(vector)], centre[:len(vector)]
	var even, odd float64 // two sums, so that neither waits for the other
	for i, x := range vector {
		d := float64(x) - float64(centre[i])
		even, odd = odd, even+float64(d*d)
	}
	if norm = math.Sqrt(even + odd); norm == 0 {
		clear(dst)
		return 0, 0
	}
	scale /= norm
	for i, x := range vector {
		// Adding 1.5·2^52 rounds to even, and leaves the integer in the low bits.
		fixed := int32(math.Float64bits(float64((float64(x)-float64(centre[i]))*scale) + 0x1.8p52))
		dst[i] = fixed
		squares += uint32(fixed * fixed)
	}
	return norm, squares
}

// nearness rises with the product of two fixed-point directions, even after
// rounding, and is highest for the best match.
func (m Metric) nearness(product float64, row, query Size) float64 {
	cosine := cosineOf(product, row, query)
	switch m {
	case Cosine:
		return cosine
	case Dot:
		return row.Norm * query.Norm * cosine
	}
	return minusSquare(cosine, row.Norm*query.Norm, row.Norm-query.Norm)
}

func cosineOf(product float64, row, query Size) float64 {
	cosine := product * row.Shrink * query.Shrink
	if cosine > 1 {
		return 1
	} else if cosine < -1 {
		return -1
	}
	return cosine
}

// minusSquare is the negated squared distance, from the product and the difference of two norms.
func minusSquare(cosine, norms, gap float64) float64 {
	return float64(2*norms*float64(cosine-1)) - float64(gap*gap)
}

// score is what users see of a nearness.
func (m Metric) score(nearness float64) float64 {
	if m == L2 {
		return math.Sqrt(math.Abs(nearness))
	}
	return nearness + 0 // no negative zero
}

// cosineError is seven times the usual error of fixed point.
const cosineError = 1.5e-4

// Worst returns the farthest that two vectors with a score may really be.
func (m Metric) Worst(score float64, row, query Size) float64 {
	slack := float64(cosineError * float64(row.Norm*query.Norm))
	switch m {
	case Cosine:
		return max(score-cosineError, -1)
	case Dot:
		return score - slack
	}
	return math.Sqrt(float64(score*score) + float64(2*slack))
}

// tying is at or below every nearness that has the same score as the given one.
// Under L2 those are several, since neighbouring numbers can have one root.
func (m Metric) tying(nearness float64) float64 {
	if m == L2 {
		return nearness * (1 + 1e-12)
	}
	return nearness
}

// Score is that of two whole vectors, in float64.
func (m Metric) Score(a, b []float32) float64 {
	var ab, aa, bb, gap float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb, gap = ab+float64(x*y), aa+float64(x*x), bb+float64(y*y), gap+float64((x-y)*(x-y))
	}
	switch {
	case m == L2:
		return math.Sqrt(gap)
	case m == Dot || ab == 0:
		return ab + 0
	}
	return max(-1, min(1, ab/math.Sqrt(aa*bb)))
}

// Compare orders scores, the nearest first.
func (m Metric) Compare(a, b float64) int {
	if m == L2 {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(b, a)
}

// CentreSample is the number of vectors that Centre looks at.
const CentreSample = 63

// Centre chooses what to subtract from n vectors. Under L2 it is the median of
// each coordinate over a sample, which outliers do not move. The other metrics
// depend on the origin, so their centre is zero.
func (m Metric) Centre(dimension, n int, vector func(i int) []float32) []float32 {
	centre := make([]float32, dimension)
	if m != L2 || n == 0 {
		return centre
	}
	var sample [][]float32
	for _, i := range Spread(n) {
		sample = append(sample, vector(i))
	}
	values := make([]float32, len(sample))
	for j := range centre {
		for i, v := range sample {
			values[i] = v[j]
		}
		slices.Sort(values)
		centre[j] = values[len(values)/2]
	}
	return centre
}

// Spread returns which of n vectors Centre looks at.
func Spread(n int) []int {
	picks := make([]int, min(n, CentreSample))
	for i := range picks {
		picks[i] = (2*i + 1) * n / (2 * len(picks))
	}
	return picks
}
