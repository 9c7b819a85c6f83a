package sotto

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

func record(id string, vector ...float32) Record { return Record{ID: id, Vector: vector} }

func idsOf(records []Record) (ids []string) {
	for _, r := range records {
		ids = append(ids, r.ID)
	}
	return ids
}

// inTailAndIndex runs a test with every write small, and with every write bulk.
func inTailAndIndex(t *testing.T, test func(t *testing.T, c *Collection)) {
	t.Parallel()
	bulk := tiny
	bulk.BulkEntries = 1
	t.Run("tail", func(t *testing.T) { test(t, newSite(t).collection(t)) })
	t.Run("index", func(t *testing.T) { test(t, newSite(t).with(bulk).collection(t)) })
}

func wantNoStore(t *testing.T, s *site) {
	t.Helper()
	if _, err := os.Stat(s.folder); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the store's folder was made (%v)", err)
	}
}

func TestInvalidRecordsChangeNothing(t *testing.T) {
	t.Parallel()
	withMetadata := func(value any) Record { return Record{Vector: []float32{1, 2}, Metadata: map[string]any{"a": value}} }
	cycle := map[string]any{}
	cycle["again"] = cycle
	missing, existing := newSite(t), newSite(t).collection(t)
	m := start(t, existing, Settings{}, adding(record("a", 1, 2)))
	for _, test := range []struct {
		Record
		want string
	}{
		{record("x", 1, float32(math.NaN())), "NaN at position 1"},
		{record("x", float32(math.Inf(-1)), 1), "-Inf at position 0"},
		{record("x", 1, 2, 3), "3 dimensions, and the collection has 2"},
		{record("x"), "0 dimensions, and must have 1 to 8192"},
		{record("x", make([]float32, 8193)...), "8193 dimensions, and must have 1 to 8192"},
		{record(strings.Repeat("x", MaxIDBytes+1), 1, 2), "the id has 4097 bytes"},
		{record("\xff", 1, 2), "not valid UTF-8"},
		{Record{Vector: []float32{1, 2}, Document: strings.Repeat("x", MaxDocumentBytes+1)}, "the document has 262145 bytes"},
		{withMetadata(strings.Repeat("x", MaxMetadataBytes-len(`{"a":""}`)+1)), "the metadata has 65537 bytes"},
		{withMetadata([]string{"\xff"}), "not valid UTF-8"},
		{withMetadata(map[string]int{"\xff": 1}), "not valid UTF-8"},
		{withMetadata(struct{ Name string }{"\xff"}), "not valid UTF-8"},
		{withMetadata(json.RawMessage("\"\xff\"")), "not valid UTF-8"},
		{withMetadata(math.NaN()), "is not JSON"},
		{withMetadata(cycle), "nested more than 64 deep"},
	} {
		for _, c := range []*Collection{missing.collection(t), existing} {
			_, err := c.Add(t.Context(), record("good", 3, 4), test.Record)
			if invalid, ok := errors.AsType[*RecordError](err); !ok || invalid.Index != 1 {
				t.Fatalf("got the error %v, want %q for record 1", err, test.want)
			}
			wantError(t, err, test.want)
		}
	}
	m.checkAll(t, existing)
	wantNoStore(t, missing)
}

func TestInvalidQueriesAreRefused(t *testing.T) {
	t.Parallel()
	c, v := newSite(t).collection(t), []float32{1, 2}
	start(t, c, Settings{Filterable: []string{"ward"}}, adding(record("a", v...)))
	for want, q := range map[string]Query{
		"k is 0":                      {Vector: v},
		"k is -1":                     {Vector: v, K: -1},
		"0 dimensions":                {K: 1},
		"1 dimensions":                {Vector: v[:1], K: 1},
		"NaN at position 0":           {Vector: []float32{float32(math.NaN()), 1}, K: 1},
		"+Inf at position 1":          {Vector: []float32{1, float32(math.Inf(1))}, K: 1},
		"the threshold is NaN":        {Vector: v, K: 1, Threshold: new(math.NaN())},
		"$near":                       {Vector: v, K: 1, Where: Filter{"ward": Filter{"$near": 1}}},
		`"age" is not filterable`:     {Vector: v, K: 1, Where: Filter{"age": 1}},
		"filter has a string that is": {Vector: v, K: 1, Where: Filter{"ward": "\xff"}},
	} {
		_, err := c.Search(t.Context(), q)
		wantError(t, err, want)
	}
}

func TestInvalidNamesAndSettingsCreateNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	db := s.open(t)
	for _, name := range []string{"../x", "..", "a/b", `a\b`, "", ".x", "x\n", strings.Repeat("x", 101)} {
		_, err := db.Collection(name).Add(t.Context(), record("a", 1))
		wantError(t, err, "invalid collection name")
		wantError(t, db.Collection(name).Drop(t.Context()), "invalid collection name")
	}
	for want, settings := range map[string]Settings{
		"unknown metric":    {Metric: "manhattan"},
		"with no dot":       {Filterable: []string{"a.b"}},
		"name in UTF-8":     {Filterable: []string{"\xff"}},
		"the limit is 2048": {Filterable: []string{strings.Repeat("x", 2049)}},
	} {
		wantError(t, db.Collection("c").Create(t.Context(), settings), want)
	}
	wantNoStore(t, s)
}

func TestOneBadLastRowAddsNothing(t *testing.T) {
	t.Parallel()
	s, records := newSite(t), randomRecords(1, 50_000, 2)
	records[len(records)-1].Vector = []float32{1}
	c := s.collection(t)
	_, err := c.Add(t.Context(), records...)
	wantError(t, err, "record 49999")
	if _, err := c.Count(t.Context(), nil); !errors.Is(err, ErrNotFound) {
		t.Errorf("the collection was created (%v)", err)
	}
	check(t, c.db.Close())
	wantEqual(t, "files left", s.objects(t), nil)
}

func TestRecordsAtEveryLimit(t *testing.T) {
	inTailAndIndex(t, func(t *testing.T, c *Collection) {
		r := Record{
			ID: strings.Repeat("é", MaxIDBytes/2), Vector: []float32{math.MaxFloat32, math.SmallestNonzeroFloat32},
			Metadata: map[string]any{"a": "<", "b": strings.Repeat("x", MaxMetadataBytes-len(`{"a":"<","b":""}`))},
			Document: strings.Repeat("\x00\xff", MaxDocumentBytes/2),
		}
		m := start(t, c, Settings{Filterable: []string{"a"}}, adding(r), updating(map[string]any{"a": ">"}, r.ID), compacting)
		m.checkAll(t, c)
		wantError(t, updating(map[string]any{"c": 1}, r.ID).run(t.Context(), c), "the limit is 65536")
	})
}

// Decoding and encoding again would make the one too long and the other too deep.
func TestMergeKeepsMetadataThatEncodesItself(t *testing.T) {
	t.Parallel()
	c := newSite(t).collection(t)
	m := start(t, c, Settings{Filterable: []string{}}, adding(record("a", 1)), updating(map[string]any{
		"long": json.RawMessage(`"` + strings.Repeat("\u2028", 10_000) + `"`),
		"deep": json.RawMessage(strings.Repeat("[", 100) + strings.Repeat("]", 100)),
	}, "a"))
	before := need(c.Get(t.Context(), "a"))(t)
	m.take(t, c, compacting)
	wantEqual(t, "after the merge", need(c.Get(t.Context(), "a"))(t), before)
}

func TestEmptyCollection(t *testing.T) {
	inTailAndIndex(t, func(t *testing.T, c *Collection) {
		m := start(t, c, Settings{Metric: L2})
		for _, s := range []step{deleting("a"), compacting, rekeying, adding(), adding(record("a", 1)), deleting("a"), compacting} {
			m.take(t, c, s)
			m.checkSearch(t, c, Query{Vector: []float32{1}, K: 5, Documents: true, Vectors: true})
			m.checkGet(t, c, "a", "")
			m.checkPages(t, c, nil, 1)
			m.checkAll(t, c)
		}
		if err := c.Create(t.Context(), Settings{}); !errors.Is(err, ErrExists) {
			t.Errorf("creating it again gave %v", err)
		}
	})
}

func TestLastRecordWithAnIDWins(t *testing.T) {
	inTailAndIndex(t, func(t *testing.T, c *Collection) {
		need(c.Add(t.Context(), record("a", 1), record("b", 2), record("a", 3)))(t)
		wantEqual(t, "export", need(exported(t.Context(), c))(t), []Record{record("a", 3), record("b", 2)})
	})
}

func TestDeleteAndAddAgain(t *testing.T) {
	t.Parallel()
	c := newSite(t).with(tiny).collection(t)
	m := start(t, c, Settings{Metric: Dot}, adding(randomRecords(1, 20, 2)...))
	for i := range scaled(100, 15) {
		for _, s := range []step{deleting("r0"), adding(record("r0", float32(i), 1))} {
			m.take(t, c, s)
			m.checkSearch(t, c, Query{Vector: []float32{1, 1}, K: 30, Vectors: true})
		}
	}
}

