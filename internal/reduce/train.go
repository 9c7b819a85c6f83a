package reduce

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/sottodb/sotto/internal/tensor"
)

// Train learns a reduction from vectors. labels is nil, or says whose each vector is;
// an empty one says nothing. The same arguments give the same model, on any number
// of cores of one kind of processor.
func Train(ctx context.Context, vectors [][]float32, labels []string, o Options) (*Model, Report, error) {
	if err := o.check(vectors, labels); err != nil {
		return nil, Report{}, err
	}
	if o.Method == Network {
		return nil, Report{}, errors.New("the network cannot be trained yet")
	}
	rng := rand.New(rand.NewPCG(o.Seed, 0))
	s, err := newSample(vectors, o.Metric, rng)
	if err != nil {
		return nil, Report{}, err
	}
	axes, err := principalAxes(ctx, s.rows, o.Dimension, rng)
	if err != nil {
		return nil, Report{}, err
	}
	if o.Progress != nil {
		o.Progress(1, 1)
	}
	m, err := newModel(o.header(PCA, s.rows.Cols, o.Dimension, 0), s.centre, axes, tensor.Matrix{})
	return m, Report{Method: PCA, Rows: s.rows.Rows}, err
}
