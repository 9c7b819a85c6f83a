package reduce

import (
	"context"
	"errors"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/sottodb/sotto/internal/tensor"
)

const (
	spareAxes  = 32
	iterations = 8
)

// principalAxes returns, as orthonormal columns, the k directions that hold most of the
// rows' squared length, greatest first. Past the rows' rank they are arbitrary.
// It iterates a subspace, so its time is linear in the size of rows.
func principalAxes(ctx context.Context, rows tensor.Matrix, k int, rng *rand.Rand) (tensor.Matrix, error) {
	basis := tensor.New(min(k+spareAxes, rows.Cols), rows.Cols)
	orthonormalise(basis, rng)
	projected := product(rows, transposed(basis))
	for i := 0; i < iterations && basis.Rows < rows.Cols; i++ {
		if err := ctx.Err(); err != nil {
			return tensor.Matrix{}, err
		}
		basis = innerProducts(projected, rows)
		orthonormalise(basis, rng)
		projected = product(rows, transposed(basis))
	}

	moments := mat.NewSymDense(basis.Rows, nil)
	for i, x := range innerProducts(projected, projected).Data {
		moments.RawSymmetric().Data[i] = float64(x)
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(moments, true) {
		return tensor.Matrix{}, errors.New("the principal components did not converge")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	mix := tensor.New(basis.Rows, k)
	for i := range mix.Rows {
		for j := range k {
			mix.Row(i)[j] = float32(vectors.At(i, basis.Rows-1-j))
		}
	}
	return product(transposed(basis), mix), ctx.Err()
}

// orthonormalise makes the rows of m orthonormal. One that adds nothing to those
// before it is replaced at random.
func orthonormalise(m tensor.Matrix, rng *rand.Rand) {
	for i := range m.Rows {
		row := m.Row(i)
		tensor.Unit(row)
		// A pass that cancels most of the row leaves mostly rounding, and needs another.
		// If that rounding too lies along the earlier rows, no number of passes helps.
		for pass, left := 1, float32(0); left < 0.5; pass++ {
			for j := range i {
				tensor.AddScaled(row, m.Row(j), -tensor.Dot(row, m.Row(j)))
			}
			if left = tensor.Unit(row); left < 1e-12 || left < 0.5 && pass%4 == 0 {
				for j := range row {
					row[j] = float32(rng.NormFloat64())
				}
				tensor.Unit(row)
			}
		}
	}
}
