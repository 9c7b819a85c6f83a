package sotto

import (
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/format"
)

// A model is a collection in plain memory.
type model struct {
	Settings
	records    map[string]Record
	nextNumber uint64
}

func newModel(settings Settings) *model {
	return &model{Settings: settings, records: map[string]Record{}}
}

func (m *model) clone() *model { return &model{m.Settings, maps.Clone(m.records), m.nextNumber} }

// A step is one write, to a collection and to a model.
type step struct {
	run   func(context.Context, *Collection) error
	apply func(*model)
}

// start creates the collection, and takes the first steps.
func start(t testing.TB, c *Collection, settings Settings, steps ...step) *model {
	t.Helper()
	check(t, c.Create(t.Context(), settings))
	m := newModel(settings)
	m.take(t, c, steps...)
	return m
}

func (m *model) take(t testing.TB, c *Collection, steps ...step) {
	t.Helper()
	for _, s := range steps {
		check(t, s.run(t.Context(), c))
		s.apply(m)
	}
}

func adding(records ...Record) step {
	return step{
		func(ctx context.Context, c *Collection) error { _, err := c.Add(ctx, records...); return err },
		func(m *model) {
			for _, r := range records {
				if number, err := strconv.ParseUint(r.ID, 10, 64); err == nil {
					m.nextNumber = max(m.nextNumber, number+1)
				}
			}
			for _, r := range records {
				if r.ID == "" {
					r.ID = strconv.FormatUint(m.nextNumber, 10)
					m.nextNumber++
				}
				m.records[r.ID] = r
			}
		},
	}
}

// addingInGroups adds the records a few at a time.
func addingInGroups(size int, records []Record) (steps []step) {
	for group := range slices.Chunk(records, size) {
		steps = append(steps, adding(group...))
	}
	return steps
}

func deleting(ids ...string) step {
	return step{
		func(ctx context.Context, c *Collection) error { _, err := c.Delete(ctx, ids...); return err },
		func(m *model) {
			for _, id := range ids {
				delete(m.records, id)
			}
		},
	}
}

func deletingWhere(where Filter) step {
	return step{
		func(ctx context.Context, c *Collection) error { _, err := c.DeleteWhere(ctx, where); return err },
		func(m *model) { maps.DeleteFunc(m.records, func(_ string, r Record) bool { return passes(r, where) }) },
	}
}

// updating gives the same fields to each record.
func updating(fields map[string]any, ids ...string) step {
	byID := map[string]map[string]any{}
	for _, id := range ids {
		byID[id] = fields
	}
	return step{
		func(ctx context.Context, c *Collection) error { return c.Update(ctx, byID) },
		func(m *model) {
			for _, id := range ids {
				r, metadata := m.records[id], map[string]any{}
				maps.Copy(metadata, r.Metadata)
				maps.Copy(metadata, fields)
				r.Metadata = keepFields(metadata, func(name string) bool { return metadata[name] != nil })
				m.records[id] = r
			}
		},
	}
}

var (
	compacting = step{func(ctx context.Context, c *Collection) error { return c.Compact(ctx) }, func(*model) {}}
	rekeying   = step{func(ctx context.Context, c *Collection) error { return c.Rekey(ctx) }, func(*model) {}}
	sharing    = step{func(ctx context.Context, c *Collection) error {
		friend, err := NewKey()
		if err != nil {
			return err
		}
		return c.Share(ctx, friend.Recipient())
	}, func(*model) {}}
)

func keepFields(metadata map[string]any, keep func(name string) bool) map[string]any {
	kept := maps.Clone(metadata)
	if maps.DeleteFunc(kept, func(name string, _ any) bool { return !keep(name) }); len(kept) == 0 {
		return nil
	}
	return kept
}

// passes knows only filters that ask for equal values.
func passes(r Record, where Filter) bool {
	for name, value := range where {
		if r.Metadata[name] != value {
			return false
		}
	}
	return true
}

// where returns the records that pass a filter, in the order of their ids.
func (m *model) where(where Filter) (records []Record) {
	for _, id := range slices.Sorted(maps.Keys(m.records)) {
		if passes(m.records[id], where) {
			records = append(records, m.records[id])
		}
	}
	return records
}

// shown is what a read returns of a record.
func (m *model) shown(r Record, p parts) Record {
	if !p.vectors {
		r.Vector = nil
	}
	if !p.documents {
		r.Document = ""
		r.Metadata = keepFields(r.Metadata, func(name string) bool { return m.Filterable == nil || slices.Contains(m.Filterable, name) })
	}
	return r
}

func (m *model) checkGet(t testing.TB, c *Collection, ids ...string) {
	t.Helper()
	var want []Record
	for _, id := range ids {
		if r, found := m.records[id]; found {
			want = append(want, r)
		}
	}
	wantEqual(t, "get", need(c.Get(t.Context(), ids...))(t), want)
}

func (m *model) checkPages(t testing.TB, c *Collection, where Filter, limit int) {
	t.Helper()
	page, want := Page{Where: where, Limit: limit}, m.where(where)
	if count := need(c.Count(t.Context(), where))(t); count != len(want) {
		t.Fatalf("counted %d records where %v, want %d", count, where, len(want))
	}
	for i, r := range want {
		want[i] = m.shown(r, parts{})
	}
	for some := range slices.Chunk(want, limit) {
		wantEqual(t, "page after "+page.After, need(c.List(t.Context(), page))(t), some)
		page.After = some[len(some)-1].ID
	}
	wantEqual(t, "page past the end", need(c.List(t.Context(), page))(t), nil)
}

