// Package autoencoder trains encoders of text on the user's own corpus: a denoising
// autoencoder, and latent semantic indexing, which is its linear case.
// docs/autoencoder.md describes the network, the recipes and the stored form.
package autoencoder

import (
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/tensor"
)

// A Model turns text into vectors. It is safe for concurrent use. Even one that was
// just trained is read from its stored form, so that loading it changes no vector.
type Model struct {
	stored     []byte
	split      func(text string) []string
	vocabulary lexical.Vocabulary
	weights    lexical.Weights
	// Each layer has a row for each of its inputs. The first one's inputs are the words.
	layers []fixedMatrix
}

// Dimension returns the length of the vectors.
func (m *Model) Dimension() int { return m.layers[0].cols }

// Encode returns a text's vector, which has unit length, or is zero if the model
// knows none of its words.
func (m *Model) Encode(text string) []float32 {
	vector := make([]float32, m.Dimension())
	for _, e := range m.weights.Apply(m.vocabulary.Count(m.split(text))) {
		m.layers[0].addRow(vector, int(e.Index), e.Value)
	}
	for _, layer := range m.layers[1:] {
		next := make([]float32, len(vector))
		for i, x := range vector {
			layer.addRow(next, i, float32(math.Tanh(float64(x))))
		}
		vector = next
	}
	tensor.Unit(vector)
	return vector
}

// Knows returns the share of a text's words that are in the vocabulary, or 0 if it has none.
func (m *Model) Knows(text string) float64 {
	words, known := m.split(text), 0
	for _, word := range words {
		if _, ok := m.vocabulary[word]; ok {
			known++
		}
	}
	return float64(known) / float64(max(len(words), 1))
}

// splitter returns what cuts a text into the words that a model can hold.
func splitter(stem bool) func(string) []string {
	split := lexical.Words
	if stem {
		split = new(lexical.Stemmer).Stems
	}
	return func(text string) []string {
		return slices.DeleteFunc(split(text), func(word string) bool { return len(word) > maxWordBytes })
	}
}
