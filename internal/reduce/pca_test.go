package reduce

import (
	"math"
	"testing"

	"github.com/sottodb/sotto/internal/metric"
)

func TestPCAKeepsTheScoresOfFlatData(t *testing.T) {
	for _, m := range metrics {
		for _, rank := range []int{2, 6} {
			vectors := flat(200, 70, rank, map[metric.Metric]float32{metric.L2: 1e4}[m])
			model, _ := train(t, vectors[:100], nil, Options{Dimension: 6, Metric: m, Method: PCA})
			for i := 100; i < 199; i++ {
				want, got := score(m, vectors[i], vectors[i+1]), score(m, model.Apply(vectors[i]), model.Apply(vectors[i+1]))
				if slack := [...]float64{1e-4, 0.05, 0.01}[m]; !(math.Abs(got-want) <= slack) {
					t.Fatalf("metric %d, rank %d: a score of %g became %g", m, rank, want, got)
				}
			}
		}
	}
}
