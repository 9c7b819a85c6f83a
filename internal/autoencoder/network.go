package autoencoder

import (
	"sync"

	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/tensor"
)

// A network is an autoencoder in training.
type network struct {
	embedding        embedding
	encoder, decoder stack
	output           output
	reconstruction   float32   // the weight of the output's loss
	contrast         *contrast // or nil
	transposer       lexical.Transposer
}

// newNetwork starts from the given layers. hidden makes each of those between.
func newNetwork(r recipe, first tensor.Matrix, hidden func() tensor.Matrix, last, bias tensor.Matrix) *network {
	learned := func(m tensor.Matrix, rate float32) parameters {
		p := parameters{Matrix: m, rate: rate}
		if !r.Paper {
			p.squares = make([]float32, m.Rows)
		}
		return p
	}
	n := &network{
		embedding:      embedding{parameters: learned(first, r.rate)},
		output:         output{weights: learned(last, r.outputRate), bias: learned(bias, r.rate), loss: r.Loss},
		reconstruction: r.reconstruction,
	}
	for range r.Depth - 1 {
		n.encoder = append(n.encoder, &tanh{}, &linear{parameters: learned(hidden(), r.rate)})
		n.decoder = append(n.decoder, &linear{parameters: learned(hidden(), r.rate)}, &tanh{})
	}
	if !r.Paper {
		n.contrast = &contrast{}
	}
	return n
}

func (n *network) forward(b *batch) (codes, hidden tensor.Matrix) {
	codes = n.encoder.forward(n.embedding.forward(b.parts))
	return codes, n.decoder.forward(codes.Slice(0, len(b.texts)))
}

// measure returns the loss, summed over the batch.
func (n *network) measure(b *batch) float64 {
	codes, hidden := n.forward(b)
	loss := float64(n.reconstruction) * n.output.measure(hidden, b.texts)
	if n.contrast != nil {
		loss += n.contrast.measure(codes)
	}
	return loss
}

// learn takes one step down the batch's mean loss.
func (n *network) learn(b *batch) {
	codes, hidden := n.forward(b)
	mean := 1 / float32(len(b.texts))
	// The work that only one core can do goes on beside the output's.
	var byWord lexical.Matrix
	var both tensor.Matrix
	var beside sync.WaitGroup
	beside.Go(func() {
		if byWord = n.transposer.Transpose(lexical.Matrix{Rows: b.parts, Cols: n.embedding.Rows}); n.contrast != nil {
			both = n.contrast.differentiate(codes, mean)
		}
	})
	gradient := n.decoder.backward(n.output.learn(hidden, b.texts, n.reconstruction*mean))
	if beside.Wait(); n.contrast != nil {
		tensor.AddScaled(both.Data[:len(gradient.Data)], gradient.Data, 1)
		gradient = both
	}
	n.embedding.backward(byWord, n.encoder.backward(gradient))
}

// copyEncoder copies the layers that a model keeps, into the memory of an earlier copy if there is one.
func (n *network) copyEncoder(dst []tensor.Matrix) []tensor.Matrix {
	layers := []tensor.Matrix{n.embedding.Matrix}
	for _, l := range n.encoder {
		if l, ok := l.(*linear); ok {
			layers = append(layers, l.Matrix)
		}
	}
	if dst == nil {
		dst = make([]tensor.Matrix, len(layers))
	}
	for i, m := range layers {
		dst[i].Resize(m.Rows, m.Cols)
		copy(dst[i].Data, m.Data)
	}
	return dst
}