func TestDeleteReportsOnlyWhatExisted(t *testing.T) {
	inTailAndIndex(t, func(t *testing.T, c *Collection) {
		ctx, records := t.Context(), awkwardRecords(5, 2)
		m := start(t, c, Settings{}, adding(records...))
		wantEqual(t, "no ids", need(c.Delete(ctx))(t), nil)
		wantEqual(t, "unknown ids", need(c.Delete(ctx, "unknown", ""))(t), nil)
		for _, where := range []Filter{nil, {}, {"$and": []Filter{{}}}, {"side": "none"}} {
			wantEqual(t, "empty filter", need(c.DeleteWhere(ctx, where))(t), nil)
		}
		if err := updating(map[string]any{"side": "none"}, "r0", "unknown").run(ctx, c); !errors.Is(err, ErrNotFound) {
			t.Errorf("updating an unknown id gave %v", err)
		}
		m.checkAll(t, c)

		wantEqual(t, "some known", need(c.Delete(ctx, "r1", "unknown", "r1"))(t), []string{"r1"})
		wantEqual(t, "already deleted", need(c.Delete(ctx, "r1"))(t), nil)
		wantEqual(t, "by filter", need(c.DeleteWhere(ctx, Filter{"side": "right"}))(t), []string{"r2", "r4"})
		wantEqual(t, "left", idsOf(need(c.List(ctx, Page{IDs: []string{"r3", "r2", "r0"}}))(t)), []string{"r0", "r3"})
	})
}

func TestLargeIntegersKeepEveryDigit(t *testing.T) {
	inTailAndIndex(t, func(t *testing.T, c *Collection) {
		need(c.Add(t.Context(),
			Record{ID: "even", Vector: []float32{1}, Metadata: map[string]any{"n": int64(9007199254740992)}},
			Record{ID: "odd", Vector: []float32{1}, Metadata: map[string]any{"n": int64(9007199254740993)}}))(t)
		check(t, updating(map[string]any{"seen": true}, "odd").run(t.Context(), c))
		want := []Record{{ID: "odd", Metadata: map[string]any{"n": json.Number("9007199254740993"), "seen": true}}}
		for _, n := range []any{int64(9007199254740993), Filter{"$gt": int64(9007199254740992)}} {
			wantEqual(t, "list", need(c.List(t.Context(), Page{Where: Filter{"n": n}}))(t), want)
		}
	})
}

func TestStoredVectorsScoreWithinRange(t *testing.T) {
	t.Parallel()
	records := randomRecords(1, scaled(60, 16), 3)
	for metric, within := range map[Metric][2]float64{Cosine: {0.9999, 1}, L2: {0, 1e-3}} {
		c := newSite(t).with(tiny).collection(t)
		start(t, c, Settings{Metric: metric}, adding(records...))
		for _, r := range records {
			hit := need(c.Search(t.Context(), Query{Vector: r.Vector, K: 1}))(t)[0]
			if hit.ID != r.ID || !(hit.Score >= within[0] && hit.Score <= within[1]) || math.Signbit(hit.Score) {
				t.Errorf("under %s, %s finds %s at %v", metric, r.ID, hit.ID, hit.Score)
			}
		}
	}
}

func TestNumbering(t *testing.T) {
	inTailAndIndex(t, func(t *testing.T, c *Collection) {
		add := func(want Added, ids ...string) {
			t.Helper()
			var records []Record
			for _, id := range ids {
				records = append(records, record(id, 1))
			}
			if got := need(c.Add(t.Context(), records...))(t); got != want {
				t.Fatalf("adding %q: got %+v, want %+v", ids, got, want)
			}
		}
		add(Added{Count: 2, Numbered: 2, FirstNumber: 0, Created: true}, "", "")
		add(Added{Count: 4, Numbered: 2, FirstNumber: 8}, "", "7", "-20", "")
		need(c.Delete(t.Context(), "9", "50"))(t)
		check(t, c.Compact(t.Context()))
		add(Added{Count: 1, Numbered: 1, FirstNumber: 10}, "")
		wantEqual(t, "ids", idsOf(need(c.List(t.Context(), Page{}))(t)), []string{"-20", "0", "1", "10", "7", "8"})

		need(c.Add(t.Context(), record("18446744073709551615", 1)))(t)
		_, err := c.Add(t.Context(), record("", 1))
		wantError(t, err, "highest number")
	})
}

func TestNumberingRunsOnAcrossSegments(t *testing.T) {
	t.Parallel()
	c := newSite(t).with(tiny).collection(t)
	start(t, c, Settings{Metric: Dot}, adding(record("5", 1)), adding(unnumbered(4100, 1)...)).checkAll(t, c)
}

