package svr

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/tensor"
)

func gaussians(rng *rand.Rand, count int, deviation float64) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(deviation * rng.NormFloat64())
	}
	return values
}

// plainPredict is the definition, in float64.
func plainPredict(t Terms, vector []float32) float64 {
	value := t.Bias
	for i, weight := range t.Weights {
		product := t.Offset
		for j, x := range vector {
			product += float64(x) * float64(t.Vectors[i*t.Dimension+j])
		}
		value += weight * product * product
	}
	return value
}

// A problem is in the form that testdata/sklearn_svr.py reads.
type problem struct {
	Options                  Options
	Dimension                int
	Vectors, Targets, Probes []float32
}

// newProblem has quadratic targets, with some noise.
func newProblem(rng *rand.Rand, count, dimension int, noise float64, o Options) problem {
	deviation := 1 / math.Sqrt(float64(dimension))
	p := problem{o, dimension, gaussians(rng, count*dimension, deviation), gaussians(rng, count, noise), gaussians(rng, 50*dimension, deviation)}
	truth := Terms{Dimension: dimension, Offset: o.Offset, Bias: 0.5, Weights: []float64{1, -1, 0.5}, Vectors: gaussians(rng, 3*dimension, 0.7)}
	for i := range p.Targets {
		p.Targets[i] += float32(plainPredict(truth, p.Vectors[i*dimension:][:dimension]))
	}
	return p
}

// train returns the model, and the weight of every example.
func (p problem) train(t *testing.T) (*Model, []float64) {
	t.Helper()
	m, err := Train(t.Context(), p.Vectors, p.Targets, p.Options)
	if err != nil {
		t.Fatalf("%+v: %v", p.Options, err)
	}
	weights, left := make([]float64, len(p.Targets)), m.Terms()
	for i := range weights {
		if len(left.Weights) > 0 && slices.Equal(left.Vectors[:p.Dimension], p.Vectors[i*p.Dimension:][:p.Dimension]) {
			weights[i], left.Weights, left.Vectors = left.Weights[0], left.Weights[1:], left.Vectors[p.Dimension:]
		}
	}
	return m, weights
}

// wantOptimal checks the Karush–Kuhn–Tucker conditions, which define the ε-SVR.
func (p problem) wantOptimal(t *testing.T) {
	t.Helper()
	m, weights := p.train(t)
	o, total := p.Options, 0.0
	for i, weight := range weights {
		low, high := -o.Epsilon, o.Epsilon
		if weight > 0 {
			low = high
		} else if weight < 0 {
			high = low
		}
		switch weight {
		case o.C:
			high = math.Inf(1)
		case -o.C:
			low = math.Inf(-1)
		}
		miss := float64(p.Targets[i]) - plainPredict(m.Terms(), p.Vectors[i*p.Dimension:][:p.Dimension])
		if total += weight; math.Abs(weight) > o.C || miss < low-o.Tolerance || miss > high+o.Tolerance {
			t.Fatalf("%+v: example %d has the weight %g, and is missed by %g", o, i, weight, miss)
		}
	}
	if math.Abs(total) > 1e-4 {
		t.Fatalf("%+v: the weights sum to %g", o, total)
	}
}

func TestTrainingIsOptimal(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 40 {
		o := Options{C: math.Pow(10, -2+2.5*rng.Float64()), Epsilon: 0.2 * rng.Float64(), Tolerance: 1e-3, Offset: float64(rng.IntN(2))}
		newProblem(rng, 1+rng.IntN(400), 1+rng.IntN(10), 0.2*rng.Float64(), o).wantOptimal(t)
	}
}

// 40 dimensions have 821 unknowns.
func TestTrainingIsOptimalWithBarelyEnoughExamples(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, count := range []int{800, 850, 1100} {
		newProblem(rng, count, 40, 0, Options{C: 1000, Epsilon: 1e-5, Tolerance: 1e-3}).wantOptimal(t)
	}
}

func TestTheFactorSolves(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, n := range []int{1, 64, 65, 300} {
		gram, _ := kernelMatrix(t.Context(), rowsOf(gaussians(rng, n*60, 0.1), 60), 0)
		factor, _ := factorise(t.Context(), gram)
		want := gaussians(rng, n, 1)
		x := slices.Clone(want)
		factor.solve(x)
		for i := range n {
			var got float64
			for j, k := range gram.Row(i) {
				got += float64(k) * float64(x[j])
			}
			if math.Abs(got-float64(want[i])) > 1e-3 {
				t.Fatalf("row %d of %d gives %g, want %g", i, n, got, want[i])
			}
		}
	}
}

