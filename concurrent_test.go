package sotto

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

// A writer owns some records, and rewrites them all in each of its rounds.
type writer struct {
	name string
	size int
	// acknowledged counts the rounds that have returned.
	acknowledged atomic.Int64
}

func (w *writer) records(round int) []Record {
	records := randomRecords(uint64(round), w.size, 2)
	for i := range records {
		records[i].ID += " of " + w.name
		records[i].Metadata, records[i].Document = map[string]any{"writer": w.name}, strconv.Itoa(round)
	}
	return records
}

// observe fails unless a search sees one whole round, and no earlier one than was acknowledged.
func (w *writer) observe(ctx context.Context, c *Collection) error {
	acknowledged := int(w.acknowledged.Load())
	hits, err := c.Search(ctx, Query{Vector: []float32{1, 1}, K: 100, Where: Filter{"writer": w.name}, Documents: true})
	if err != nil || len(hits) == 0 && acknowledged == 0 {
		return err
	}
	if len(hits) != w.size {
		return fmt.Errorf("found %d of the %d records of %s", len(hits), w.size, w.name)
	}
	for _, hit := range hits {
		if round, _ := strconv.Atoi(hit.Document); hit.Document != hits[0].Document || round < acknowledged {
			return fmt.Errorf("found rounds %s and %s of %s, after round %d", hits[0].Document, hit.Document, w.name, acknowledged)
		}
	}
	return nil
}

func TestConcurrentReadersAndWritersLoseNothing(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, s *site) {
		s.with(tiny)
		handles := []*Collection{s.collection(t), s.collection(t), s.collection(t)}
		m, rounds := start(t, handles[0], Settings{Metric: L2}), scaled(5, 2)
		group, ctx := errgroup.WithContext(t.Context())
		for n := range 16 {
			w := &writer{name: fmt.Sprint("writer ", n), size: []int{1, 2, 3, tiny.BulkEntries}[n%4]}
			adding(w.records(rounds)...).apply(m)
			written := make(chan struct{}, rounds)
			group.Go(func() error {
				defer close(written)
				for round := 1; round <= rounds; round++ {
					written <- struct{}{}
					if _, err := handles[n%3].Add(ctx, w.records(round)...); err != nil {
						return err
					}
					w.acknowledged.Add(1)
				}
				return nil
			})
			group.Go(func() (err error) {
				for range written {
					for i := 0; i < 2 && err == nil; i++ {
						err = w.observe(ctx, handles[(n+i)%3])
					}
				}
				return err
			})
		}
		for n, rebuilding := range []step{compacting, rekeying} {
			group.Go(func() (err error) {
				for i := 0; i < rounds && err == nil; i++ {
					err = rebuilding.run(ctx, handles[n])
				}
				return err
			})
		}
		check(t, group.Wait())
		m.checkAll(t, s.collection(t))
		if epoch := need(handles[2].Info(t.Context()))(t).Epoch; epoch != uint64(1+rounds) {
			t.Errorf("the collection has key %d after %d rekeys", epoch, rounds)
		}
	})
}

func TestConcurrentFirstAddsCreateOnceAndNumberApart(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, s *site) {
		var group errgroup.Group
		var created, total atomic.Int64
		for n := range 6 {
			c, records := s.with(tiny).collection(t), unnumbered(1+6*n, 2)
			group.Go(func() error {
				added, err := c.Add(t.Context(), records...)
				if total.Add(int64(len(records))); added.Created {
					created.Add(1)
				}
				return err
			})
		}
		check(t, group.Wait())
		c := s.collection(t)
		if count := need(c.Count(t.Context(), nil))(t); created.Load() != 1 || int64(count) != total.Load() {
			t.Errorf("%d adds created the collection, and it has %d of %d records", created.Load(), count, total.Load())
		}
		need(c.Check(t.Context()))(t)
	})
}

func TestConcurrentUpdatesKeepEveryField(t *testing.T) {
	t.Parallel()
	s := newSite(t).with(tiny)
	handles := []*Collection{s.collection(t), s.collection(t)}
	m := start(t, handles[0], Settings{Filterable: []string{}}, adding(record("a", 1)))
	var group errgroup.Group
	for n := range 32 {
		update := updating(map[string]any{strconv.Itoa(n): true}, "a")
		update.apply(m)
		group.Go(func() error { return update.run(t.Context(), handles[n%2]) })
	}
	check(t, group.Wait())
	m.checkAll(t, handles[0])
}

func TestExportKeepsItsVersionThroughARekey(t *testing.T) {
	t.Parallel()
	c, records := newSite(t).with(tiny).collection(t), randomRecords(1, 48, 2)
	m := start(t, c, Settings{}, addingInGroups(16, records)...)
	var got []Record
	for r, err := range c.Export(t.Context()) {
		check(t, err)
		if got = append(got, r); len(got) == 1 {
			m.take(t, c, deleting(idsOf(records)...), rekeying)
		}
	}
	wantEqual(t, "export", got, records)
}
