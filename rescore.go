package sotto

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/view"
)

const minShortlist = 50

func (q Query) shortlist() int {
	return cmp.Or(q.Shortlist, max(minShortlist, 2*min(q.K, math.MaxInt/2)))
}

func (v *contents) rescores(q Query) bool { return v.scheme.Reduction != nil && !q.OneStage }

// rescore is the second stage: it replaces the queries' shortlists by their hits. Each
// query counts for its full shortlist, however few it found. If this is the call's last
// read, the lease ends before the opening, whose time depends on the rows.
func (w *work) rescore(ctx context.Context, v *contents, queries []Query, found [][]match, last bool) error {
	var refs []view.Ref
	places, count := map[view.Ref]int{}, 0
	for i, q := range queries {
		if !v.rescores(q) {
			continue
		}
		count += min(q.shortlist(), publicSize(v.manifest))
		for _, m := range found[i] {
			if _, listed := places[m.Ref]; !listed {
				places[m.Ref], refs = len(refs), append(refs, m.Ref)
			}
		}
	}
	f, err := w.fetch(ctx, v, refs, min(count, publicSize(v.manifest)), parts{vectors: true})
	if err != nil || f.fetched == nil {
		return err
	}
	if last {
		w.end()
	}
	entries, err := f.fetched.Open(ctx)
	if err != nil {
		return err
	}
	measure := v.scheme.Metric
	for i, q := range queries {
		if !v.rescores(q) {
			continue
		}
		for n, m := range found[i] {
			found[i][n].score = measure.Score(q.Vector, entries[places[m.Ref]].Vector)
		}
		matches := slices.DeleteFunc(found[i], func(m match) bool { return q.Threshold != nil && measure.Compare(m.score, *q.Threshold) > 0 })
		slices.SortFunc(matches, func(a, b match) int {
			return cmp.Or(measure.Compare(a.score, b.score), cmp.Compare(v.ID(a.Ref), v.ID(b.Ref)))
		})
		found[i] = matches[:min(q.K, len(matches))]
	}
	return nil
}
