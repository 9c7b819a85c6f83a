package autoencoder

import (
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/lexical"
)

// A batch is the texts of one step.
type batch struct {
	texts []lexical.Vector
	// parts has what dropout left of each text and then, for a contrast, a second such part of each.
	parts []lexical.Vector
}

// draw fills b with texts, and with a number of random parts of each, of unit length.
func (b *batch) draw(texts []lexical.Vector, each int, dropout float64, seed uint64) *batch {
	b.texts, b.parts = texts, slices.Grow(b.parts[:0], each*len(texts))[:each*len(texts)]
	inRuns(len(b.parts), 64, func(first, end int) {
		random, threshold := rand.NewPCG(seed, uint64(first)), uint64(dropout*(1<<32))
		for i := first; i < end; i++ {
			text, kept := texts[i%len(texts)], 0
			part := slices.Grow(b.parts[i][:0], len(text))[:len(text)]
			for _, e := range text {
				if part[kept] = e; random.Uint64()>>32 >= threshold {
					kept++
				}
			}
			b.parts[i] = part[:kept].Normalize()
		}
	})
	return b
}
