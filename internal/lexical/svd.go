package lexical

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

// An Effort is the number of Lanczos steps that [SVD] takes for each direction.
type Effort float64

const (
	// Rough leaves the weaker directions mixed with their neighbours.
	Rough Effort = 2
	// Exact settles them all on the spectra that texts have.
	Exact Effort = 4
)

const (
	spareSteps = 32
	// negligible is the share of the greatest eigenvalue below which there is only rounding.
	negligible = 1e-5
)

// SVD returns m's k greatest singular values, and their right singular vectors as
// columns. Past m's rank, both are zero. It needs memory for effort·k vectors of
// the length of m's shorter side.
func SVD(ctx context.Context, m Matrix, k int, effort Effort, seed uint64) (vectors tensor.Matrix, values []float32, err error) {
	short, long := m.Transpose(), m
	wide := len(m.Rows) < m.Cols
	if wide {
		short, long = long, short
	}
	size := len(short.Rows)
	basis := tensor.New(min(size, int(float64(effort)*float64(k))+spareSteps), size)
	vectors, values = tensor.New(m.Cols, k), make([]float32, k)
	if size == 0 {
		return vectors, values, nil
	}
	diagonal, beside, err := lanczos(ctx, basis, short, long, rand.New(rand.NewPCG(seed, 0)))
	if err != nil {
		return tensor.Matrix{}, nil, err
	}

	steps := basis.Rows
	stride := steps | 1 // the columns are rotated, and an even stride would crowd them in the cache
	ritz := make([]float64, steps*stride)
	if !(gonum.Implementation{}).Dsteqr(lapack.EVTridiag, steps, diagonal, beside, ritz, stride, make([]float64, 2*steps)) {
		return tensor.Matrix{}, nil, errors.New("the singular value decomposition did not converge")
	}
	mix := tensor.New(k, steps)
	for i := range min(k, steps) {
		column := steps - 1 - i
		if diagonal[column] <= negligible*diagonal[steps-1] {
			break
		}
		values[i] = float32(math.Sqrt(diagonal[column]))
		for step := range steps {
			mix.Row(i)[step] = float32(ritz[step*stride+column])
		}
		if wide {
			tensor.Scale(mix.Row(i), 1/values[i])
		}
	}

	found := combineRows(mix, basis)
	if !wide {
		return found, values, nil
	}
	eachRow(m.Cols, func(word int) { tensor.MulAddSparse(vectors.Row(word), long.Rows[word], found) })
	return vectors, values, nil
}

// lanczos fills basis with orthonormal rows, in which a·b is tridiagonal. b is a's transpose.
func lanczos(ctx context.Context, basis tensor.Matrix, a, b Matrix, rng *rand.Rand) (diagonal, beside []float64, err error) {
	diagonal, beside = make([]float64, basis.Rows), make([]float64, basis.Rows)
	next, between := make([]float32, basis.Cols), make([]float32, len(b.Rows))
	var length, greatest float32
	for step := range basis.Rows {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		// With nothing left of the last product, a fresh start finds the repeated eigenvalues.
		if length > negligible*greatest {
			beside[step] = float64(length)
		} else {
			for i := range next {
				next[i] = float32(rng.NormFloat64())
			}
			orthonormalize(next, basis.Slice(0, step))
		}
		row := basis.Row(step)
		copy(row, next)
		eachRow(len(between), func(i int) { between[i] = b.Rows[i].dot(row) })
		eachRow(len(next), func(i int) { next[i] = a.Rows[i].dot(between) })
		along := tensor.Dot(next, row)
		diagonal[step], greatest = float64(along), max(greatest, along)
		tensor.AddScaled(next, row, -along)
		tensor.AddScaled(next, basis.Row(max(step-1, 0)), -float32(beside[step]))
		length = orthonormalize(next, basis.Slice(0, step+1))
	}
	return diagonal, beside[1:], nil
}

// orthonormalize makes v a unit vector at right angles to the rows of basis, and
// returns the length of the part of v that was so.
func orthonormalize(v []float32, basis tensor.Matrix) float32 {
	length := tensor.Unit(v)
	for range 2 {
		for i := range basis.Rows {
			tensor.AddScaled(v, basis.Row(i), -tensor.Dot(v, basis.Row(i)))
		}
		left := tensor.Unit(v)
		if length *= left; left > 0.5 { // too little cancelled for rounding to matter
			break
		}
	}
	return length
}

// combineRows returns the transpose of mix·basis.
func combineRows(mix, basis tensor.Matrix) tensor.Matrix {
	const block = 256
	result := tensor.New(basis.Cols, mix.Rows)
	parallel.Each((basis.Cols+block-1)/block, func(n int) {
		var packed tensor.Packed
		columns := basis.Columns(n*block, min((n+1)*block, basis.Cols))
		packed.Pack(columns)
		product := tensor.New(mix.Rows, columns.Cols)
		tensor.MulAdd(product, mix, &packed)
		for i := range product.Rows {
			for j, x := range product.Row(i) {
				result.Row(n*block + j)[i] = x
			}
		}
	})
	return result
}

// eachRow shares rows among the cores.
func eachRow(rows int, work func(row int)) {
	const run = 128
	parallel.Each((rows+run-1)/run, func(n int) {
		for row := n * run; row < min((n+1)*run, rows); row++ {
			work(row)
		}
	})
}
