package transformer

import (
	"math"
	"sync"

	"github.com/sottodb/sotto/internal/tensor"
)

// A linear is an affine map, with its weights in one of two precisions.
type linear struct {
	weights interface {
		Mul(dst, start, x tensor.Matrix)
	}
	bias []float32
}

func (l *linear) apply(dst *tensor.Matrix, x tensor.Matrix) {
	dst.Resize(x.Rows, len(l.bias))
	l.weights.Mul(*dst, tensor.Repeat(l.bias, x.Rows), x)
}

func (l *linear) addTo(dst, x tensor.Matrix) {
	for i := range dst.Rows {
		tensor.AddScaled(dst.Row(i), l.bias, 1)
	}
	l.weights.Mul(dst, dst, x)
}

type norm struct {
	gain, bias []float32
	epsilon    float32
}

func (n norm) apply(dst, x tensor.Matrix) {
	for i := range x.Rows {
		tensor.Normalise(dst.Row(i), x.Row(i), n.gain, n.bias, n.epsilon)
	}
}

type layer struct {
	// project makes queries, keys and values, side by side.
	project, merge, widen, narrow linear
	attentionNorm, feedNorm       norm
}

// A stack is the layers of an encoder. DINOv2 normalises what enters each half
// of a layer, and BERT what leaves it.
type stack struct {
	Config
	layers []layer
}

// A pass is the memory of one call.
type pass struct {
	// x has a row for each token, one sequence after another.
	x                           tensor.Matrix
	normal, wide, mixed, scores tensor.Matrix
	keys, values                tensor.Packed
}

var passes = sync.Pool{New: func() any { return new(pass) }}

// run transforms p.x. With firstOnly there is one sequence, of which only the
// first row is wanted, and the last layer skips the others.
func (s *stack) run(p *pass, lengths []int, firstOnly bool) {
	before, after := func(norm) tensor.Matrix { return p.x }, func(n norm) { n.apply(p.x, p.x) }
	if s.SeesImages() {
		before, after = p.normalised, func(norm) {}
	}
	for i := range s.layers {
		l := &s.layers[i]
		l.project.apply(&p.wide, before(l.attentionNorm))
		if firstOnly && i == len(s.layers)-1 {
			p.x = p.x.Slice(0, 1)
		}
		p.mixed.Resize(p.x.Rows, s.Width)
		first := 0
		for _, length := range lengths {
			p.attend(p.mixed.Slice(first, min(first+length, p.x.Rows)), p.wide.Slice(first, first+length), s.Heads)
			first += length
		}
		l.merge.addTo(p.x, p.mixed)
		after(l.attentionNorm)

		l.widen.apply(&p.wide, before(l.feedNorm))
		tensor.GELU(p.wide.Data)
		l.narrow.addTo(p.x, p.wide)
		after(l.feedNorm)
	}
}

func (p *pass) normalised(n norm) tensor.Matrix {
	p.normal.Resize(p.x.Rows, p.x.Cols)
	n.apply(p.normal, p.x)
	return p.normal
}

// queriesAtOnce keeps their scores in the first cache.
const queriesAtOnce = 12

// attend sets each row of dst to the values that its query picks from one sequence.
func (p *pass) attend(dst, projected tensor.Matrix, heads int) {
	size, length := dst.Cols/heads, projected.Rows
	scale := float32(1 / math.Sqrt(float64(size)))
	// Scores that pad a row start at −∞, and so get no weight.
	blank, zeros := make([]float32, tensor.Padded(length)), make([]float32, size)
	for i := length; i < len(blank); i++ {
		blank[i] = float32(math.Inf(-1))
	}
	for col := 0; col < dst.Cols; col += size {
		part := func(n int) tensor.Matrix { return projected.Columns(n*dst.Cols+col, n*dst.Cols+col+size) }
		p.keys.PackTransposed(part(1))
		p.values.Pack(part(2))
		for first := 0; first < dst.Rows; first += queriesAtOnce {
			end := min(first+queriesAtOnce, dst.Rows)
			p.scores.Resize(end-first, len(blank))
			p.keys.Mul(p.scores, tensor.Repeat(blank, end-first), part(0).Slice(first, end))
			for i := range p.scores.Rows {
				tensor.Softmax(p.scores.Row(i), scale)
			}
			p.values.Mul(dst.Slice(first, end).Columns(col, col+size), tensor.Repeat(zeros, end-first), p.scores.Columns(0, length))
		}
	}
}
