package reduce

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	batchPairs = 128
	// More rows bear more steps before the network learns them by heart.
	rowsForAStep       = 4
	minSteps, maxSteps = 400, 3000
	// maxUpdates of single weights give wide layers fewer steps, to bound the time.
	maxUpdates = 200_000_000
	// firstRate is for one output, and falls evenly to zero.
	firstRate = 0.01
)

// start returns a network that is the PCA of some people, and a random stream for its fold.
func (t *trainer) start(ctx context.Context, k kin, fold int) (*network, *rand.Rand, error) {
	rng := rand.New(rand.NewPCG(t.Seed, uint64(1+fold)))
	axes, err := principalAxes(ctx, gather(t.rows, slices.Concat(k.people...)), t.Dimension, rng)
	if err != nil {
		return nil, nil, err
	}
	return newNetwork(t.Metric, axes, t.hidden, rng), rng, nil
}

// fit trains n on some people, which is the given share of all the work.
func (t *trainer) fit(ctx context.Context, n *network, k kin, rng *rand.Rand, share float64) error {
	var from source
	if k.nearest == nil {
		from = madeUpPeople(t.rows, k.people)
	} else {
		from = neighbours(t.rows, k)
	}
	steps := min(max(len(slices.Concat(k.people...))/rowsForAStep, minSteps), maxSteps, maxUpdates/len(n.first.Data))
	b, l := new(batch), &loss{metric: t.Metric}
	for step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		b.draw(from, t.Metric, batchPairs, t.rows.Cols, rng)
		l.mine(n.forward(b.inputs), b.ideals)
		n.backward(b.inputs, l)
		rate := firstRate / math.Sqrt(float64(t.Dimension)) * float64(steps-step) / float64(steps)
		n.first.descend(step+1, rate)
		n.second.descend(step+1, rate)
		t.advance(share / float64(steps))
	}
	return nil
}
