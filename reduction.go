package sotto

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/reduce"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/segment"
)

const reductionPart = "reduction"

// A Reduction maps vectors to shorter ones, and keeps near ones near. An index of
// those is smaller and faster to scan. See [Query.Shortlist] for how it is searched.
type Reduction struct{ model *reduce.Model }

// From is the dimension of the records.
func (r *Reduction) From() int { return r.model.From() }

// To is the dimension of the index.
func (r *Reduction) To() int { return r.model.To() }

// Method is "pca" or "deepmds++".
func (r *Reduction) Method() string { return string(r.model.Method()) }

// fits takes a dimension of 0 for any.
func (r *Reduction) fits(m Metric, dimension int) error {
	if measure, _ := metric.Parse(string(m)); measure != r.model.Metric() {
		return fmt.Errorf("the reduction was learned for another metric than the collection's %s", m)
	} else if dimension != 0 && dimension != r.From() {
		return fmt.Errorf("the reduction takes %d dimensions, and the collection has %d", r.From(), dimension)
	}
	return nil
}

// ReductionOptions say what to learn.
type ReductionOptions struct {
	// Dimension is that of the index.
	Dimension int
	// Metric is the collection's, and defaults to Cosine.
	Metric Metric
	// Method is "pca" or "deepmds++". The default is the network if it does better
	// on records held out.
	Method string
	// Progress may be nil.
	Progress func(done, total int)
}

// ReductionSample is the most records that a reduction is learned from.
const ReductionSample = reduce.MaxRows

// LearnReduction learns from the vectors of some records, and from their labels if they
// have any. They need not be the collection's own. Of many, it takes a sample.
func LearnReduction(ctx context.Context, records iter.Seq2[Record, error], o ReductionOptions) (*Reduction, error) {
	measure, err := metric.Parse(string(cmp.Or(o.Metric, Cosine)))
	if err != nil {
		return nil, err
	}
	vectors, labels, err := sampleByLabel(records)
	if err != nil {
		return nil, err
	}
	model, _, err := reduce.Train(ctx, vectors, labels, reduce.Options{
		Dimension: o.Dimension, Metric: measure, Method: reduce.Method(o.Method), Progress: o.Progress,
	})
	if err != nil {
		return nil, err
	}
	return &Reduction{model}, nil
}

// sampleByLabel draws runs of neighbouring records with one label, since a sample of
// single records from a large gallery would hold no two of one person.
func sampleByLabel(records iter.Seq2[Record, error]) (vectors [][]float32, labels []string, _ error) {
	const longestRun = 16
	type drawn struct {
		lot    uint64
		vector []float32
		label  string
	}
	var sample []drawn
	shrink := func() {
		slices.SortStableFunc(sample, func(a, b drawn) int { return cmp.Compare(a.lot, b.lot) })
		sample = sample[:min(len(sample), ReductionSample)]
	}
	random, last, run, dimension, index := rand.New(rand.NewPCG(0, 0)), drawn{}, 0, 0, 0
	highest := ^uint64(0)
	for r, err := range records {
		if err != nil {
			return nil, nil, err
		} else if err := checkVector(r.Vector, dimension); err != nil {
			return nil, nil, &RecordError{index, err}
		}
		label := ""
		if value := r.Metadata[LabelField]; value != nil {
			label = fmt.Sprint(value)
		}
		if run++; label == "" || label != last.label || run == longestRun {
			last, run = drawn{lot: random.Uint64(), label: label}, 0
		}
		if dimension, index = len(r.Vector), index+1; last.lot <= highest {
			sample = append(sample, drawn{last.lot, slices.Clone(r.Vector), label})
		}
		if len(sample) == ReductionSample+ReductionSample/4 {
			shrink()
			highest = sample[len(sample)-1].lot
		}
	}
	shrink()
	for _, d := range sample {
		vectors, labels = append(vectors, d.vector), append(labels, d.label)
	}
	return vectors, labels, nil
}

// Reduce rebuilds the index with another reduction or, given nil, from the full vectors.
func (c *Collection) Reduce(ctx context.Context, r *Reduction) error {
	return c.rebuildNow(ctx, func(s *segment.Scheme) error {
		if s.Reduction = nil; r == nil {
			return nil
		}
		if err := r.fits([]Metric{metric.Cosine: Cosine, metric.Dot: Dot, metric.L2: L2}[s.Metric], s.Dimension); err != nil {
			return err
		}
		s.Dimension, s.Reduction = r.From(), r.model
		return nil
	})
}

// setReduction stores that of the next version, which may be nil.
func (w *work) setReduction(ctx context.Context, n *next, model *reduce.Model) (err error) {
	if n.reduction, n.Reduction, n.IndexDimension = model, nil, n.Dimension; model == nil {
		return nil
	}
	n.Dimension, n.IndexDimension = uint32(model.From()), uint32(model.To())
	n.Reduction, err = w.putWhole(ctx, n, reductionPart, model.Bytes())
	digest := sha256.Sum256(model.Bytes())
	n.Reduction.Digest = digest[:]
	return err
}

// readReduction keeps that of the last version, which may be nil, if it is the same.
func (w *work) readReduction(ctx context.Context, last *snapshot, keys *seal.Keys, stored *format.Attachment) (*reduce.Model, error) {
	if stored == nil {
		return nil, nil
	} else if last != nil && bytes.Equal(last.manifest.Reduction.GetDigest(), stored.Digest) {
		return last.scheme.Reduction, nil
	}
	data, err := getWhole(ctx, w.lease.Sync, keys, reductionPart, stored)
	if err != nil {
		return nil, fmt.Errorf("its reduction: %w", err)
	}
	return reduce.Parse(data)
}
