package reduce

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

const (
	// The network sees this many more principal axes than it has outputs, so
	// that a step costs the same however long the vectors are.
	extraAxes   = 256
	hiddenUnits = 64
	// One person in folds is held out at a time, until all have been, or enough people and rows.
	folds                    = 4
	enoughPeople, enoughRows = 256, 4000
	// Fewer rows than minToCompare cannot show that the network is better.
	minToCompare = 200
)

// Train learns a reduction from vectors. labels is nil, or says whose each vector is;
// an empty one says nothing. The same arguments give the same model, on any number
// of cores of one kind of processor.
func Train(ctx context.Context, vectors [][]float32, labels []string, o Options) (*Model, Report, error) {
	if err := o.check(vectors, labels); err != nil {
		return nil, Report{}, err
	}
	t, rng := &trainer{Options: o}, rand.New(rand.NewPCG(o.Seed, 0))
	t.advance(0)
	s, err := newSample(vectors, labels, o.Metric, rng)
	if err != nil {
		return nil, Report{}, err
	}
	if o.Method == "" && s.rows.Rows < minToCompare {
		t.Method = PCA
	}
	m, report, err := t.train(ctx, s, rng)
	if err != nil {
		return nil, Report{}, err
	}
	t.advance(1)
	report.Rows = s.rows.Rows
	return m, report, nil
}

type trainer struct {
	Options
	// rows are the sample's, along its leading principal axes.
	rows   tensor.Matrix
	hidden int

	mutex sync.Mutex
	done  float64
}

func (t *trainer) train(ctx context.Context, s *sample, rng *rand.Rand) (*Model, Report, error) {
	from, to, report := s.rows.Cols, t.Dimension, Report{Method: t.Method}
	width := to
	if t.Method != PCA {
		width = min(to+extraAxes, from)
	}
	axes, err := principalAxes(ctx, s.rows, width, rng)
	if err != nil {
		return nil, report, err
	}
	first, second := axes.Columns(0, to), tensor.Matrix{}
	if t.Method != PCA {
		if t.Metric != metric.Dot && t.header(Network, from, to, hiddenUnits).valid() {
			t.hidden = hiddenUnits
		}
		t.rows = product(s.rows, axes)
		var n *network
		if n, report, err = t.chooseAndFit(ctx, s); err != nil {
			return nil, report, err
		} else if report.Method == Network {
			first, second = product(axes, n.first.Matrix), n.second.Matrix
		}
	}
	m, err := newModel(t.header(report.Method, from, to, second.Rows), s.centre, first, second)
	return m, report, err
}

// chooseAndFit returns the network fitted to all the rows, unless it chooses PCA.
func (t *trainer) chooseAndFit(ctx context.Context, s *sample) (*network, Report, error) {
	t.advance(0.1)
	k, err := findKin(ctx, s)
	if err != nil {
		return nil, Report{}, err
	}
	t.advance(0.1)
	report, share := Report{Method: Network}, 0.8
	if t.Method == "" {
		share /= 2
		if report, err = t.compare(ctx, k, share); err != nil || report.Method == PCA {
			return nil, report, err
		}
	}
	n, rng, err := t.start(ctx, k, folds)
	if err != nil {
		return nil, report, err
	}
	return n, report, t.fit(ctx, n, k, rng, share)
}

// compare tries both methods on people whom they were not fitted to.
func (t *trainer) compare(ctx context.Context, k kin, share float64) (Report, error) {
	var trainings []kin
	var heldOut [][][]int
	for all := [][]int{}; len(heldOut) < folds && (len(all) < enoughPeople || len(slices.Concat(all...)) < enoughRows); {
		training, people := k.split(len(heldOut), folds)
		trainings, heldOut, all = append(trainings, training), append(heldOut, people), append(all, people...)
	}
	trials := make([][]trial, len(heldOut))
	err := parallel.Run(ctx, len(trials), func(ctx context.Context, fold int) error {
		n, rng, err := t.start(ctx, trainings[fold], fold)
		if err != nil {
			return err
		}
		before, err := reciprocalRanks(ctx, t.Metric, n.forward(t.rows), k, heldOut[fold])
		if err != nil {
			return err
		}
		if err := t.fit(ctx, n, trainings[fold], rng, share/float64(len(trials))); err != nil {
			return err
		}
		after, err := reciprocalRanks(ctx, t.Metric, n.forward(t.rows), k, heldOut[fold])
		for i, person := range heldOut[fold] {
			trials[fold] = append(trials[fold], trial{len(person), before[i], after[i]})
		}
		return err
	})
	if err != nil {
		return Report{}, err
	}
	return judge(slices.Concat(trials...)), nil
}

// advance adds a share of all the work to what is done, and reports each new hundredth.
func (t *trainer) advance(share float64) {
	const total = 100
	t.mutex.Lock()
	defer t.mutex.Unlock()
	before := int(t.done)
	if t.done = min(t.done+share*total, total); t.Progress != nil && (int(t.done) > before || share == 0) {
		t.Progress(int(t.done), total)
	}
}
