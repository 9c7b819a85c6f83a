package svr

import (
	"sync"

	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

const (
	// bandRows is how many vectors one task takes.
	bandRows = 96
	// Fewer than fewRows would leave most of a matrix kernel's tile empty.
	fewRows = 3
	// Up to fewPairs are not worth packing the two halves of the roots for.
	fewPairs = 24
)

var bands = sync.Pool{New: func() any { return new(tensor.Matrix) }}

// eachBand shares the rows of m among the cores.
func eachBand(m tensor.Matrix, task func(first int, band tensor.Matrix)) {
	if count := (m.Rows + bandRows - 1) / bandRows; count > 0 {
		parallel.Each(count, func(i int) { task(i*bandRows, m.Slice(i*bandRows, min((i+1)*bandRows, m.Rows))) })
	}
}

// Predict returns the value at each of some whole vectors.
func (m *Model) Predict(vectors []float32) []float32 {
	in := rowsOf(vectors, m.terms.Dimension)
	values := make([]float32, in.Rows)
	eachBand(in, func(first int, band tensor.Matrix) {
		products := bands.Get().(*tensor.Matrix)
		defer bands.Put(products)
		if products.Resize(band.Rows, m.roots.Rows); band.Rows >= fewRows {
			m.packed.Mul(*products, tensor.Repeat(m.offsets, band.Rows), band)
		} else {
			for i := range band.Rows {
				for j, offset := range m.offsets {
					products.Row(i)[j] = offset + tensor.Dot(band.Row(i), m.roots.Row(j))
				}
			}
		}
		for i := range band.Rows {
			values[first+i] = m.signedSquares(products.Row(i)) + float32(m.terms.Bias)
		}
	})
	return values
}

func (m *Model) signedSquares(products []float32) float32 {
	added, taken := products[:m.positive], products[m.positive:]
	return tensor.Dot(added, added) - tensor.Dot(taken, taken)
}

// PredictJoined returns, row by row, the value at every head joined to every tail. Heads
// have the given dimension, and tails the rest. Since (h + t)² = h² + 2ht + t², a pair
// costs one multiplication for each root, however long the vectors are.
func (m *Model) PredictJoined(heads, tails []float32, headDimension int) []float32 {
	h, t := rowsOf(heads, headDimension), rowsOf(tails, m.terms.Dimension-headDimension)
	if h.Rows*t.Rows <= fewPairs {
		var joined []float32
		for pair := range h.Rows * t.Rows {
			joined = append(append(joined, h.Row(pair/t.Rows)...), t.Row(pair%t.Rows)...)
		}
		return m.Predict(joined)
	}
	h, t = m.productsOf(h, 0, m.offsets), m.productsOf(t, headDimension, make([]float32, len(m.offsets)))
	tailSquares, values := make([]float32, t.Rows), tensor.New(h.Rows, t.Rows)
	for j := range t.Rows {
		tailSquares[j] = m.signedSquares(t.Row(j))
	}
	var packed tensor.Packed
	packed.PackTransposed(t)
	eachBand(h, func(first int, band tensor.Matrix) {
		for i := range band.Rows {
			products, row := band.Row(i), values.Row(first+i)
			own := m.signedSquares(products) + float32(m.terms.Bias)
			for j, squares := range tailSquares {
				row[j] = own + squares
			}
			tensor.Scale(products[:m.positive], 2)
			tensor.Scale(products[m.positive:], -2)
		}
		tensor.MulAdd(values.Slice(first, first+band.Rows), band, &packed)
	})
	return values.Data
}

// productsOf multiplies parts of vectors, which begin at the given column, by those of the roots.
func (m *Model) productsOf(parts tensor.Matrix, column int, start []float32) tensor.Matrix {
	products := tensor.New(parts.Rows, m.roots.Rows)
	var packed tensor.Packed
	packed.PackTransposed(m.roots.Columns(column, column+parts.Cols))
	eachBand(parts, func(first int, band tensor.Matrix) {
		packed.Mul(products.Slice(first, first+band.Rows), tensor.Repeat(start, band.Rows), band)
	})
	return products
}
