package sotto

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/view"
)

// A merge restates what some segments contribute to one version, and stands in
// the manifest at that version. Writes that came meanwhile stand after it, so
// a merge blocks no writer and loses nothing.

// errOvertaken reports a merge whose segments another one replaced first, or one that
// numbered the records anew while a collection's first edit stated an old place.
var errOvertaken = errors.New("another merge came first")

// Compact indexes recent small writes, drops deleted and replaced records, and
// rebuilds the index from the stored vectors, which also mends a damaged one.
// Writes do the same by themselves when it is due, so nothing needs to call it.
func (c *Collection) Compact(ctx context.Context) error { return c.rebuildNow(ctx, nil) }

// A renewal changes the keys or the reduction in the scheme of a rebuild.
type renewal func(*segment.Scheme) error

func (c *Collection) rebuildNow(ctx context.Context, renew renewal) (err error) {
	if err := c.merging.enter(ctx); err != nil {
		return err
	}
	defer c.merging.leave()
	w, err := c.begin(ctx, intent{})
	if err != nil {
		return err
	}
	defer w.endWrite(&err)
	for {
		if err := w.rebuild(ctx, renew); !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

// merge replaces some segments.
func (w *work) merge(ctx context.Context, chosen func(*format.Segment) bool) error {
	start := w.snapshot
	others := slices.DeleteFunc(slices.Clone(start.manifest.Segments), chosen)
	if len(others) == 0 {
		return w.rebuild(ctx, nil)
	}
	w.lease.Litter()
	v, err := w.load(ctx)
	if err != nil {
		return err
	}
	written, scheme, err := w.restate(ctx, v, chosen, start.scheme, others)
	if err != nil {
		return err
	}
	return w.commit(ctx, func(n *next) error {
		before := len(n.Segments)
		n.Segments = slices.DeleteFunc(n.Segments, func(s *format.Segment) bool {
			return chosen(s) && slices.ContainsFunc(start.manifest.Segments, func(old *format.Segment) bool { return bytes.Equal(old.Seed, s.Seed) })
		})
		if before-len(n.Segments) != len(start.manifest.Segments)-len(others) || n.Rebuilt != start.manifest.Rebuilt ||
			n.Ordered != start.manifest.Ordered ||
			slices.ContainsFunc(written, func(s segment.Written) bool { return !w.scheme.Admits(scheme, s.Segment) }) {
			return errOvertaken
		}
		n.insert(start.manifest.Version, scheme, written...)
		return nil
	})
}

// rebuild replaces every segment, around a new centre and perhaps under a new scheme.
func (w *work) rebuild(ctx context.Context, renew renewal) error {
	w.lease.Litter()
	start, target := w.snapshot, *w.scheme
	v, err := w.load(ctx)
	if err != nil {
		return err
	}
	if renew != nil {
		if err := renew(&target); err != nil {
			return err
		}
	}
	attached, err := w.attached(ctx, w.lease.Get)
	if err != nil {
		return err
	}
	if target.Centre, err = w.newCentre(ctx, v, &target); err != nil {
		return err
	}
	written, scheme, err := w.restate(ctx, v, nil, segment.NewScheme(v.scheme, target), nil)
	if err != nil {
		return err
	}

	caughtUp := map[string][]segment.Written{}
	return w.commit(ctx, func(n *next) error {
		if n.Rebuilt != start.manifest.Rebuilt || n.Dimension != start.manifest.Dimension ||
			n.Ordered != start.manifest.Ordered || !bytes.Equal(n.keys.Signed, start.scheme.Keys.Signed) {
			return errOvertaken
		}
		later := slices.DeleteFunc(n.Segments, func(s *format.Segment) bool { return s.Version <= start.manifest.Version })
		rotated := !n.keys.Same(target.Keys)
		n.keys, n.Segments, n.Rebuilt = target.Keys, nil, n.Version
		if rotated || !segment.SameReduction(n.reduction, target.Reduction) {
			if err := w.setReduction(ctx, n, target.Reduction); err != nil {
				return err
			}
		}
		n.insert(start.manifest.Version, scheme, written...)
		for _, s := range later {
			if scheme.Admits(w.scheme, s) {
				n.insert(s.Version, w.scheme, segment.Written{Segment: s})
				continue
			}
			if caughtUp[string(s.Seed)] == nil {
				if caughtUp[string(s.Seed)], scheme, err = w.rewrite(ctx, s, w.scheme, scheme, n.Segments); err != nil {
					return err
				}
			}
			n.insert(s.Version, scheme, caughtUp[string(s.Seed)]...)
		}
		n.UntilReview = 0
		n.scheduleReview(0)
		if !rotated {
			return nil
		}
		if !bytes.Equal(n.Encoder.GetSeed(), start.manifest.Encoder.GetSeed()) {
			if attached, err = w.attached(ctx, w.lease.Get); err != nil {
				return err
			}
		}
		return w.attach(ctx, n, attached)
	})
}

// newCentre chooses a centre from records all over the collection. If there are
// none, it leaves the choice to whatever is indexed next.
func (w *work) newCentre(ctx context.Context, v *contents, scheme *segment.Scheme) ([]float32, error) {
	var sample []view.Ref
	if v.scheme.Metric == metric.L2 {
		records := slices.Collect(v.Live.All())
		for _, i := range metric.Spread(len(records)) {
			sample = append(sample, records[i])
		}
	}
	// Every metric reads the same, since the store must not learn which it is.
	f, err := w.fetchBy(ctx, segment.Download, v, sample, 1, parts{vectors: true})
	if err != nil {
		return nil, err
	}
	records, err := f.open(ctx)
	if err != nil || v.Live.Len() == 0 {
		return nil, err
	}
	return scheme.ChooseCentre(len(records), func(i int) []float32 { return records[i].Vector }), nil
}

// restate writes the records of the chosen segments, or of all if chosen is
// nil. After them come the deletions and patches that other segments still need.
func (w *work) restate(ctx context.Context, v *contents, chosen func(*format.Segment) bool,
	scheme *segment.Scheme, others []*format.Segment,
) ([]segment.Written, *segment.Scheme, error) {
	writer := segment.NewWriter(ctx, w.lease, scheme, w.db.layout, others)
	defer writer.Close()
	var needed []segment.Entry
	for n, s := range v.Segments {
		if chosen != nil && !chosen(s.Segment) {
			continue
		}
		err := w.eachRecord(ctx, v, n, func(e segment.Entry, patched bool) (err error) {
			if patched && v.manifest.Filterable != nil {
				if e, err = absorbPatch(e, v.manifest.Filterable); err != nil {
					return err
				}
			}
			if !v.manifest.Ordered {
				e.Order = 0 // which spares every reader eight bytes a record
			}
			return writer.Add(e)
		})
		if err != nil {
			return nil, nil, err
		}
		if chosen != nil {
			needed = append(needed, v.stillNeeded(n, chosen)...)
		}
	}
	for _, e := range needed {
		if err := writer.Add(e); err != nil {
			return nil, nil, err
		}
	}
	written, err := writer.Finish()
	return written, writer.Scheme, err
}

// stillNeeded returns the n-th segment's deletions and patches that may bear on
// a segment that is not chosen.
func (v *contents) stillNeeded(n int, chosen func(*format.Segment) bool) (entries []segment.Entry) {
	s := v.Segments[n]
	for i, op := range s.Ops {
		if op == segment.Put || segment.IsVoid(s.ID(i)) {
			continue
		}
		this := view.Ref{Segment: int32(n), Entry: int32(i)}
		latest, live := v.Find(s.ID(i))
		patch, _ := v.Patch(latest)
		if op == segment.Delete && latest == this ||
			op == segment.Patch && live && patch == this && !chosen(v.Segments[latest.Segment].Segment) {
			entries = append(entries, segment.Entry{Op: op, ID: s.ID(i), Metadata: s.Metadata(i)})
		}
	}
	return entries
}
