package sotto

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/wire"
)

// expectAlike fails unless all the variants look the same to the server.
func expectAlike[V any](t *testing.T, variants map[string]V, look func(V) string) {
	t.Helper()
	names := slices.Sorted(maps.Keys(variants))
	if testing.Short() {
		names = []string{names[0], names[len(names)/2]}
	}
	first := look(variants[names[0]])
	for _, name := range names[1:] {
		if other := look(variants[name]); other != first {
			t.Errorf("%q sent\n%sbut %q sent\n%s", name, other, names[0], first)
		}
	}
}

func TestReadsLookAlike(t *testing.T) {
	r, ctx := newRogue(t), t.Context()
	records := r.stock(t)
	// coldAndWarm reads with a new client, and then once more.
	coldAndWarm := func(t *testing.T, read func(*Collection)) (footprint string) {
		c := r.stranger(t).open(t).Collection("c")
		for range 2 {
			footprint += r.watch(t, c.db, func() { read(c) }).footprint()
		}
		return footprint
	}
	get := func(t *testing.T, c *Collection, numbers ...int) {
		var ids []string
		var want []Record
		for _, n := range numbers {
			if ids = append(ids, fmt.Sprint("r", n)); n < len(records) {
				want = append(want, records[n])
			}
		}
		got, err := c.Get(ctx, ids...)
		if check(t, err); len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
			t.Errorf("records %v came back changed", numbers)
		}
	}
	const missing = 1000

	t.Run("private gets", func(t *testing.T) {
		expectAlike(t, map[string][]int{
			"two slots each":  {0, 98},
			"short and empty": {1, 3},
			"the same twice":  {2, 2},
			"loose and long":  {100, 101},
			"in the tail":     {116, 117},
			"one missing":     {50, missing},
			"both missing":    {missing, missing + 1},
		}, func(numbers []int) string {
			footprint := coldAndWarm(t, func(c *Collection) { get(t, c, numbers...) })
			if !strings.Contains(footprint, "Fetch") {
				t.Fatalf("no shelf was read in\n%s", footprint)
			}
			return footprint
		})
	})

	t.Run("gets that download the shelves", func(t *testing.T) {
		expectAlike(t, map[string][]int{
			"nine on shelves": {0, 1, 2, 3, 4, 5, 6, 7, 8},
			"ten loose":       {100, 101, 102, 103, 104, 105, 106, 107, 108, 109},
			"ten missing":     slices.Repeat([]int{missing}, 10),
		}, func(numbers []int) string { return coldAndWarm(t, func(c *Collection) { get(t, c, numbers...) }) })
	})

	t.Run("searches", func(t *testing.T) {
		expectAlike(t, map[string]Query{
			"hit on a shelf":  {Vector: records[0].Vector},
			"long loose hit":  {Vector: records[100].Vector},
			"hit in the tail": {Vector: records[117].Vector},
			"zero vector":     {Vector: make([]float32, rogueDimension)},
			"filter":          {Vector: records[0].Vector, Where: Filter{"ward": "odd"}},
			"empty filter":    {Vector: records[0].Vector, Where: Filter{"ward": "none"}},
			"one hit":         {Vector: records[0].Vector, Threshold: new(0.999)},
			"no hit":          {Vector: records[0].Vector, Threshold: new(2.0)},
		}, func(q Query) string {
			q.K, q.Documents, q.Vectors = 2, true, true
			return coldAndWarm(t, func(c *Collection) {
				_, err := c.Search(ctx, q)
				check(t, err)
			})
		})
	})

	t.Run("a long document costs the others nothing", func(t *testing.T) {
		c := r.stranger(t).open(t).Collection("c")
		get(t, c, 1)
		calls := r.watch(t, c.db, func() { get(t, c, 1) })
		queries := 0
		for _, call := range calls.only("Fetch") {
			queries += len(rogueMessages[wire.FetchRequest](call.request)[0].Queries)
		}
		if queries != 2 || len(calls.only("Get")) > 0 {
			t.Errorf("want one query for the vector and one for the document, got %d in\n%s", queries, calls.shape())
		}
	})

	t.Run("positions are revealed only on request", func(t *testing.T) {
		byPosition := func(reveal, fetchFails bool) bool {
			client := r.stranger(t)
			client.options.RevealReads = reveal
			db := client.open(t)
			if fetchFails {
				r.lie("Fetch", func(call *rogueCall, _ func()) { call.status = 404 }) // as if unimplemented
				defer r.lie("Fetch", nil)
			}
			calls := r.watch(t, db, func() { _, _ = db.Collection("c").Get(ctx, "r2") })
			return slices.ContainsFunc(calls.only("Get"), func(call *rogueCall) bool {
				return rogueMessages[wire.GetRequest](call.request)[0].Length > 0
			})
		}
		if asked, unasked, fallback := byPosition(true, false), byPosition(false, false), byPosition(false, true); !asked || unasked || fallback {
			t.Errorf("read by position on request: %t, by default: %t, as a fallback: %t", asked, unasked, fallback)
		}
	})
}

func TestWritesOfOneRecordLookAlike(t *testing.T) {
	ctx, vector := t.Context(), make([]float32, rogueDimension)
	add := func(r Record) func(*Collection) error {
		return func(c *Collection) error { _, err := c.Add(ctx, r); return err }
	}
	remove := func(id string) func(*Collection) error {
		return func(c *Collection) error { _, err := c.Delete(ctx, id); return err }
	}
	expectAlike(t, map[string]func(*Collection) error{
		"insert":          add(Record{ID: "new", Vector: vector}),
		"insert, no id":   add(Record{Vector: vector}),
		"insert, longer":  add(Record{ID: "new", Vector: vector, Metadata: map[string]any{"a": 1}, Document: strings.Repeat("x", 1500)}),
		"replace":         add(Record{ID: "r3", Vector: vector}),
		"delete":          remove("r3"),
		"delete another":  remove("r15"),
		"delete, missing": remove("a much longer id, of no record"),
		"update":          func(c *Collection) error { return c.Update(ctx, map[string]map[string]any{"r3": {"a": 1}}) },
	}, func(write func(*Collection) error) (shape string) {
		r := newRogue(t)
		c, _ := rogueCollection(t, r.site, 1)
		for range joinedPieces + 1 { // far enough for pieces of the tail to be joined
			shape += r.watch(t, c.db, func() {
				_, err := c.Count(ctx, nil) // the client is in sync
				check(t, err)
				check(t, c.db.link.Close())
				check(t, write(c))
			}).shape()
		}
		return shape
	})
}

func TestSettingsLookAlike(t *testing.T) {
	ctx := t.Context()
	expectAlike(t, map[string]Settings{
		"cosine":      {Metric: Cosine},
		"dot":         {Metric: Dot},
		"l2":          {Metric: L2},
		"many fields": {Filterable: []string{strings.Repeat("a", 1000), strings.Repeat("b", 1000)}},
	}, func(settings Settings) (shape string) {
		r := newRogue(t)
		c, records := r.open(t).Collection("c"), randomRecords(1, 20, rogueDimension)
		search := func() error {
			_, err := c.Search(ctx, Query{Vector: records[0].Vector, K: 3, Vectors: true})
			return err
		}
		for _, step := range []func() error{
			func() error { return c.Create(ctx, settings) },
			func() error { _, err := c.Add(ctx, records[:2]...); return err },
			search,
			func() error { _, err := c.Add(ctx, records[2:]...); return err },
			func() error { return c.Compact(ctx) },
			search,
		} {
			shape += r.watch(t, c.db, func() { check(t, step()) }).shape()
		}
		return shape
	})
}