// checkAll compares the records, the index and the stored objects.
func (m *model) checkAll(t testing.TB, c *Collection) {
	t.Helper()
	want := m.where(nil)
	wantEqual(t, "export", need(exported(t.Context(), c))(t), want)
	if len(want) > 0 {
		m.checkSearch(t, c, Query{Vector: want[0].Vector, K: len(want) + 1})
	}
	need(c.Check(t.Context()))(t)
}

// A chaos draws random steps and reads, over so few ids that they collide.
type chaos struct {
	*rand.Rand
	*model
}

func (x chaos) id() string {
	return []string{"r", "r", "r", ""}[x.IntN(4)] + strconv.Itoa(x.IntN(60))
}

func (x chaos) ids(most int) (ids []string) {
	for range 1 + x.IntN(most) {
		ids = append(ids, x.id())
	}
	return ids
}

func (x chaos) group() json.Number { return json.Number(strconv.Itoa(x.IntN(5))) }

func (x chaos) filter() Filter { return []Filter{nil, {"group": x.group()}}[x.IntN(2)] }

// fields has nil for the fields to do without.
func (x chaos) fields() map[string]any {
	fields := map[string]any{"group": x.group(), "note": strings.Repeat("é", x.IntN(9))}
	fields[[]string{"group", "note", "neither"}[x.IntN(3)]] = nil
	return fields
}

func (x chaos) newRecords(n int) (records []Record) {
	for range n {
		fields := x.fields()
		r := Record{Vector: randomVector(x.Rand, 3), Metadata: keepFields(fields, func(name string) bool { return fields[name] != nil })}
		if x.IntN(10) > 0 {
			r.ID = x.id()
		}
		r.Document = strings.Repeat(x.id(), []int{0, 1, 1, 900}[x.IntN(4)])
		records = append(records, r)
	}
	return records
}

// write returns a step, mostly a small one.
func (x chaos) write() step {
	size := []int{1, 1, 1, 1, 1, 1, 1, 2, 4, 40}[x.IntN(10)]
	switch n := x.IntN(200); {
	case n < 100:
		return adding(x.newRecords(1 + x.IntN(size))...)
	case n < 150:
		known := slices.DeleteFunc(x.ids(size), func(id string) bool { return x.records[id].ID == "" })
		return updating(x.fields(), known...)
	case n < 194:
		return deleting(x.ids(size)...)
	case n < 198:
		return deletingWhere(Filter{"group": x.group()})
	case n < 199:
		return compacting
	}
	return rekeying
}

func (x chaos) read(t *testing.T, c *Collection) {
	switch n := x.IntN(20); {
	case n < 8:
		x.checkSearch(t, c, Query{
			Vector: randomVector(x.Rand, 3), K: 1 + x.IntN(30), Where: x.filter(),
			Documents: x.IntN(2) == 0, Vectors: x.IntN(2) == 0,
		})
	case n < 15:
		x.checkGet(t, c, x.ids(20)...)
	case n < 19:
		x.checkPages(t, c, x.filter(), 10+x.IntN(60))
	default:
		x.checkAll(t, c)
	}
}

// watch takes a step, and names what the client did by itself after it.
func (m *model) watch(t *testing.T, c *Collection, s step) string {
	t.Helper()
	indexed := func(v *contents) int {
		return len(slices.DeleteFunc(slices.Clone(v.manifest.Segments), (*format.Segment).GetTail))
	}
	before := contentsOf(t, c)
	m.take(t, c, s)
	after := contentsOf(t, c)
	switch merged := after.manifest.Version > before.manifest.Version+1; {
	case merged && after.manifest.Rebuilt != before.manifest.Rebuilt:
		return "rebuild"
	case merged && indexed(after) < indexed(before):
		return "tier merge"
	case merged:
		return "flush"
	case indexed(after) == indexed(before) && len(after.Segments) < len(before.Segments) && after.manifest.Rebuilt == before.manifest.Rebuilt:
		return "join"
	}
	return "nothing"
}

func TestRandomOperationsAgreeWithAModel(t *testing.T) {
	t.Parallel()
	for seed, settings := range []Settings{{Metric: Cosine}, {Metric: L2, Filterable: []string{"group"}}} {
		t.Run(string(settings.Metric), func(t *testing.T) {
			t.Parallel()
			s := newSite(t).with(tiny)
			handles := []*Collection{s.collection(t), s.collection(t)}
			x := chaos{rand.New(rand.NewPCG(uint64(seed), 1)), start(t, handles[0], settings)}
			seen := map[string]int{}
			for n := range scaled(500, 120) {
				if x.IntN(40) == 0 {
					check(t, handles[0].db.Close())
					handles = []*Collection{handles[1], s.collection(t)}
				}
				seen[x.watch(t, handles[x.IntN(2)], x.write())]++
				if n%170 == 110 { // enough dead entries for a review
					if upkeep := x.watch(t, handles[0], deleting(slices.Repeat(x.ids(2), minReview)...)); upkeep != "rebuild" {
						t.Errorf("a review led to %s", upkeep)
					}
				}
				x.read(t, handles[x.IntN(2)])
			}
			x.checkAll(t, s.collection(t))
			for _, upkeep := range []string{"join", "flush", "tier merge"}[:scaled(3, 2)] {
				if seen[upkeep] == 0 {
					t.Errorf("no %s happened, only %v", upkeep, seen)
				}
			}
		})
	}
}
