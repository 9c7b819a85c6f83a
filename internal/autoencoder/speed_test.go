package autoencoder

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

func BenchmarkStep(b *testing.B) {
	texts := readSet(b, "scifact").Corpus.Texts
	for _, o := range []Options{{}, {Paper: true}} {
		rng, r := rand.New(rand.NewPCG(1, 2)), testkit.Must(o.recipe())
		c := testkit.Must(newCorpus(b.Context(), texts, r, rng))
		t := newTrainer(testkit.Must(start(b.Context(), c, r, rng)), c.Rows, r, rng)
		b.Run(fmt.Sprint("paper=", o.Paper), func(b *testing.B) {
			for b.Loop() {
				t.network.learn(t.draw(t.training[rng.IntN(len(t.training)-r.batch):][:r.batch], rng.Uint64()))
			}
		})
	}
}
