package autoencoder

import (
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

const (
	// chunkWords keeps a chunk's weights, outputs and gradients in the cache.
	chunkWords = 96
	// shares is fixed, so that sums do not depend on the number of cores.
	shares = 8
)

// An output is the last layer with its loss, and nearly all the work of training. It
// gives the chance that a text has each word. It takes the words a chunk at a time,
// from the forward product to the update, so each weight comes from memory once.
type output struct {
	weights, bias         parameters // a row for each word
	loss                  Loss
	hidden, hiddenT, ones tensor.Packed
	scaled                tensor.Matrix
	shares                [shares]share
}

// A share is what one core needs for its chunks.
type share struct {
	errors, byWeights, byHidden tensor.Matrix
	loss                        float64
}

// measure returns the loss, summed over the words and texts.
func (o *output) measure(hidden tensor.Matrix, texts []lexical.Vector) (loss float64) {
	o.eachChunk(hidden, texts, func(s *share, _ int) { s.loss += o.loss.of(s.errors.Data) })
	for i := range o.shares {
		loss += o.shares[i].loss
	}
	return loss
}

// learn descends scale times that loss, and returns its gradient by hidden.
func (o *output) learn(hidden tensor.Matrix, texts []lexical.Vector, scale float32) tensor.Matrix {
	// Plain descent needs no gradient of its own: the product goes straight into the weights.
	plain, factor := o.weights.squares == nil, scale
	if plain {
		factor *= -o.weights.rate
	}
	reset(&o.scaled, hidden.Rows, hidden.Cols)
	tensor.AddScaled(o.scaled.Data, hidden.Data[:len(o.scaled.Data)], factor)
	o.hidden.Pack(o.scaled)
	ones := slices.Repeat([]float32{1}, len(texts))

	o.eachChunk(hidden, texts, func(s *share, first int) {
		weights := o.weights.Slice(first, first+s.errors.Rows)
		o.loss.differentiate(s.errors.Data)
		tensor.MulAddTransposed(s.byHidden, s.errors, weights)
		if plain {
			tensor.MulAdd(weights, s.errors, &o.hidden)
		} else {
			o.weights.descendAll(first, product(&s.byWeights, s.errors, &o.hidden, hidden.Cols))
		}
		for i := range weights.Rows {
			gradient := scale * tensor.Dot(s.errors.Data[i*len(ones):][:len(ones)], ones)
			o.bias.Data[first+i] -= o.bias.step(first+i, gradient*gradient) * gradient
		}
	})
	reset(&o.scaled, hidden.Rows, hidden.Cols)
	for i := range o.shares {
		tensor.AddScaled(o.scaled.Data, o.shares[i].byHidden.Data, scale)
	}
	return o.scaled
}

// eachChunk calls use when s.errors has a row for each word from first on, and a
// column for each text: the chance that the text has the word, less 1 if it does.
func (o *output) eachChunk(hidden tensor.Matrix, texts []lexical.Vector, use func(s *share, first int)) {
	o.hiddenT.PackTransposed(hidden)
	o.ones.Pack(tensor.Of(slices.Repeat([]float32{1}, len(texts)), 1, len(texts)))
	words := o.weights.Rows
	chunks := (words + chunkWords - 1) / chunkWords
	parallel.Each(shares, func(n int) {
		s := &o.shares[n]
		s.loss = 0
		reset(&s.byHidden, hidden.Rows, hidden.Cols)
		first, end := n*chunks/shares*chunkWords, min((n+1)*chunks/shares*chunkWords, words)
		rest := make([]lexical.Vector, len(texts))
		for i, text := range texts {
			rest[i] = text[len(text.Before(first)):]
		}
		for ; first < end; first += chunkWords {
			weights := o.weights.Slice(first, min(first+chunkWords, end))
			product(&s.errors, weights, &o.hiddenT, len(texts))
			tensor.MulAdd(s.errors, o.bias.Slice(first, first+weights.Rows), &o.ones)
			tensor.Sigmoid(s.errors.Data)
			for i, text := range rest {
				for ; len(text) > 0 && int(text[0].Index) < first+weights.Rows; text = text[1:] {
					s.errors.Data[(int(text[0].Index)-first)*len(texts)+i]--
				}
				rest[i] = text
			}
			use(s, first)
		}
	})
}

// of returns the sum of the losses of some errors.
func (l Loss) of(errors []float32) (sum float64) {
	if l == MSE {
		return float64(tensor.Dot(errors, errors))
	}
	likelihood := 1.0 // one logarithm serves many errors
	for _, e := range errors {
		if likelihood *= 1 + 1e-12 - math.Abs(float64(e)); likelihood < 1e-200 {
			sum, likelihood = sum-math.Log(likelihood), 1
		}
	}
	return sum - math.Log(likelihood)
}

// differentiate turns errors into the gradient of their loss, by the logits.
func (l Loss) differentiate(errors []float32) {
	if l == BCE {
		return
	}
	for i, e := range errors {
		size := math.Float32frombits(math.Float32bits(e) &^ (1 << 31))
		errors[i] = 2 * e * size * (1 - size)
	}
}
