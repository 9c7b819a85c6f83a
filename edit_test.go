package sotto

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// plainEdit is Edit on a list in the order of insertion.
func plainEdit(records []Record, scope Scope, edits []Edit) []Record {
	for _, e := range edits {
		i := slices.IndexFunc(records, func(r Record) bool { return r.ID == e.ID })
		if i < 0 && scope == ExistingIDs || i >= 0 && scope == NewIDs {
			continue
		} else if i < 0 {
			i, records = len(records), append(records, Record{ID: e.ID})
		}
		r := &records[i]
		if e.Vector != nil {
			r.Vector = e.Vector
		}
		if e.Document != nil {
			r.Document = *e.Document
		}
		fields := map[string]any{}
		maps.Copy(fields, r.Metadata)
		maps.Copy(fields, e.Metadata)
		maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
		if r.Metadata = fields; len(fields) == 0 {
			r.Metadata = nil
		}
	}
	return records
}

func randomEdits(rng *rand.Rand, scope Scope) (edits []Edit) {
	vectors, documents := scope != ExistingIDs || rng.IntN(2) == 0, rng.IntN(2) == 0
	for _, n := range rng.Perm(60)[:[]int{1, 3, 20}[rng.IntN(3)]] {
		values := []any{nil, "x", "y"}
		e := Edit{ID: strconv.Itoa(n), Metadata: map[string]any{[]string{"a", "b"}[rng.IntN(2)]: values[rng.IntN(3)]}}
		if vectors {
			e.Vector = randomVector(rng, 4)
		}
		if documents && rng.IntN(4) > 0 {
			e.Document = new(strings.Repeat("ab", rng.IntN(4)))
		}
		edits = append(edits, e)
	}
	return edits
}

// The tiny layout merges and rebuilds all along, and the order must outlive that.
func TestEditsAndSelectionsMatchAList(t *testing.T) {
	for seed, filterable := range [][]string{nil, {"a"}} {
		s, ctx, rng := newSite(t).with(tiny), t.Context(), rand.New(rand.NewPCG(uint64(seed), 1))
		handles := []*Collection{s.collection(t), s.collection(t)}
		check(t, handles[0].Create(ctx, Settings{Filterable: filterable}))
		var records []Record
		for range scaled(90, 30) {
			c, scope := handles[rng.IntN(2)], []Scope{NewIDs, ExistingIDs, AllIDs}[rng.IntN(3)]
			edits := randomEdits(rng, scope)
			check(t, c.Edit(ctx, scope, edits...))
			records = plainEdit(records, scope, edits)

			selection := Selection{Offset: rng.IntN(3), Limit: rng.IntN(5), Documents: true, Vectors: true}
			passed := slices.Clone(records)
			if rng.IntN(2) == 0 {
				selection.Where = Filter{"a": "x"}
				passed = slices.DeleteFunc(passed, func(r Record) bool { return r.Metadata["a"] != "x" })
			}
			if rng.IntN(2) == 0 {
				selection.Document = func(d []byte) bool { return bytes.Contains(d, []byte("ba")) }
				passed = slices.DeleteFunc(passed, func(r Record) bool { return !strings.Contains(r.Document, "ba") })
			}
			if rng.IntN(2) == 0 {
				selection.IDs = strings.Fields("9 8 7 6 5 4 3 2 1 1 missing")
				passed = slices.DeleteFunc(passed, func(r Record) bool { return !slices.Contains(selection.IDs, r.ID) })
			}
			hits := need(c.Search(ctx, Query{Vector: []float32{1, 0, 0, 0}, K: 99, Where: selection.Where, Among: &selection.Subset}))(t)
			if len(hits) != len(passed) || slices.ContainsFunc(hits, func(h Hit) bool { return !hasID(passed, h.ID) }) {
				t.Fatalf("a search among %v found %v", passed, hits)
			}
			if passed = passed[min(selection.Offset, len(passed)):]; selection.Limit > 0 {
				passed = passed[:min(selection.Limit, len(passed))]
			}
			wantEqual(t, "a selection", need(c.Select(ctx, selection))(t), passed)
			if rng.IntN(4) == 0 {
				wantEqual(t, "the number deleted", []int{need(c.DeleteSelected(ctx, selection))(t)}, []int{len(passed)})
				records = slices.DeleteFunc(records, func(r Record) bool { return hasID(passed, r.ID) })
			}
			wantEqual(t, "all records", need(c.Select(ctx, Selection{Documents: true, Vectors: true}))(t), records)
		}
		check(t, handles[0].Rekey(ctx))
		wantEqual(t, "after a rekey", need(handles[1].Select(ctx, Selection{Documents: true, Vectors: true}))(t), records)
		need(handles[1].Check(ctx))(t)
	}
}