func TestAgreesWithScikitLearn(t *testing.T) {
	if exec.Command("python3", "-c", "import importlib.util as u; assert u.find_spec('sklearn')").Run() != nil {
		t.Skip("needs python3 with scikit-learn")
	}
	rng := rand.New(rand.NewPCG(4, 4))
	problems := []problem{
		newProblem(rng, 400, 5, 0.2, Options{C: 1, Epsilon: 0.1, Tolerance: 1e-5, Offset: 1}),
		newProblem(rng, 300, 12, 0.3, Options{C: 0.1, Epsilon: 0.01, Tolerance: 1e-5}),
		newProblem(rng, 300, 6, 0, Options{C: 1000, Epsilon: 0.02, Tolerance: 1e-5}),
		newProblem(rng, 150, 30, 0.1, Options{C: 100, Tolerance: 1e-5, Offset: 0.5}),
	}
	input, _ := json.Marshal(problems)
	python := exec.Command("python3", "testdata/sklearn_svr.py")
	python.Stdin, python.Stderr = bytes.NewReader(input), os.Stderr
	var fits []struct{ Weights, Predictions []float64 }
	if output, err := python.Output(); errors.Join(err, json.Unmarshal(output, &fits)) != nil || len(fits) != len(problems) {
		t.Fatalf("%v: %.200s", err, output)
	}
	for n, p := range problems {
		m, weights := p.train(t)
		var weightGap, predictionGap float64
		for i, weight := range weights {
			weightGap = max(weightGap, math.Abs(weight-fits[n].Weights[i]))
		}
		for i, value := range m.Predict(p.Probes) {
			predictionGap = max(predictionGap, math.Abs(float64(value)-fits[n].Predictions[i]))
		}
		if t.Logf("%+v: weights differ by %.1e, predictions by %.1e", p.Options, weightGap, predictionGap); weightGap > 1e-3 || predictionGap > 2e-4 {
			t.Error("they differ")
		}
	}
}

func TestPredictionsAreTheDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for round := range 150 {
		head, tail, count := 1+rng.IntN(40), 1+rng.IntN(40), round%50
		terms := Terms{Dimension: head + tail, Offset: rng.Float64(), Bias: rng.NormFloat64(), Vectors: gaussians(rng, count*(head+tail), 0.2)}
		for range count {
			terms.Weights = append(terms.Weights, rng.NormFloat64())
		}
		m, err := New(terms)
		if err != nil {
			t.Fatal(err)
		}
		heads, tails := gaussians(rng, head*[]int{0, 1, 2, 7, 100}[rng.IntN(5)], 0.2), gaussians(rng, tail*rng.IntN(6), 0.2)
		var joined []float32
		var want []float64
		for h := range slices.Chunk(heads, head) {
			for t := range slices.Chunk(tails, tail) {
				joined, want = append(append(joined, h...), t...), append(want, plainPredict(terms, slices.Concat(h, t)))
			}
		}
		for _, got := range [][]float32{m.Predict(joined), m.PredictJoined(heads, tails, head)} {
			if !slices.EqualFunc(got, want, func(a float32, b float64) bool { return math.Abs(float64(a)-b) < 1e-4 }) {
				t.Fatalf("%d support vectors of %d + %d: got %v, want %v", count, head, tail, got, want)
			}
		}
	}
}

func TestSupportVectorsOfFewDimensionsBecomeAsFewSquares(t *testing.T) {
	const dimension, rank, count = 100, 9, 500
	rng := rand.New(rand.NewPCG(6, 6))
	terms, basis := Terms{Dimension: dimension, Offset: 0.5}, rowsOf(gaussians(rng, rank*dimension, 0.1), dimension)
	for range count {
		vector := make([]float32, dimension)
		tensor.MulVector(vector, gaussians(rng, rank, 0.3), basis)
		terms.Weights, terms.Vectors = append(terms.Weights, rng.NormFloat64()), append(terms.Vectors, vector...)
	}
	m, err := New(terms)
	if err != nil || m.roots.Rows != rank+2 { // one for the offset, and one of zeros
		t.Fatalf("%d roots: %v", m.roots.Rows, err)
	}
	probes := gaussians(rng, 50*dimension, 0.1)
	for i, got := range m.Predict(probes) {
		if want := plainPredict(terms, probes[i*dimension:][:dimension]); math.Abs(float64(got)-want) > 1e-4 {
			t.Errorf("got %g, want %g", got, want)
		}
	}
}

func TestBadTrainingIsRefused(t *testing.T) {
	good, nan := Options{C: 1, Tolerance: 1e-3}, float32(math.NaN())
	for want, p := range map[string]problem{
		"1 to 16384 examples": {Options: good},
		"not 2 whole vectors": {Options: good, Vectors: []float32{1, 2, 3}, Targets: []float32{1, 2}},
		"must be above 0":     {Vectors: []float32{1}, Targets: []float32{1}},
		"not finite":          {Options: good, Vectors: []float32{1}, Targets: []float32{nan}},
		"example 2 is too":    {Options: good, Vectors: []float32{1, 1e15}, Targets: []float32{1, 2}},
	} {
		if _, err := Train(t.Context(), p.Vectors, p.Targets, p.Options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Train(ctx, []float32{1, 2}, []float32{1, 2}, good); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled training returned %v", err)
	}
}
