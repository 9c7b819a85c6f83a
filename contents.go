package sotto

import (
	"context"
	"slices"
	"sync"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/view"
)

// contents is a snapshot with its catalogs loaded. It is immutable.
type contents struct {
	*snapshot
	*view.View
	index *index
	// centre is the scheme's or, while nothing is indexed, one chosen for the tail.
	centre func() []float32
}

// read begins a work on the collection's records.
func (c *Collection) read(ctx context.Context) (*work, *contents, error) {
	w, err := c.begin(ctx, intent{})
	if err != nil {
		return nil, nil, err
	}
	v, err := w.load(ctx)
	if err != nil {
		w.end()
		return nil, nil, err
	}
	return w, v, nil
}

// load syncs every catalog of the work's version that is not in memory.
func (w *work) load(ctx context.Context) (*contents, error) {
	if v := w.loaded.Load(); v != nil && v.snapshot == w.snapshot {
		return v, nil
	}
	if err := w.loading.enter(ctx); err != nil {
		return nil, err
	}
	defer w.loading.leave()
	earlier := w.loaded.Load()
	if earlier == nil || !earlier.scheme.Keys.Same(w.scheme.Keys) {
		earlier = &contents{View: view.New(nil, nil), index: new(index)}
	} else if earlier.snapshot == w.snapshot {
		return earlier, nil
	}

	unused := map[string]*segment.Segment{}
	for _, s := range earlier.Segments {
		unused[string(s.Seed)] = s
	}
	segments := make([]*segment.Segment, len(w.manifest.Segments))
	var absent []int
	for n, described := range w.manifest.Segments {
		if segments[n] = unused[string(described.Seed)]; segments[n] == nil {
			absent = append(absent, n)
		}
		delete(unused, string(described.Seed))
	}
	err := parallel.Run(ctx, len(absent), func(ctx context.Context, i int) (err error) {
		segments[absent[i]], err = segment.Load(ctx, w.lease.Sync, w.scheme, w.manifest.Segments[absent[i]])
		return err
	})
	if err != nil {
		return nil, err
	}

	v := &contents{snapshot: w.snapshot, View: view.New(segments, earlier.View), index: earlier.index.next(segments)}
	v.centre = sync.OnceValue(v.chooseCentre)
	w.loaded.Store(v)
	if len(unused) > 0 || earlier.snapshot == nil {
		keep := [][]byte{w.manifest.Encoder.GetObject(), w.manifest.Reduction.GetObject()}
		for _, s := range segments {
			keep = append(keep, s.Cached()...)
		}
		w.lease.Prune(w.name, keep)
	}
	return v, nil
}

// mimicLoad downloads what load would, and parses nothing. An add needs no
// catalog, but a deletion does, and a server must not tell the two apart.
func (w *work) mimicLoad(ctx context.Context) error {
	if !w.lease.Remote {
		return nil
	}
	loaded := map[string]bool{}
	if v := w.loaded.Load(); v != nil {
		for _, s := range v.Segments {
			loaded[string(s.Seed)] = true
		}
	}
	return parallel.Run(ctx, len(w.manifest.Segments), func(ctx context.Context, n int) error {
		if described := w.manifest.Segments[n]; !loaded[string(described.Seed)] {
			return segment.Prefetch(ctx, w.lease, described)
		}
		return nil
	})
}

func (v *contents) chooseCentre() []float32 {
	if len(v.scheme.Centre) > 0 {
		return v.scheme.Centre
	}
	records := slices.Collect(v.Live.All())
	return v.scheme.ChooseCentre(len(records), func(i int) []float32 {
		return v.Segments[records[i].Segment].TailVector(int(records[i].Entry))
	})
}

// publicSize is an upper bound on the number of records that the store knows too.
func publicSize(m *format.Manifest) (entries int) {
	for _, described := range m.Segments {
		entries += int(described.PaddedEntries)
	}
	return entries
}

// An index is the blocks that a search scans, in order.
type index struct {
	segments []*segment.Segment
	names    [][]byte
	seeds    []lattice.Seed

	summing gate
	tag     lattice.Tag
}

// next returns the index of some segments: x itself, if it is the same.
func (x *index) next(all []*segment.Segment) *index {
	next := &index{summing: newGate()}
	for _, s := range all {
		if s.Blocks > 0 {
			next.segments = append(next.segments, s)
		}
	}
	if slices.Equal(x.segments, next.segments) {
		return x
	}
	for _, s := range next.segments {
		next.names, next.seeds = append(next.names, s.BlockNames...), append(next.seeds, s.Seeds...)
	}
	return next
}

// sumTags syncs the segments' tags, once.
func (x *index) sumTags(ctx context.Context, lease *link.Lease, secret *lattice.Secret) (lattice.Tag, error) {
	if err := x.summing.enter(ctx); err != nil {
		return nil, err
	}
	defer x.summing.leave()
	if x.tag == nil {
		sum := secret.NewTag()
		for _, s := range x.segments {
			if err := s.AddTag(ctx, lease, sum); err != nil {
				return nil, err
			}
		}
		x.tag = sum
	}
	return x.tag, nil
}
