package reduce

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/metric"
)

var metrics = []metric.Metric{metric.Cosine, metric.Dot, metric.L2}

// flat returns n vectors that span only rank dimensions, plus an offset in each coordinate.
func flat(n, dimension, rank int, offset float32) [][]float32 {
	rng := rand.New(rand.NewPCG(1, 2))
	basis := make([]float32, rank*dimension)
	for i := range basis {
		basis[i] = float32(rng.NormFloat64())
	}
	vectors := make([][]float32, n)
	for i := range vectors {
		vectors[i] = make([]float32, dimension)
		for axis := range slices.Chunk(basis, dimension) {
			w := float32(rng.NormFloat64())
			for j, x := range axis {
				vectors[i][j] += w * x
			}
		}
		for j := range vectors[i] {
			vectors[i][j] += offset
		}
	}
	return vectors
}

// score is the metric, plainly.
func score(m metric.Metric, a, b []float32) float64 {
	var ab, aa, bb, gap float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb, gap = ab+x*y, aa+x*x, bb+y*y, gap+(x-y)*(x-y)
	}
	return [...]float64{metric.Cosine: ab / math.Sqrt(aa*bb), metric.Dot: ab, metric.L2: math.Sqrt(gap)}[m]
}

func train(t testing.TB, vectors [][]float32, labels []string, o Options) (*Model, Report) {
	t.Helper()
	m, report, err := Train(t.Context(), vectors, labels, o)
	if err != nil {
		t.Fatal(err)
	}
	return m, report
}
