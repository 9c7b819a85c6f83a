package reduce

import (
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

// product returns a·b, worked out on all cores.
func product(a, b tensor.Matrix) tensor.Matrix {
	const run = 96
	var packed tensor.Packed
	packed.Pack(b)
	result := tensor.New(a.Rows, b.Cols)
	parallel.Each((a.Rows+run-1)/run, func(i int) {
		first, end := i*run, min((i+1)*run, a.Rows)
		tensor.MulAdd(result.Slice(first, end), a.Slice(first, end), &packed)
	})
	return result
}

// innerProducts returns aᵀ·b, worked out on all cores. a should be the narrower.
func innerProducts(a, b tensor.Matrix) tensor.Matrix {
	const run, depth = 128, 1536
	left, result := transposed(a), tensor.New(a.Cols, b.Cols)
	parallel.Each((b.Cols+run-1)/run, func(i int) {
		var packed tensor.Packed
		first, end := i*run, min((i+1)*run, b.Cols)
		for top := 0; top < b.Rows; top += depth {
			bottom := min(top+depth, b.Rows)
			packed.Pack(b.Slice(top, bottom).Columns(first, end))
			tensor.MulAdd(result.Columns(first, end), left.Columns(top, bottom), &packed)
		}
	})
	return result
}

func transposed(m tensor.Matrix) tensor.Matrix { return transpose(new(tensor.Matrix), m) }

// transpose sets result to the transpose of m, and returns it.
func transpose(result *tensor.Matrix, m tensor.Matrix) tensor.Matrix {
	const run = 16
	result.Resize(m.Cols, m.Rows)
	for first := 0; first < m.Rows; first += run {
		for j := range m.Cols {
			line := result.Row(j)[first:min(first+run, m.Rows)]
			for i := range line {
				line[i] = m.Data[(first+i)*m.Stride+j]
			}
		}
	}
	return *result
}

// gather returns some of m's rows.
func gather(m tensor.Matrix, rows []int) tensor.Matrix {
	result := tensor.New(len(rows), m.Cols)
	for i, row := range rows {
		copy(result.Row(i), m.Row(row))
	}
	return result
}

// reset makes m zeros of a shape, in its own memory.
func reset(m *tensor.Matrix, rows, cols int) tensor.Matrix {
	m.Resize(rows, cols)
	clear(m.Data)
	return *m
}
