package sotto

import (
	"context"

	"github.com/sottodb/sotto/internal/filter"
	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/view"
	"github.com/sottodb/sotto/internal/wire"
)

// passMemory bounds the answers that are held until they are all checked: 8
// bytes for each row and query.
const passMemory = 128 << 20

func (v *contents) queriesPerPass() int {
	answer := 8 * scan.Rows * max(1, len(v.index.seeds))
	return max(1, min(wire.MaxScanQueries, wire.MaxScanQueryBytes/scan.QueryBytes(v.scheme.IndexDimension()), passMemory/answer))
}

// A probe is a query made ready for one pass.
type probe struct {
	Query
	fixed   []int32 // padded to whole kernel rows
	size    metric.Size
	allowed view.Set
}

// searchOnce answers some queries in one pass over the index.
func (w *work) searchOnce(ctx context.Context, v *contents, queries []Query, filters []*filter.Filter) (_ [][]match, err error) {
	found := make([][]match, len(queries))
	if v.scheme.Dimension == 0 {
		return found, nil
	}
	probes := make([]probe, len(queries))
	for i, q := range queries {
		p := probe{Query: q, fixed: make([]int32, kernel.Padded(v.scheme.IndexDimension()))}
		if v.rescores(q) {
			p.K, p.Threshold = q.shortlist(), nil
		}
		p.size = metric.NewSize(metric.Quantise(p.fixed, v.scheme.Indexed(q.Vector), v.centre(), lattice.QueryScale))
		if i > 0 && filters[i] == filters[i-1] && q.Among == queries[i-1].Among {
			p.allowed = probes[i-1].allowed
		} else if p.allowed, err = w.narrow(ctx, v, v.Select(filters[i]), q.Among); err != nil {
			return nil, err
		}
		probes[i] = p
	}
	products, err := w.scan(ctx, v, probes)
	if err != nil {
		return nil, err
	}
	return found, parallel.Run(ctx, len(probes), func(ctx context.Context, i int) (err error) {
		if found[i], err = v.rank(ctx, probes[i], products[i]); products[i] != nil {
			products[i].Release()
		}
		return err
	})
}

// scan has the store multiply the whole index by the probes, and checks its answer.
func (w *work) scan(ctx context.Context, v *contents, probes []probe) ([]*lattice.Products, error) {
	products := make([]*lattice.Products, len(probes))
	if len(v.index.seeds) == 0 {
		return products, nil
	}
	secret := v.scheme.Index()
	tag, err := v.index.sumTags(ctx, w.lease, secret)
	if err != nil {
		return nil, err
	}
	req := &wire.ScanRequest{Dimension: v.manifest.IndexDimension, Blocks: v.index.names}
	asked := make([]*lattice.Query, len(probes))
	for i, p := range probes {
		asked[i] = w.takeBlank(secret).Ask(p.fixed)
		req.Queries = append(req.Queries, asked[i].Bytes)
	}
	var round *lattice.Round
	err = w.lease.Scan(ctx, req, func() link.Receiver {
		round = secret.NewRound(asked, v.index.seeds, tag)
		return round
	})
	err = segment.Checked(err, func() (err error) {
		products, err = round.Finish()
		return err
	})
	return products, err
}

// blankAhead starts on a query for the index as it last was, so that the work overlaps the
// wait for the store's head. It returns nil if no index is known.
func (c *Collection) blankAhead() <-chan *lattice.Blank {
	v := c.loaded.Load()
	if v == nil || len(v.index.seeds) == 0 {
		return nil
	}
	ahead := make(chan *lattice.Blank, 1)
	go func() { ahead <- v.scheme.Index().NewBlank() }()
	return ahead
}

func (w *work) takeBlank(secret *lattice.Secret) *lattice.Blank {
	if ahead := w.blank; ahead != nil {
		w.blank = nil
		if blank := <-ahead; blank.Secret == secret {
			return blank
		}
	}
	return secret.NewBlank()
}

// A stretch is a block of the index, or a piece of the tail.
type stretch struct {
	first view.Ref
	block int // in the index
}

// rank finds a probe's best rows, among the index's products and the tail.
//
//secretflow:declassify timing: ranking branches on the noisy estimates, and the threat model does not hide its time
func (v *contents) rank(ctx context.Context, p probe, products *lattice.Products) ([]match, error) {
	ranking := metric.NewRanking(v.scheme.Metric, p.size, p.K, p.Threshold)
	var stretches []stretch
	estimates, block := make([]float64, scan.Rows), 0
	for n, s := range v.Segments {
		for first := 0; first < s.Rows; first += scan.Rows {
			some, allowed := estimates[:min(scan.Rows, s.Rows-first)], p.allowed[n][first/64:]
			stretches = append(stretches, stretch{view.Ref{Segment: int32(n), Entry: int32(first)}, block})
			if s.Tail {
				tail, width := s.Quantise(v.scheme, v.centre()), len(p.fixed)
				for row := range some {
					some[row] = float64(kernel.Dot(tail.Rows[(first+row)*width:][:width], p.fixed))
				}
				ranking.Sift(len(stretches)-1, some, 0, tail.Sizes[first:], allowed)
				continue
			}
			if !ranking.Hopeless(products.Peak(block)+lattice.Slack, s.Spans[first/scan.Rows]) {
				products.Estimate(some, block)
				ranking.Sift(len(stretches)-1, some, lattice.Slack, s.Sizes[first:], allowed)
			}
			block++
		}
	}

	unsettled := ranking.Candidates()
	err := parallel.Run(ctx, len(unsettled), func(_ context.Context, i int) error {
		rows, exact := make([]int, len(unsettled[i])), make([]int64, len(unsettled[i]))
		for n, c := range unsettled[i] {
			rows[n] = int(c.Row)
		}
		products.Exact(exact, stretches[unsettled[i][0].Block].block, rows)
		for n, c := range unsettled[i] {
			ranking.Settle(c, exact[n])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	refOf := func(stretch, row int) view.Ref {
		first := stretches[stretch].first
		return view.Ref{Segment: first.Segment, Entry: first.Entry + int32(row)}
	}
	var matches []match
	//secretflow:declassify value: every candidate is settled by now, so its score has no noise
	for _, m := range ranking.Best(func(stretch, row int) string { return v.ID(refOf(stretch, row)) }) {
		if p.Cautious {
			m.Score = v.scheme.Metric.Worst(m.Score, m.Size, p.size)
		}
		matches = append(matches, match{refOf(m.Block, m.Row), m.Score})
	}
	return matches, nil
}
