package autoencoder

import (
	"math"

	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

// parameters are weights, and the way that they follow their gradient.
type parameters struct {
	tensor.Matrix
	rate float32
	// squares is nil for plain descent. For Adagrad it has one sum for each row, which
	// needs no memory to speak of and lets a rare word learn as fast as a common one.
	squares []float32
}

// step returns how far a row follows a gradient, given the square of its length.
func (p *parameters) step(row int, square float32) float32 {
	if p.squares == nil {
		return p.rate
	}
	p.squares[row] += square
	return p.rate / float32(math.Sqrt(float64(p.squares[row]+1e-12)))
}

func (p *parameters) descend(row int, gradient []float32) {
	tensor.AddScaled(p.Row(row), gradient, -p.step(row, tensor.Dot(gradient, gradient)))
}

// descendAll takes the gradients of the rows from first on.
func (p *parameters) descendAll(first int, gradients tensor.Matrix) {
	for i := range gradients.Rows {
		p.descend(first+i, gradients.Row(i))
	}
}

// An embedding is the first layer. Its input is sparse, and it has a row for each word.
type embedding struct {
	parameters
	output tensor.Matrix
}

func (e *embedding) forward(texts []lexical.Vector) tensor.Matrix {
	reset(&e.output, len(texts), e.Cols)
	inRuns(len(texts), 16, func(first, end int) {
		for i := first; i < end; i++ {
			tensor.MulAddSparse(e.output.Row(i), texts[i], e.Matrix)
		}
	})
	return e.output
}

// backward takes the transpose of the input, and touches only the rows of the words in it.
func (e *embedding) backward(byWord lexical.Matrix, gradient tensor.Matrix) {
	squares := make([]float32, gradient.Rows)
	for i := range squares {
		squares[i] = tensor.Dot(gradient.Row(i), gradient.Row(i))
	}
	inRuns(e.Rows, 256, func(first, end int) {
		sum := make([]float32, e.Cols)
		for word := first; word < end; word++ {
			switch uses := byWord.Rows[word]; len(uses) {
			case 0:
			case 1: // the usual case, which needs no sum
				x, row := uses[0].Value, gradient.Row(int(uses[0].Index))
				tensor.AddScaled(e.Row(word), row, -x*e.step(word, x*x*squares[uses[0].Index]))
			default:
				clear(sum)
				tensor.MulAddSparse(sum, uses, gradient)
				e.descend(word, sum)
			}
		}
	})
}

// A layer works on a row for each text. Its results are valid until it is used again.
type layer interface {
	forward(input tensor.Matrix) tensor.Matrix
	// backward takes the gradient by the last output, which it may overwrite. It
	// updates the layer, and returns the gradient by the input.
	backward(gradient tensor.Matrix) tensor.Matrix
}

// A stack is layers in turn.
type stack []layer

func (s stack) forward(x tensor.Matrix) tensor.Matrix {
	for _, l := range s {
		x = l.forward(x)
	}
	return x
}

func (s stack) backward(gradient tensor.Matrix) tensor.Matrix {
	for i := range s {
		gradient = s[len(s)-1-i].backward(gradient)
	}
	return gradient
}

// A linear layer has a row for each input.
type linear struct {
	parameters
	input, output, byInput, byWeights tensor.Matrix
	packed                            tensor.Packed
}

func (l *linear) forward(input tensor.Matrix) tensor.Matrix {
	l.input = input
	l.packed.Pack(l.Matrix)
	return product(&l.output, input, &l.packed, l.Cols)
}

func (l *linear) backward(gradient tensor.Matrix) tensor.Matrix {
	l.packed.PackTransposed(l.Matrix)
	product(&l.byInput, gradient, &l.packed, l.Rows)
	reset(&l.byWeights, l.Rows, l.Cols)
	tensor.MulAddTransposed(l.byWeights, l.input, gradient)
	l.descendAll(0, l.byWeights)
	return l.byInput
}

// tanh is all but linear near zero, so a deep network can start as a shallow one.
type tanh struct{ output tensor.Matrix }

func (t *tanh) forward(input tensor.Matrix) tensor.Matrix {
	reset(&t.output, input.Rows, input.Cols)
	for i := range input.Rows {
		tensor.AddScaled(t.output.Row(i), input.Row(i), 2)
	}
	tensor.Sigmoid(t.output.Data)
	for i, y := range t.output.Data {
		t.output.Data[i] = 2*y - 1
	}
	return t.output
}

func (t *tanh) backward(gradient tensor.Matrix) tensor.Matrix {
	for i, y := range t.output.Data {
		gradient.Data[i] *= 1 - y*y
	}
	return gradient
}

// reset makes m zeros of a shape, in its own memory.
func reset(m *tensor.Matrix, rows, cols int) {
	m.Resize(rows, cols)
	clear(m.Data)
}

// product sets dst to a·b, which has cols columns, and returns it.
func product(dst *tensor.Matrix, a tensor.Matrix, b *tensor.Packed, cols int) tensor.Matrix {
	reset(dst, a.Rows, cols)
	tensor.MulAdd(*dst, a, b)
	return *dst
}

// inRuns shares the numbers below n among the cores, a run at a time.
func inRuns(n, run int, work func(first, end int)) {
	parallel.Each((n+run-1)/run, func(i int) { work(i*run, min((i+1)*run, n)) })
}
