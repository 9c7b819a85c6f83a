package reduce

import (
	"math"
	"math/rand/v2"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

// parameters are weights that follow their gradient by Adam.
type parameters struct {
	tensor.Matrix
	gradient      tensor.Matrix
	mean, squares []float32
}

func newParameters(rows, cols int) parameters {
	return parameters{tensor.New(rows, cols), tensor.New(rows, cols), make([]float32, rows*cols), make([]float32, rows*cols)}
}

// descend takes the step-th step, counting from 1.
func (p *parameters) descend(step int, rate float64) {
	const keepMean, keepSquares = 0.9, 0.999
	size := float32(rate * math.Sqrt(1-math.Pow(keepSquares, float64(step))) / (1 - math.Pow(keepMean, float64(step))))
	for i, g := range p.gradient.Data {
		g += 1e-15 // so that an idle weight's averages do not decay into slow, subnormal numbers
		p.mean[i] = keepMean*p.mean[i] + (1-keepMean)*g
		p.squares[i] = keepSquares*p.squares[i] + (1-keepSquares)*g*g
		p.Data[i] -= size * p.mean[i] / (float32(math.Sqrt(float64(p.squares[i]))) + 1e-9)
	}
}

// A network is [layers] in training.
type network struct {
	metric        metric.Metric
	first, second parameters

	layers                  layers
	packed                  tensor.Packed
	sums, bySums, transpose tensor.Matrix
	lengths                 []float32
}

// newNetwork starts as the projection on axes, since the hidden units add nothing yet.
func newNetwork(m metric.Metric, axes tensor.Matrix, hidden int, rng *rand.Rand) *network {
	n := &network{metric: m, first: newParameters(axes.Rows, axes.Cols+hidden), second: newParameters(hidden, axes.Cols)}
	for i := range axes.Rows {
		row := n.first.Row(i)
		for j := copy(row, axes.Row(i)); j < len(row); j++ {
			row[j] = float32(rng.NormFloat64() / 8)
		}
	}
	return n
}

// forward returns the outputs, which are valid until it is called again.
func (n *network) forward(inputs tensor.Matrix) tensor.Matrix {
	n.layers.first.Pack(n.first.Matrix)
	n.layers.second.Pack(n.second.Matrix)
	outputs := n.layers.forward(reset(&n.sums, inputs.Rows, n.first.Cols), inputs, n.second.Cols)
	if n.lengths = n.lengths[:0]; n.metric == metric.Cosine {
		for i := range outputs.Rows {
			n.lengths = append(n.lengths, tensor.Unit(outputs.Row(i)))
		}
	}
	return outputs
}

// backward sets the parameters' gradients for the last inputs, and returns the loss.
func (n *network) backward(inputs tensor.Matrix, l *loss) float64 {
	to, all := n.second.Cols, n.first.Cols
	bySums := reset(&n.bySums, inputs.Rows, all)
	outputs, byOutputs := n.sums.Columns(0, to), bySums.Columns(0, to)
	value := l.measure(byOutputs, outputs)
	for i, length := range n.lengths {
		tensor.AddScaled(byOutputs.Row(i), outputs.Row(i), -tensor.Dot(byOutputs.Row(i), outputs.Row(i)))
		tensor.Scale(byOutputs.Row(i), 1/max(length, 1e-3))
	}
	if hidden, byHidden := n.sums.Columns(to, all), bySums.Columns(to, all); hidden.Cols > 0 {
		n.setGradient(&n.second, hidden, byOutputs)
		n.packed.PackTransposed(n.second.Matrix)
		tensor.MulAdd(byHidden, byOutputs, &n.packed)
		for i := range hidden.Rows {
			row := byHidden.Row(i)
			for j, h := range hidden.Row(i) {
				row[j] *= float32(min(math.Float32bits(h), 1))
			}
		}
	}
	n.setGradient(&n.first, inputs, bySums)
	return value
}

func (n *network) setGradient(p *parameters, inputs, byOutputs tensor.Matrix) {
	clear(p.gradient.Data)
	n.packed.Pack(byOutputs)
	tensor.MulAdd(p.gradient, transpose(&n.transpose, inputs), &n.packed)
}
