package autoencoder

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/tensor"
)

// jitter is the length of the noise in each word's first row. Without it, a word that
// no direction of the SVD covers would have no vector and no gradient.
const jitter = 0.001

// start returns the network before training.
func start(ctx context.Context, c *corpus, r recipe, rng *rand.Rand) (*network, error) {
	if r.Paper {
		return startAtRandom(c.Cols, r, rng), nil
	}
	return startFromSVD(ctx, c, r, rng)
}

// startAtRandom starts each layer as PyTorch does.
func startAtRandom(words int, r recipe, rng *rand.Rand) *network {
	random := func(rows, cols, inputs int) tensor.Matrix {
		return addNoise(tensor.New(rows, cols), 1/math.Sqrt(float64(inputs)), rng)
	}
	hidden := func() tensor.Matrix { return random(r.Width, r.Width, r.Width) }
	return newNetwork(r, random(words, r.Width, words), hidden, random(words, r.Width, r.Width), random(words, 1, r.Width))
}

// startFromSVD returns a network that encodes as LSI does, but with each direction
// weighted by its singular value, and that decodes to the words' frequencies.
func startFromSVD(ctx context.Context, c *corpus, r recipe, rng *rand.Rand) (*network, error) {
	first, values, err := lexical.SVD(ctx, c.Matrix, r.Width, lexical.Rough, rng.Uint64())
	if err != nil {
		return nil, err
	}
	rank := slices.Index(append(values, 0), 0)
	tensor.Scale(values, 1/values[rank/2])
	for word := range first.Rows {
		for i, value := range values {
			first.Row(word)[i] *= value
		}
	}
	addNoise(first, jitter*math.Sqrt(3/float64(r.Width)), rng)

	identity := func() tensor.Matrix {
		m := tensor.New(r.Width, r.Width)
		for i := range m.Rows {
			m.Row(i)[i] = 1
		}
		return m
	}
	bias := tensor.New(min(r.outputs, c.Cols), 1)
	for word, with := range c.Frequencies()[:bias.Rows] {
		bias.Data[word] = float32(math.Log((float64(with) + 0.5) / (float64(len(c.Rows)-with) + 0.5)))
	}
	// The more texts there are, the further they can be trusted to lead from the start.
	r.rate *= min(max(float32(len(c.Rows))/1000, 1), 4)
	// Rows a power of two apart would crowd each other out of the cache.
	last := tensor.New(bias.Rows, r.Width+tensor.Lanes).Columns(0, r.Width)
	return newNetwork(r, first, identity, last, bias), nil
}

// addNoise adds a uniform value within ±bound to each of m's, and returns m.
func addNoise(m tensor.Matrix, bound float64, rng *rand.Rand) tensor.Matrix {
	for i := range m.Data {
		m.Data[i] += float32(bound) * (2*rng.Float32() - 1)
	}
	return m
}
