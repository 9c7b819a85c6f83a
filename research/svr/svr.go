// Package svr is ε-support vector regression with the polynomial kernel of degree 2,
//
//	k(a, b) = (⟨a, b⟩ + offset)²,
//
// which scikit-learn spells SVR(kernel="poly", degree=2, gamma=1, coef0=offset).
// Vectors stand one after another in a flat slice. The kernel is computed in float32.
package svr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sottodb/sotto/internal/tensor"
)

// Terms define the function Bias + Σ Weights[i]·k(x, support vector i).
type Terms struct {
	Dimension    int
	Offset, Bias float64
	Weights      []float64
	Vectors      []float32
}

// A Model is a regression that is ready to predict. It is safe for concurrent use.
//
// It holds the function as a signed sum of squares, so that a prediction is a matrix
// product and two inner products.
type Model struct {
	terms Terms
	// A square is that of ⟨x, root⟩ + offset. The first few are added, and the rest taken away.
	roots    tensor.Matrix
	offsets  []float32
	positive int
	packed   tensor.Packed
}

// New makes a model of some terms, which must not change afterwards.
func New(t Terms) (*Model, error) {
	switch {
	case t.Dimension < 1 || len(t.Vectors) != len(t.Weights)*t.Dimension:
		return nil, fmt.Errorf("%d values are not %d support vectors of %d dimensions", len(t.Vectors), len(t.Weights), t.Dimension)
	case !finite(t.Offset, t.Bias) || !finite(t.Weights...) || !finite(t.Vectors...):
		return nil, errors.New("a number in the regression is not finite")
	}
	s := squaresOf(t.Weights, t.Dimension+1, func(i int, dst []float32) {
		dst[copy(dst, t.Vectors[i*t.Dimension:][:t.Dimension])] = float32(t.Offset)
	}).compact()
	m := &Model{terms: t, roots: s.rows.Columns(0, t.Dimension), positive: s.positive}
	for i := range s.rows.Rows {
		m.offsets = append(m.offsets, s.rows.Row(i)[t.Dimension])
	}
	m.packed.PackTransposed(m.roots)
	return m, nil
}

// Terms returns what defines the model, for reading only.
func (m *Model) Terms() Terms { return m.terms }

func finite[T float32 | float64](values ...T) bool {
	return !slices.ContainsFunc(values, func(x T) bool { return x*0 != 0 })
}

func rowsOf(values []float32, dimension int) tensor.Matrix {
	if dimension < 1 || len(values)%dimension != 0 {
		panic("svr: not whole vectors")
	}
	return tensor.Of(values, len(values)/dimension, dimension)
}