// unnumbered returns records that bring no id.
func unnumbered(n, dimension int) []Record {
	records := randomRecords(9, n, dimension)
	for i := range records {
		records[i].ID = ""
	}
	return records
}

func TestExportThenAddGivesTheSameCollection(t *testing.T) {
	t.Parallel()
	db, settings := newSite(t).with(tiny).open(t), Settings{Metric: L2, Filterable: []string{"side"}}
	original, copied := db.Collection("original"), db.Collection("copy")
	m := start(t, original, settings, adding(awkwardRecords(40, 3)...), adding(unnumbered(3, 3)...),
		adding(Record{ID: "r1", Vector: []float32{1, 2, 3}, Document: "\x00\xff"}),
		deleting("r2"), updating(map[string]any{"note": []any{"x", nil}}, "r1", "r3"))
	need(copied.AddFrom(t.Context(), settings, original.Export(t.Context())))(t)
	m.checkAll(t, copied)

	_, err := copied.AddFrom(t.Context(), Settings{Metric: Dot}, original.Export(t.Context()))
	wantError(t, err, "metric is l2, not dot")
}

func TestAddFromLetsTheStreamReuseItsMemory(t *testing.T) {
	inTailAndIndex(t, func(t *testing.T, c *Collection) {
		want, vector := randomRecords(1, 9, 2), make([]float32, 2)
		need(c.AddFrom(t.Context(), Settings{}, func(yield func(Record, error) bool) {
			for _, r := range want {
				if copy(vector, r.Vector); !yield(record(r.ID, vector...), nil) {
					return
				}
			}
		}))(t)
		wantEqual(t, "export", need(exported(t.Context(), c))(t), want)
	})
}

func TestWriteMixesRecordsAndDeletions(t *testing.T) {
	for _, n := range []int{4, 400} { // in the tail, and in segments
		ctx, c := t.Context(), newSite(t).with(tiny).collection(t)
		records := randomRecords(1, n, 3)
		need(c.Add(ctx, records[:n/2]...))(t)
		write := func(last Change) (Added, error) {
			return c.Write(ctx, Settings{}, func(yield func(Change, error) bool) {
				for i, r := range records {
					// Every record is both deleted and stored, and the odd ones are stored last.
					if !yield(Change{r, i%2 == 1}, nil) || !yield(Change{r, i%2 == 0}, nil) {
						return
					}
				}
				yield(last, nil)
			})
		}
		_, err := write(Change{Record{ID: "\xff"}, true})
		wantError(t, err, "not valid UTF-8")
		if count := need(c.Count(ctx, nil))(t); count != n/2 {
			t.Fatalf("a failed write left %d records of %d", count, n/2)
		}

		if added := need(write(Change{Record{ID: "unknown"}, true}))(t); added.Count != n {
			t.Errorf("%d records were counted, want %d", added.Count, n)
		}
		var want []Record
		for i := 1; i < n; i += 2 {
			want = append(want, records[i])
		}
		slices.SortFunc(want, func(a, b Record) int { return strings.Compare(a.ID, b.ID) })
		wantEqual(t, "records", need(exported(ctx, c))(t), want)
		check(t, c.Compact(ctx))
		wantEqual(t, "records after compacting", need(exported(ctx, c))(t), want)
	}
}

// So many entries are resolved on several cores.
func TestALargeCatalogKeepsTheLastWordOnEachID(t *testing.T) {
	const count = 40_000
	s := newSite(t)
	c, records := s.open(t).Collection("c"), randomRecords(1, count, 1)
	need(c.Add(t.Context(), records...))(t)
	var replaced []Record
	var deleted []string
	for i := 0; i < count; i += 30 {
		replaced, deleted = append(replaced, Record{ID: records[i].ID, Vector: []float32{1}, Metadata: map[string]any{"new": true}}), append(deleted, records[i+1].ID)
	}
	need(c.Add(t.Context(), replaced...))(t)
	need(c.Delete(t.Context(), deleted...))(t)

	c = s.open(t).Collection("c")
	all, renewed := need(c.Count(t.Context(), nil))(t), need(c.Count(t.Context(), Filter{"new": true}))(t)
	if found := need(c.Delete(t.Context(), append(deleted, "r2", "r39999")...))(t); all != count-len(deleted) || renewed != len(replaced) || len(found) != 2 {
		t.Errorf("%d records, %d of them new; a second deletion found %d", all, renewed, len(found))
	}
}
