package autoencoder

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

var (
	neighbourCount = 5
	// neighbourWeight times its cosine is how much of a neighbour goes into a partner.
	neighbourWeight float32 = 2
)

// A batcher hides words of texts at random. A text's partner is the words that were
// hidden, together with those of a similar text: that is how the network learns
// which different words mean the same.
type batcher struct {
	texts   []lexical.Vector
	dropout float32
	// neighbours has the cosines of each text with those nearest to it. It is nil if
	// texts need no partners.
	neighbours []lexical.Vector
	batch
}

// draw returns a batch of the chosen texts, which is valid until the next.
func (b *batcher) draw(chosen []int, seed uint64) batch {
	n, inputs := len(chosen), len(chosen)
	if b.neighbours != nil {
		inputs *= 2
	}
	b.batch.texts, b.inputs = slices.Grow(b.batch.texts[:0], n)[:n], slices.Grow(b.inputs[:0], inputs)[:inputs]
	inRuns(n, 64, func(first, end int) {
		rng := rand.New(rand.NewPCG(seed, uint64(first)))
		var hidden lexical.Vector
		for i := first; i < end; i++ {
			text, shown := b.texts[chosen[i]], b.inputs[i][:0]
			hidden = hidden[:0]
			for _, e := range text {
				if rng.Float32() < b.dropout {
					hidden = append(hidden, e)
				} else {
					shown = append(shown, e)
				}
			}
			b.batch.texts[i], b.inputs[i] = text, shown.Normalize()
			if b.neighbours != nil {
				b.inputs[n+i] = b.partner(b.inputs[n+i][:0], hidden, b.neighbours[chosen[i]], rng).Normalize()
			}
		}
	})
	return b.batch
}

// partner may have a word twice, and out of order. An embedding does not mind.
func (b *batcher) partner(dst, hidden, neighbours lexical.Vector, rng *rand.Rand) lexical.Vector {
	if dst = append(dst, hidden...); len(neighbours) > 0 {
		near := neighbours[rng.IntN(len(neighbours))]
		for _, e := range b.texts[near.Index] {
			dst = append(dst, lexical.Entry{Index: e.Index, Value: neighbourWeight * near.Value * e.Value})
		}
	}
	return dst
}

// findNeighbours returns, for each code, its greatest positive cosines with others
// among the first few. It scales the codes to unit length.
func findNeighbours(ctx context.Context, codes tensor.Matrix, among int) ([]lexical.Vector, error) {
	for i := range codes.Rows {
		tensor.Unit(codes.Row(i))
	}
	const block = 96
	var candidates tensor.Packed
	candidates.PackTransposed(codes.Slice(0, among))
	neighbours := make([]lexical.Vector, codes.Rows)
	return neighbours, parallel.Run(ctx, (codes.Rows+block-1)/block, func(_ context.Context, n int) error {
		cosines := product(new(tensor.Matrix), codes.Slice(n*block, min((n+1)*block, codes.Rows)), &candidates, among)
		for i := range cosines.Rows {
			neighbours[n*block+i] = greatest(cosines.Row(i), n*block+i)
		}
		return nil
	})
}

func greatest(cosines []float32, except int) (best lexical.Vector) {
	var least float32
	for i, cosine := range cosines {
		if cosine <= least || i == except {
			continue
		}
		best = append(best, lexical.Entry{Index: int32(i), Value: cosine})
		slices.SortStableFunc(best, func(a, b lexical.Entry) int { return cmp.Compare(b.Value, a.Value) })
		if len(best) >= neighbourCount {
			best = best[:neighbourCount]
			least = best[neighbourCount-1].Value
		}
	}
	return best
}
