package autoencoder

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/tensor"
)

// One text in heldOutShare is held out, unless that makes too few to judge by.
const (
	heldOutShare           = 20
	minHeldOut, maxHeldOut = 16, 512
)

// Train learns an encoder from texts. The same texts and options give the same model,
// on any number of cores of one kind of processor.
func Train(ctx context.Context, texts []string, o Options) (*Model, error) {
	r, err := o.recipe()
	if err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(r.Seed, 0))
	c, err := newCorpus(ctx, texts, r, rng)
	if err != nil {
		return nil, err
	}
	n, err := start(ctx, c, r, rng)
	if err != nil {
		return nil, err
	}
	layers, err := newTrainer(n, c.Rows, r, rng).run(ctx)
	if err != nil {
		return nil, err
	}
	return newModel(r.header(c.Cols), c, layers)
}

// TrainLSI returns the encoder of latent semantic indexing. Of the options it takes
// Vocabulary, Width, Sample, INT8 and Seed, and it reports no progress.
func TrainLSI(ctx context.Context, texts []string, o Options) (*Model, error) {
	r, err := o.lsiRecipe()
	if err != nil {
		return nil, err
	}
	c, err := newCorpus(ctx, texts, r, rand.New(rand.NewPCG(r.Seed, 0)))
	if err != nil {
		return nil, err
	}
	directions, _, err := lexical.SVD(ctx, c.Matrix, r.Width, lexical.Exact, r.Seed)
	if err != nil {
		return nil, err
	}
	return newModel(r.header(c.Cols), c, []tensor.Matrix{directions})
}

type trainer struct {
	recipe
	network           *network
	training, heldOut []lexical.Vector
	drawn             batch
	rng               *rand.Rand
}

func newTrainer(n *network, texts []lexical.Vector, r recipe, rng *rand.Rand) *trainer {
	held := min(len(texts)/heldOutShare, maxHeldOut)
	if held < minHeldOut {
		held = 0
	}
	return &trainer{recipe: r, network: n, training: texts[held:], heldOut: texts[:held], rng: rng}
}

func (t *trainer) draw(texts []lexical.Vector, seed uint64) *batch {
	parts := 1
	if t.network.contrast != nil {
		parts = 2
	}
	return t.drawn.draw(texts, parts, t.Dropout, seed)
}

// run returns the encoder's layers from the epoch with the lowest held-out loss.
func (t *trainer) run(ctx context.Context) ([]tensor.Matrix, error) {
	best, bestEpoch, bestLoss := t.network.copyEncoder(nil), 0, math.Inf(1)
	t.report(0)
	for epoch := 1; epoch <= t.Epochs && epoch <= bestEpoch+t.Patience; epoch++ {
		t.rng.Shuffle(len(t.training), func(i, j int) { t.training[i], t.training[j] = t.training[j], t.training[i] })
		// Even batches, since a last one of a few texts would take as long a step as the others.
		steps := (len(t.training) + t.batch - 1) / t.batch
		for step := range steps {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			t.network.learn(t.draw(t.training[step*len(t.training)/steps:(step+1)*len(t.training)/steps], t.rng.Uint64()))
		}
		if loss := t.report(epoch); loss <= bestLoss {
			best, bestEpoch, bestLoss = t.network.copyEncoder(best), epoch, loss
		}
	}
	if t.Epochs > 0 && bestEpoch == 0 {
		return nil, errors.New("training diverged: try a smaller depth")
	}
	return best, ctx.Err()
}

// report returns the held-out texts' mean loss, under the same dropout each time.
func (t *trainer) report(epoch int) (loss float64) {
	for texts := range slices.Chunk(t.heldOut, t.batch) {
		loss += t.network.measure(t.draw(texts, t.Seed)) / float64(len(t.heldOut))
	}
	if t.Progress != nil {
		t.Progress(Progress{epoch, t.Epochs, loss})
	}
	return loss
}
