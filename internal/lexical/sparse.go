package lexical

import (
	"math"
	"slices"
	"sort"

	"github.com/sottodb/sotto/internal/tensor"
)

// An Entry is a value that is not zero, and its place in a vector.
type Entry = tensor.Entry

// A Vector is sparse. Its entries are in the order of their indexes.
type Vector []Entry

// Normalize scales v to unit length, in place, and returns it.
func (v Vector) Normalize() Vector {
	var squares float64
	for _, e := range v {
		squares += float64(e.Value) * float64(e.Value)
	}
	if squares > 0 {
		scale := float32(1 / math.Sqrt(squares))
		for i := range v {
			v[i].Value *= scale
		}
	}
	return v
}

// Before returns the entries whose index is below end.
func (v Vector) Before(end int) Vector {
	return v[:sort.Search(len(v), func(i int) bool { return int(v[i].Index) >= end })]
}

func (v Vector) dot(dense []float32) (sum float32) {
	for _, e := range v {
		sum += e.Value * dense[e.Index]
	}
	return sum
}

func (v Vector) addScaledTo(dense []float32, scale float32) {
	for _, e := range v {
		dense[e.Index] += scale * e.Value
	}
}

// A Matrix is sparse. It usually has a row for each text and a column for each word.
type Matrix struct {
	Rows []Vector
	Cols int
}

// Frequencies returns the number of entries in each column.
func (m Matrix) Frequencies() []int {
	frequencies := make([]int, m.Cols)
	for _, row := range m.Rows {
		for _, e := range row {
			frequencies[e.Index]++
		}
	}
	return frequencies
}

// Transpose returns a new matrix whose rows are m's columns.
func (m Matrix) Transpose() Matrix { return new(Transposer).Transpose(m) }

// A Transposer transposes one matrix after another in the same memory.
type Transposer struct {
	rows    []Vector
	entries Vector
	ends    []int
}

// Transpose returns a matrix that is valid until the next call.
func (t *Transposer) Transpose(m Matrix) Matrix {
	t.ends = append(t.ends[:0], make([]int, m.Cols+1)...)
	for _, row := range m.Rows {
		for _, e := range row {
			t.ends[e.Index+1]++
		}
	}
	for column := range m.Cols {
		t.ends[column+1] += t.ends[column]
	}
	t.rows, t.entries = slices.Grow(t.rows[:0], m.Cols), slices.Grow(t.entries[:0], t.ends[m.Cols])[:t.ends[m.Cols]]
	for column := range m.Cols {
		t.rows = append(t.rows, t.entries[t.ends[column]:t.ends[column+1]])
	}
	for i, row := range m.Rows {
		for _, e := range row {
			t.entries[t.ends[e.Index]] = Entry{Index: int32(i), Value: e.Value}
			t.ends[e.Index]++
		}
	}
	return Matrix{t.rows, len(m.Rows)}
}

// combine returns the sum of m's rows, weighted by v.
func (m Matrix) combine(v Vector) []float32 {
	sum := make([]float32, m.Cols)
	for _, e := range v {
		m.Rows[e.Index].addScaledTo(sum, e.Value)
	}
	return sum
}
