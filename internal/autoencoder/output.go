package autoencoder

import (
	"math"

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
	weights, bias   parameters // a row for each word
	loss            Loss
	hidden, hiddenT tensor.Packed
	ones            []float32
	shares          [shares]share
}

// A share is what one core needs for its chunks.
type share struct {
	errors, errorsT, byWeights, byHidden tensor.Matrix
	weights                              tensor.Packed
	loss                                 float64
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
	o.hidden.Pack(hidden)
	o.eachChunk(hidden, texts, func(s *share, first int) {
		o.loss.differentiate(s.errors.Data, scale)
		s.weights.Pack(o.weights.Slice(first, first+s.errors.Rows))
		tensor.MulAdd(s.byHidden, transpose(&s.errorsT, s.errors), &s.weights)
		product(&s.byWeights, s.errors, &o.hidden, hidden.Cols)
		byBias := s.errorsT.Data[:s.errors.Rows]
		for i := range s.errors.Rows {
			o.weights.descend(first+i, s.byWeights.Row(i))
			byBias[i] = tensor.Dot(s.errors.Row(i), o.ones[:len(texts)])
			o.bias.descend(first+i, byBias[i:i+1])
		}
	})
	sum := o.shares[0].byHidden
	for i := 1; i < shares; i++ {
		tensor.AddScaled(sum.Data, o.shares[i].byHidden.Data, 1)
	}
	return sum
}

// eachChunk calls use when s.errors has a row for each word from first on, and a
// column for each text: the chance that the text has the word, less 1 if it does.
func (o *output) eachChunk(hidden tensor.Matrix, texts []lexical.Vector, use func(s *share, first int)) {
	o.hiddenT.PackTransposed(hidden)
	for len(o.ones) < len(texts) {
		o.ones = append(o.ones, 1)
	}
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
			for i := range weights.Rows {
				tensor.AddScaled(s.errors.Row(i), o.ones[:len(texts)], o.bias.Data[first+i])
			}
			tensor.Sigmoid(s.errors.Data)
			for i, text := range rest {
				for ; len(text) > 0 && int(text[0].Index) < first+weights.Rows; text = text[1:] {
					s.errors.Row(int(text[0].Index) - first)[i]--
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

// differentiate turns errors into the gradient of scale times their loss, by the logits.
func (l Loss) differentiate(errors []float32, scale float32) {
	if l == BCE {
		tensor.Scale(errors, scale)
		return
	}
	for i, e := range errors {
		size := math.Float32frombits(math.Float32bits(e) &^ (1 << 31))
		errors[i] = 2 * scale * e * size * (1 - size)
	}
}
