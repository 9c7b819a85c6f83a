package svr

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/sottodb/sotto/internal/tensor"
)

// A sumOfSquares is Σ ±⟨row, (x, 1)⟩². Its first rows have the plus sign.
type sumOfSquares struct {
	rows     tensor.Matrix
	positive int
}

// squaresOf scales each row by the root of its weight's size. A last row of zeros keeps the matrix from being empty.
func squaresOf(weights []float64, cols int, row func(i int, dst []float32)) (s sumOfSquares) {
	s.rows = tensor.New(len(weights)+1, cols)
	last := len(weights)
	for i, weight := range weights {
		at := s.positive
		if weight > 0 {
			s.positive++
		} else {
			last--
			at = last
		}
		row(i, s.rows.Row(at))
		tensor.Scale(s.rows.Row(at), float32(math.Sqrt(math.Abs(weight))))
	}
	return s
}

// maxRank bounds the time spent looking for fewer rows.
const maxRank = 256

// compact returns the same function with a row for each dimension that the rows span, if that
// is far fewer. Thousands of support vectors of the projection scheme span 14 for each key.
func (s sumOfSquares) compact() sumOfSquares {
	basis, coordinates := spanOf(s.rows, min(s.rows.Rows/2, maxRank))
	rank := len(basis)
	if rank == 0 {
		return s
	}
	form := mat.NewSymDense(rank, nil)
	for i := range rank {
		for j := range i + 1 {
			a, b := coordinates[i], coordinates[j]
			form.SetSym(i, j, floats.Dot(a[:s.positive], b[:s.positive])-floats.Dot(a[s.positive:], b[s.positive:]))
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(form, true) {
		return s
	}
	var axes mat.Dense
	eigen.VectorsTo(&axes)
	return squaresOf(eigen.Values(nil), s.rows.Cols, func(i int, dst []float32) {
		for j, direction := range basis {
			tensor.AddScaled(dst, direction, float32(axes.At(j, i)))
		}
	})
}

// spanOf is Gram and Schmidt's process, taking the longest remainder next. It returns an orthonormal
// basis and, for each of its directions, every row's coordinate; or nothing if that takes too many.
func spanOf(rows tensor.Matrix, most int) (basis [][]float32, coordinates [][]float64) {
	const rounding = 1e-5 // of the longest row
	left, squares := tensor.Of(slices.Clone(rows.Data), rows.Rows, rows.Cols), make([]float64, rows.Rows)
	for i := range squares {
		squares[i] = float64(tensor.Dot(left.Row(i), left.Row(i)))
	}
	if !finite(squares...) {
		return nil, nil
	}
	for floor := rounding * rounding * floats.Max(squares); floats.Max(squares) > floor; {
		if len(basis) == most {
			return nil, nil
		}
		direction, along := slices.Clone(left.Row(floats.MaxIdx(squares))), make([]float64, rows.Rows)
		tensor.Unit(direction)
		for i := range along {
			row := left.Row(i)
			coordinate := tensor.Dot(row, direction)
			tensor.AddScaled(row, direction, -coordinate)
			along[i], squares[i] = float64(coordinate), float64(tensor.Dot(row, row))
		}
		basis, coordinates = append(basis, direction), append(coordinates, along)
	}
	return basis, coordinates
}
