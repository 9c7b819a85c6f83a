// Package reduce learns to map vectors to fewer dimensions, with near ones staying
// near: by PCA, or by a DeepMDS++ network that starts from it. docs/compression.md
// describes the method, the choice between the two and the stored form.
package reduce

import (
	"math"
	"sync"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

// A Model is a learned reduction. It is safe for concurrent use. Even one that was
// just trained is read from its stored form, so that loading it changes no vector.
type Model struct {
	header
	stored []byte
	centre []float32
	layers
}

// layers compute x·W + relu(x·A)·B. first is W beside A, and second is B.
type layers struct{ first, second tensor.Packed }

// forward leaves the outputs, which it returns, beside the hidden units in sums. That starts as zeros.
func (l *layers) forward(sums, inputs tensor.Matrix, to int) tensor.Matrix {
	tensor.MulAdd(sums, inputs, &l.first)
	outputs, hidden := sums.Columns(0, to), sums.Columns(to, sums.Cols)
	if hidden.Cols > 0 {
		rectify(hidden)
		tensor.MulAdd(outputs, hidden, &l.second)
	}
	return outputs
}

// From returns the dimension of the inputs.
func (m *Model) From() int { return int(m.Inputs) }

// To returns the dimension of the outputs.
func (m *Model) To() int { return int(m.Outputs) }

// Method returns how the model was learned.
func (m *Model) Method() Method { return methods[m.MethodCode] }

// Metric returns the metric under which both inputs and outputs are compared.
func (m *Model) Metric() metric.Metric { return metric.Metric(m.MetricCode) }

// applyRows is how many rows Apply takes through the layers at a time.
const applyRows = 48

type workspace struct{ directions, sums tensor.Matrix }

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Apply reduces whole rows, which stand one after another. A row's result depends on
// that row alone, and is finite if the row is. Under cosine it has length 1, or is zero.
func (m *Model) Apply(vectors []float32) []float32 {
	from, to := m.From(), m.To()
	if len(vectors)%from != 0 {
		panic("reduce: not whole rows")
	}
	in := tensor.Of(vectors, len(vectors)/from, from)
	out := tensor.New(in.Rows, to)
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for first := 0; first < in.Rows; first += applyRows {
		end := min(first+applyRows, in.Rows)
		m.apply(out.Slice(first, end), in.Slice(first, end), w)
	}
	return out.Data
}

// apply takes only each row's direction through the layers, where nothing can then
// overflow. They have no bias, so the length can be put back afterwards.
func (m *Model) apply(out, in tensor.Matrix, w *workspace) {
	var lengths [applyRows]float64
	w.directions.Resize(in.Rows, in.Cols)
	for i := range in.Rows {
		lengths[i] = direction(w.directions.Row(i), in.Row(i), m.centre)
	}
	results := m.forward(reset(&w.sums, in.Rows, out.Cols+int(m.Hidden)), w.directions, out.Cols)
	for i := range out.Rows {
		row := out.Row(i)
		if m.Metric() == metric.Cosine {
			direction(row, results.Row(i), m.centre[:len(row)]) // the centre is zero
			continue
		}
		for j, y := range results.Row(i) {
			row[j] = saturate(float64(y) * lengths[i])
		}
	}
}

// direction writes vector − centre at length 1, or zeros, and returns the length that it had.
func direction(dst, vector, centre []float32) (length float64) {
	dst, centre = dst[:len(vector)], centre[:len(vector)]
	var even, odd float64 // two sums, so that neither waits for the other
	for i, x := range vector {
		d := float64(x) - float64(centre[i])
		even, odd = odd, even+d*d
	}
	if length = math.Sqrt(even + odd); length == 0 {
		clear(dst)
		return 0
	}
	shrink := 1 / length
	for i, x := range vector {
		dst[i] = float32((float64(x) - float64(centre[i])) * shrink)
	}
	return length
}

func saturate(x float64) float32 { return float32(min(max(x, -math.MaxFloat32), math.MaxFloat32)) }

// rectify sets negative values to zero.
func rectify(m tensor.Matrix) {
	for i := range m.Rows {
		row := m.Row(i)
		for j, x := range row {
			bits := math.Float32bits(x) // a branch here would be guessed wrong half the time
			row[j] = math.Float32frombits(bits &^ uint32(int32(bits)>>31))
		}
	}
}
