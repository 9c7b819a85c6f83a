package reduce

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

func TestReciprocalRanks(t *testing.T) {
	// On a line: the first person at 0 and 3, the second at 1, 10 and 11, and one alone at 6.
	rows, k := tensor.Of([]float32{0, 3, 1, 10, 11, 6}, 6, 1), kin{people: [][]int{{0, 1}, {2, 3, 4}, {5}}}
	got, err := reciprocalRanks(t.Context(), metric.L2, rows, k, k.people[:2])
	if want := []float64{(1./2 + 1./3) / 2, (1./4 + 1 + 1) / 3}; err != nil || !near(floats(got), floats(want), 1e-6) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}

func floats(values []float64) (result []float32) {
	for _, x := range values {
		result = append(result, float32(x))
	}
	return result
}

func TestNoiseSeldomChoosesTheNetwork(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	wins := func(gain float64) (count int) {
		for range 1000 {
			trials := make([]trial, 40)
			for i := range trials { // all of a person's rows gain or lose together
				trials[i] = trial{20, 0.5, 0.5 + gain + 0.1*rng.NormFloat64()}
			}
			if judge(trials).Method == Network {
				count++
			}
		}
		return count
	}
	if byChance, onMerit := wins(0), wins(0.07); byChance > 40 || onMerit < 950 {
		t.Errorf("of 1000 times, the network won %d by chance and %d on merit", byChance, onMerit)
	}
	if r := judge(slices.Repeat([]trial{{1, 0.5, 0.501}}, 1000)); r.Method != PCA || r.HeldOut != 1000 {
		t.Errorf("a sure but trifling gain gave %+v", r)
	}
	if r := judge(append(slices.Repeat([]trial{{4, 0.9, 0.8}}, 40), trial{10000, 0.5, 0.6})); r.Method != PCA {
		t.Errorf("one huge label outweighed forty people: %+v", r)
	}
}

func TestWholePeopleAreHeldOutOnce(t *testing.T) {
	vectors, labels := people(50, 3, 1)
	clear(labels[:30])
	s, err := newSample(vectors, labels, metric.L2, rand.New(rand.NewPCG(0, 0)))
	if err != nil {
		t.Fatal(err)
	}
	k, err := findKin(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	times := map[string]int{}
	for fold := range folds {
		training, heldOut := k.split(fold, folds)
		seen := map[string]bool{}
		for _, row := range slices.Concat(training.people...) {
			seen[s.labels[row]] = true
		}
		for _, row := range slices.Concat(heldOut...) {
			if times[s.labels[row]]++; seen[s.labels[row]] {
				t.Errorf("%q is both learned from and held out", s.labels[row])
			}
		}
	}
	for _, label := range labels[30:] {
		if times[label] != 3 {
			t.Errorf("%d of %s's 3 rows were held out", times[label], label)
		}
	}
}
