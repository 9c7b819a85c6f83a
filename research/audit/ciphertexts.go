package audit

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/sottodb/sotto/research/projection"
)

// groups sorts the ciphertexts by key, knowing only how many keys there are.
func (s *scene) groups(context.Context) (guesses, error) {
	group, err := bySubspace(matrixOf(s.seen), s.Keys)
	return guesses{len(group), func(order []int) float64 {
		var joined, right float64
		for i := range group {
			for j := range i {
				if group[i] == group[j] {
					if joined++; s.key[order[i]] == s.key[order[j]] {
						right++
					}
				}
			}
		}
		return right / joined
	}}, err
}

// bySubspace numbers the subspace that each row lies in. If those are independent, and U has
// the left singular vectors, then U·Uᵀ is zero wherever two rows lie in different ones.
func bySubspace(rows *mat.Dense, count int) ([]int, error) {
	var svd mat.SVD
	if !svd.Factorize(rows, mat.SVDThinU) {
		return nil, errors.New("the singular values did not converge")
	}
	var u, affinity mat.Dense
	svd.UTo(&u)
	n, _ := rows.Dims()
	basis := u.Slice(0, n, 0, svd.Rank(1e-4))
	affinity.Mul(basis, basis.T())

	// Each group starts from the row that those before it have least to do with.
	group, strongest := make([]int, n), make([]float64, n)
	for g := range count {
		for i, tie := range affinity.RawRowView(floats.MinIdx(strongest)) {
			if math.Abs(tie) > strongest[i] {
				group[i], strongest[i] = g, math.Abs(tie)
			}
		}
	}
	return group, nil
}

// distances takes those between ciphertexts of one key for those between their plaintexts.
// Like the later methods it is told the true groups, so that each is judged alone.
func (s *scene) distances(context.Context) (guesses, error) {
	var pairs [][2]int
	var guessed []float64
	for _, rows := range s.members() {
		for n, i := range rows {
			for _, j := range rows[:n] {
				pairs, guessed = append(pairs, [2]int{i, j}), append(guessed, projection.Distance.Of(s.seen[i], s.seen[j]))
			}
		}
	}
	truth := make([]float64, len(pairs))
	return guesses{len(s.plain), func(order []int) float64 {
		for n, pair := range pairs {
			truth[n] = projection.Distance.Of(s.plain[order[pair[0]]], s.plain[order[pair[1]]])
		}
		return stat.Correlation(guessed, truth, nil)
	}}, nil
}

func matrixOf(rows [][]float32) *mat.Dense {
	m := mat.NewDense(len(rows), len(rows[0]), nil)
	for i, row := range rows {
		m.SetRow(i, converted[float64](row))
	}
	return m
}

// alike scores guessed vectors by the correlation of their values with the true ones.
func alike(guessed []float64, truth [][]float32) guesses {
	values := make([]float64, 0, len(guessed))
	return guesses{len(truth), func(order []int) float64 {
		values = values[:0]
		for _, i := range order {
			for _, x := range truth[i] {
				values = append(values, float64(x))
			}
		}
		return stat.Correlation(guessed, values, nil)
	}}
}
