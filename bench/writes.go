package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/sottodb/sotto"
)

// writes times filters and single upserts. The collection that took the
// upserts then races with a copy from before.
func (s *searched) writes() {
	var half []string
	for label := range 500 {
		half = append(half, "class "+strconv.Itoa(label))
	}
	searches := []contender{whole(func(n int) { s.ask(n, nil) })}
	for _, where := range []sotto.Filter{{"label": "class 7"}, {"label": sotto.Filter{"$in": half}}, {"label": sotto.Filter{"$gt": "class 1"}}} {
		searches = append(searches, whole(func(n int) { s.ask(n, where) }))
	}
	times := s.race(4, searches...)
	fresh := times[0]
	s.atMost("the slowest of three filters, against none", ratio(slices.Max(times[1:]), fresh), 1.25, "×")

	twin := s.twin()
	defer os.RemoveAll(filepath.Join(s.home, "twin"))
	defer twin.stop()
	before := *s
	before.client = twin.newClient(false)
	defer before.client.Close()
	before.collection = before.client.Collection(s.name)

	vectors := unitVectors(3, shape{20_000 / s.shrink, s.dimension})
	upsert := func(c *sotto.Collection, rows int) contender {
		return whole(func(n int) {
			must(c.Add(s.ctx, sotto.Record{
				ID: strconv.Itoa(n * 7919 % rows), Vector: vectors[n%len(vectors)], Metadata: map[string]any{"label": "new"},
			}))
		})
	}
	small := s.client.Collection("small")
	var records []sotto.Record
	for _, vector := range vectors[:len(vectors)/2] {
		records = append(records, sotto.Record{Vector: vector})
	}
	must(small.Add(s.ctx, records...))
	times = s.race(20, upsert(s.collection, s.rows), upsert(small, len(records)))
	check(small.Drop(s.ctx))
	s.figure("one upsert", "%.2f ms; on %d rows, %.2f ms", ms(times[0]), len(records), ms(times[1]))

	var total, longest time.Duration
	for n := range vectors {
		elapsed := upsert(s.collection, s.rows)(n)
		total, longest = total+elapsed, max(longest, elapsed)
	}
	mean := total / time.Duration(len(vectors))
	s.figure(strconv.Itoa(len(vectors))+" upserts, with their merges", "%.2f ms mean, %.0f ms longest", ms(mean), ms(longest))
	s.atMost("that mean against a search", ratio(mean, fresh), 0.2, "×")
	times = s.race(4, searches[0], whole(func(n int) { before.ask(n, nil) }))
	s.atMost("a search after them, against a fresh one", ratio(times[0], times[1]), 1.25, "×")
}
