package autoencoder

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/tensor"
)

var (
	// emphasis is the power of its singular value that weighs each direction.
	emphasis = 0.5
	// jitter is the length of the noise in each word's row. Without it, a word that
	// no direction covers would have no vector and no gradient.
	jitter         = 0.001
	Eps    float32 = 1e-12
)

// start returns the network before training. The paper's is random. The default one
// encodes as LSI does, and decodes to each word's frequency.
func start(ctx context.Context, c *corpus, r recipe, rng *rand.Rand) (*network, error) {
	outputs := min(r.outputs, c.Cols)
	if r.Paper {
		random := func(rows, cols, inputs int) tensor.Matrix { // as PyTorch starts a linear layer
			return addNoise(tensor.New(rows, cols), 1/math.Sqrt(float64(inputs)), rng)
		}
		hidden := func() tensor.Matrix { return random(r.Width, r.Width, r.Width) }
		return newNetwork(r, random(c.Cols, r.Width, c.Cols), hidden, random(outputs, r.Width, r.Width), random(outputs, 1, r.Width)), nil
	}

	first, values, err := lexical.SVD(ctx, c.Matrix, r.Width, lexical.Rough, rng.Uint64())
	if err != nil {
		return nil, err
	}
	rank := 0
	for ; rank < len(values) && values[rank] > 0; rank++ {
		values[rank] = float32(math.Pow(float64(values[rank]), emphasis))
	}
	tensor.Scale(values, 1/values[rank/2])
	for word := range first.Rows {
		for i, value := range values {
			first.Row(word)[i] *= value
		}
	}
	addNoise(first, jitter*math.Sqrt(3/float64(r.Width)), rng)
	bias := tensor.New(outputs, 1)
	for word, with := range c.Frequencies()[:outputs] {
		bias.Data[word] = float32(math.Log((float64(with) + 0.5) / (float64(len(c.Rows)-with) + 0.5)))
	}
	identity := func() tensor.Matrix {
		m := tensor.New(r.Width, r.Width)
		for i := range m.Rows {
			m.Row(i)[i] = 1
		}
		return m
	}
	return newNetwork(r, first, identity, tensor.New(outputs, r.Width), bias), nil
}

// addNoise adds a uniform value within ±bound to each of m's, and returns m.
func addNoise(m tensor.Matrix, bound float64, rng *rand.Rand) tensor.Matrix {
	for i := range m.Data {
		m.Data[i] += float32(bound) * (2*rng.Float32() - 1)
	}
	return m
}