func hasID(records []Record, id string) bool {
	return slices.ContainsFunc(records, func(r Record) bool { return r.ID == id })
}

func TestOrderSpansTheSegmentsOfOneWrite(t *testing.T) {
	layout := tiny
	layout.CatalogBytes = 30
	c, records := newSite(t).with(layout).collection(t), randomRecords(1, 40, 2)
	need(c.Add(t.Context(), records...))(t)
	if segments := len(contentsOf(t, c).Segments); segments < 2 {
		t.Fatalf("the write made %d segments", segments)
	}
	wantEqual(t, "the records", need(c.Select(t.Context(), Selection{Vectors: true}))(t), records)
}

func TestRacingEditsLoseNoField(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	check(t, s.collection(t).Create(ctx, Settings{}))
	var writers sync.WaitGroup
	for n := range 8 {
		c := s.collection(t)
		writers.Go(func() {
			err := c.Edit(ctx, AllIDs, Edit{ID: "shared", Vector: []float32{1}, Metadata: map[string]any{fmt.Sprint(n): n}})
			if err = errors.Join(err, c.EditNotes(ctx, func(notes []byte) ([]byte, error) { return append(notes, '.'), nil })); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	fields, notes := need(s.collection(t).Get(ctx, "shared"))(t)[0].Metadata, need(s.collection(t).Settings(ctx))(t).Notes
	if len(fields) != 8 || fields["7"] != json.Number("7") || len(notes) != 8 {
		t.Errorf("eight writers left the fields %v and the notes %q", fields, notes)
	}
}

func TestInvalidEditsChangeNothing(t *testing.T) {
	c, ctx, good := newSite(t).collection(t), t.Context(), Edit{ID: "good", Vector: []float32{1, 2}}
	check(t, c.Create(ctx, Settings{}))
	for cause, bad := range map[string]Edit{
		"id is empty":        {Vector: good.Vector},
		"given twice":        good,
		"not valid UTF-8":    {ID: "\xffood", Vector: good.Vector},
		"has 0 dimensions":   {ID: "bad"},
		"has 3 dimensions":   {ID: "bad", Vector: []float32{1, 2, 3}},
		"document has":       {ID: "bad", Vector: good.Vector, Document: new(strings.Repeat("x", MaxDocumentBytes+1))},
		"metadata is not JS": {ID: "bad", Vector: good.Vector, Metadata: map[string]any{"a": make(chan int)}},
	} {
		err := c.Edit(ctx, AllIDs, good, bad)
		if wantError(t, err, cause); !errors.Is(err, ErrInvalid) {
			t.Errorf("%v is not an ErrInvalid", err)
		}
	}
	if info := need(c.Info(ctx))(t); info.Version != 1 {
		t.Errorf("the collection is at version %d", info.Version)
	}
}

func TestNotesAndEncoderKeepApart(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	c := s.collection(t)
	want := func(encoder, notes string) {
		t.Helper()
		got := need(s.collection(t).Settings(ctx))(t)
		wantEqual(t, "the encoder and notes", []string{string(got.Encoder), string(got.Notes)}, []string{encoder, notes})
	}
	add := func(settings Settings) {
		need(c.AddFrom(ctx, settings, func(yield func(Record, error) bool) { yield(Record{Vector: []float32{1}}, nil) }))(t)
	}
	check(t, c.Create(ctx, Settings{Notes: []byte("first")}))
	add(Settings{Encoder: []byte("model"), Notes: []byte("ignored")})
	want("model", "first")
	check(t, c.EditNotes(ctx, func([]byte) ([]byte, error) { return []byte("second"), nil }))
	add(Settings{Encoder: []byte("model")})
	check(t, c.Rekey(ctx))
	wantError(t, c.EditNotes(ctx, func([]byte) ([]byte, error) { return make([]byte, maxNotesBytes+1), nil }), "limit")
	want("model", "second")
}

func TestPinnedHandleMeetsNoSuccessor(t *testing.T) {
	c, ctx, record := newSite(t).collection(t), t.Context(), Record{ID: "a", Vector: []float32{1}}
	need(c.Add(ctx, record))(t)
	pinned := c.Pin(need(c.Describe(ctx))(t).ID)
	need(pinned.Add(ctx, record))(t)
	check(t, c.Drop(ctx))
	for range 2 { // while there is none, and then beside a successor
		_, err := pinned.Add(ctx, record)
		if dropErr := pinned.Drop(ctx); !errors.Is(err, ErrNotFound) || !errors.Is(dropErr, ErrNotFound) {
			t.Errorf("an add gave %v, and a drop %v", err, dropErr)
		}
		need(c.Add(ctx, record))(t)
	}
}
