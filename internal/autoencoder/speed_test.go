package autoencoder

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func BenchmarkStep(b *testing.B) {
	texts := readSet(b, "scifact").Corpus.Texts
	for _, o := range []Options{{}, {Paper: true}} {
		rng, r := rand.New(rand.NewPCG(1, 2)), must(o.recipe())
		c := must(newCorpus(b.Context(), texts, r, rng))
		t := newTrainer(must(start(b.Context(), c, r, rng)), c.Rows, r, rng)
		b.Run(fmt.Sprint("paper=", o.Paper), func(b *testing.B) {
			for b.Loop() {
				t.network.learn(t.draw(t.training[rng.IntN(len(t.training)-r.batch):][:r.batch], rng.Uint64()))
			}
		})
	}
}
