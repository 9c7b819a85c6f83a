package reduce

import (
	"context"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

// The network must beat PCA by minGain, and by minErrors standard errors.
const (
	minGain   = 0.005
	minErrors = 2
)

// A trial is how both methods did on one person held out: the mean reciprocal rank of their rows.
type trial struct {
	rows         int
	pca, network float64
}

func (t trial) weight() float64 { return float64(min(t.rows, rowsThatCount)) }

// reciprocalRanks searches all the reduced rows for each row of the given people. It returns
// each person's mean of 1 / the rank of the first mate. Ties count against the mate.
func reciprocalRanks(ctx context.Context, m metric.Metric, reduced tensor.Matrix, k kin, people [][]int) ([]float64, error) {
	mates, ranks := make([][]int, reduced.Rows), make([]int, reduced.Rows)
	for _, person := range people {
		for _, row := range person {
			mates[row] = k.mates(person)
		}
	}
	err := searchAmong(ctx, m, reduced, slices.Concat(people...), func(row int, scores []float32) {
		best, rank := farthest, 1
		for _, mate := range mates[row] {
			best, scores[mate] = max(best, scores[mate]), farthest
		}
		for _, score := range scores {
			if score >= best {
				rank++
			}
		}
		ranks[row] = rank
	})
	means := make([]float64, len(people))
	for i, person := range people {
		for _, row := range person {
			means[i] += 1 / float64(ranks[row]*len(person))
		}
	}
	return means, err
}

// judge chooses the method. One person's rows succeed or fail together, so the
// standard error is taken over people.
func judge(trials []trial) Report {
	r, people, total := Report{Method: PCA}, float64(len(trials)), 0.0
	for _, t := range trials {
		r.HeldOut, total = r.HeldOut+t.rows, total+t.weight()
		r.PCA, r.Network = r.PCA+t.weight()*t.pca, r.Network+t.weight()*t.network
	}
	r.PCA, r.Network = r.PCA/total, r.Network/total
	gain, squares := r.Network-r.PCA, 0.0
	for _, t := range trials {
		deviation := t.weight() * (t.network - t.pca - gain)
		squares += deviation * deviation
	}
	if standardError := math.Sqrt(squares*people/(people-1)) / total; gain >= minGain && gain > minErrors*standardError {
		r.Method = Network
	}
	return r
}
