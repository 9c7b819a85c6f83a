package autoencoder

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/lexical"
)

// With the size of the sample, these bound the time and memory of training.
const (
	maxTextBytes   = 256 << 10
	maxSampleBytes = 32 << 20
)

// ErrNoWords is the cause when there is nothing to learn from.
var ErrNoWords = errors.New("the texts have no words to train an encoder on")

// A corpus is a sample of texts as TF-IDF vectors, in random order. None is empty.
type corpus struct {
	vocabulary lexical.Vocabulary
	weights    lexical.Weights
	lexical.Matrix
}

func newCorpus(ctx context.Context, texts []string, r recipe, rng *rand.Rand) (*corpus, error) {
	var sample []string
	size := 0
	for _, i := range rng.Perm(len(texts)) {
		if len(sample) == r.Sample || size >= maxSampleBytes {
			break
		}
		if text := texts[i][:min(len(texts[i]), maxTextBytes)]; text != "" {
			sample, size = append(sample, text), size+len(text)
		}
	}
	vocabulary, counts, err := lexical.CountAll(ctx, sample, splitter(r.stem), r.Vocabulary)
	if err != nil {
		return nil, err
	}
	if len(vocabulary) == 0 {
		return nil, ErrNoWords
	}
	counts.Rows = slices.DeleteFunc(counts.Rows, func(row lexical.Vector) bool { return len(row) == 0 })
	weights := r.weights(counts)
	return &corpus{vocabulary, weights, weights.ApplyAll(counts)}, nil
}
