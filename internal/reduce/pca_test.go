package reduce

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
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

func TestAWildRowTakesNoAxis(t *testing.T) {
	vectors := append(flat(300, 20, 4, 0), []float32{19: 1e38})
	model, _ := train(t, vectors, nil, Options{Dimension: 4, Metric: metric.L2, Method: PCA})
	for i := range 299 {
		want, got := score(metric.L2, vectors[i], vectors[i+1]), score(metric.L2, model.Apply(vectors[i]), model.Apply(vectors[i+1]))
		if !(math.Abs(got-want) <= 0.05*want) {
			t.Fatalf("a distance of %g became %g", want, got)
		}
	}
}

func TestPrincipalAxesHoldWhatAnExactDecompositionsDo(t *testing.T) {
	const k = 10
	rng := rand.New(rand.NewPCG(1, 1))
	rows, exact := randomMatrix(400, 150, rng), mat.NewDense(400, 150, nil) // no direction stands out: the hardest case
	for i, x := range rows.Data {
		exact.RawMatrix().Data[i] = float64(x)
	}
	var svd mat.SVD
	axes, err := principalAxes(t.Context(), rows, k, rng)
	if err != nil || !svd.Factorize(exact, mat.SVDNone) {
		t.Fatal("no decomposition", err)
	}
	along := transposed(product(rows, axes))
	for i, want := range svd.Values(nil)[:k] {
		if got := float64(tensor.Unit(along.Row(i))); math.Abs(got-want) > 0.005*want {
			t.Errorf("axis %d holds %g, want %g", i, got, want)
		}
	}
}

func TestARepeatedRowIsReplaced(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for a := range 200 { // Two equal values round alike, so the rounding stays along the row.
		m := tensor.New(3, 20)
		for i := range m.Rows {
			m.Row(i)[0], m.Row(i)[1] = float32(1+a*i), float32(1+a*i)
		}
		orthonormalise(m, rng)
		if along := tensor.Dot(m.Row(0), m.Row(2)); max(along, -along) > 1e-5 || tensor.Unit(m.Row(2)) < 0.999 {
			t.Fatalf("got %v", m.Data)
		}
	}
}
