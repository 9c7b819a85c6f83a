package sotto

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/sottodb/sotto/internal/metric"
)

func streamOf(records []Record) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// flatRecords have 24 dimensions, and vary mostly in the first six.
func flatRecords(seed uint64, n int) []Record {
	records := randomRecords(seed, n, 24)
	for _, r := range records {
		for i := range r.Vector[6:] {
			r.Vector[6+i] /= 10
		}
	}
	return records
}

func learn(t *testing.T, m Metric, dimension int) *Reduction {
	return need(LearnReduction(t.Context(), streamOf(flatRecords(9, 300)), ReductionOptions{Dimension: dimension, Metric: m, Method: "pca"}))(t)
}

// wantExact compares a search with every record's score in float64.
func wantExact(t *testing.T, c *Collection, m Metric, records []Record) {
	t.Helper()
	measure, queries := need(metric.Parse(string(m)))(t), []Query{}
	for _, r := range flatRecords(2, 5) {
		queries = append(queries, Query{Vector: r.Vector, K: 3})
	}
	for i, hits := range need(c.SearchBatch(t.Context(), queries...))(t) {
		var want []Hit
		for _, r := range records {
			var ab, aa, bb float64
			for j, x := range queries[i].Vector {
				ab, aa, bb = ab+float64(x)*float64(r.Vector[j]), aa+float64(x)*float64(x), bb+float64(r.Vector[j])*float64(r.Vector[j])
			}
			want = append(want, Hit{r, map[Metric]float64{Dot: ab, Cosine: ab / math.Sqrt(aa*bb), L2: math.Sqrt(aa + bb - 2*ab)}[m]})
		}
		slices.SortFunc(want, func(a, b Hit) int { return measure.Compare(a.Score, b.Score) })
		if !slices.EqualFunc(hits, want[:3], func(a, b Hit) bool { return a.ID == b.ID && math.Abs(a.Score-b.Score) < 1e-3 }) {
			t.Errorf("query %d: got %v, want %v", i, hits, want[:3])
		}
	}
}

func TestTwoStagesFindTheNearest(t *testing.T) {
	for _, m := range []Metric{Cosine, Dot, L2} {
		ctx, s, records := t.Context(), newSite(t).with(tiny), flatRecords(1, 400)
		c, settings := s.collection(t), Settings{Metric: m, Reduction: learn(t, m, 6)}
		need(c.AddFrom(ctx, settings, streamOf(records[:395])))(t)
		need(c.AddFrom(ctx, settings, streamOf(records[395:])))(t)
		wantIndex := func(dimension int) {
			t.Helper()
			c := s.collection(t)
			wantExact(t, c, m, records)
			need(c.Check(ctx))(t)
			if v := contentsOf(t, c); int(v.manifest.IndexDimension) != dimension || need(c.Info(ctx))(t).Indexed < 395 {
				t.Errorf("%s: the index has %d dimensions, want %d, or lacks records", m, v.manifest.IndexDimension, dimension)
			}
		}
		wantIndex(6)

		// One stage gives the scores of the reduced vectors, in the index and in the tail alike.
		for _, r := range []Record{records[0], records[399]} {
			q, model := Query{Vector: records[1].Vector, K: 1, Among: &Subset{IDs: []string{r.ID}}, OneStage: true}, settings.Reduction.model
			if got, want := need(c.Search(ctx, q))(t)[0].Score, model.Metric().Score(model.Apply(q.Vector), model.Apply(r.Vector)); math.Abs(got-want) > 1e-2 {
				t.Errorf("%s: one stage gives %v, want %v", m, got, want)
			}
		}
		all := need(c.Search(ctx, Query{Vector: records[1].Vector, K: 5, Vectors: true}))(t)
		wantEqual(t, "at a threshold", need(c.Search(ctx, Query{Vector: records[1].Vector, K: 5, Vectors: true, Threshold: &all[2].Score}))(t), all[:3])

		check(t, c.Rekey(ctx))
		wantIndex(6)
		check(t, c.Reduce(ctx, learn(t, m, 8)))
		wantIndex(8)
		wantExact(t, c, m, records)
		check(t, c.Reduce(ctx, nil))
		wantIndex(24)
		slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.ID, b.ID) })
		wantEqual(t, "records", need(exported(ctx, c))(t), records)
	}
}

func TestWritersBesideAChangeOfReduction(t *testing.T) {
	ctx, s, records := t.Context(), newSite(t).with(tiny), flatRecords(1, 260)
	need(s.collection(t).AddFrom(ctx, Settings{Metric: L2}, streamOf(records[:20])))(t)
	var writers sync.WaitGroup
	for n, size := range []int{20, 5} {
		c := s.collection(t)
		writers.Go(func() {
			for some := range slices.Chunk(records[20+120*n:][:120], size) {
				if _, err := c.Add(ctx, some...); err != nil {
					t.Error(err)
				}
			}
		})
	}
	c := s.collection(t)
	for _, r := range []*Reduction{learn(t, L2, 6), learn(t, L2, 7), nil, learn(t, L2, 6)} {
		check(t, c.Reduce(ctx, r))
	}
	writers.Wait()
	wantExact(t, c, L2, records)
	need(c.Check(ctx))(t)
}

func TestAReductionMustFit(t *testing.T) {
	ctx, s := t.Context(), newSite(t)
	c, r := s.collection(t), learn(t, Cosine, 6)
	wantError(t, c.Create(ctx, Settings{Metric: L2, Reduction: r}), "another metric")
	check(t, c.Create(ctx, Settings{Reduction: r}))
	_, err := c.Add(ctx, Record{Vector: []float32{1}})
	wantError(t, err, "the collection has 24")
	_, err = c.AddFrom(ctx, Settings{Reduction: learn(t, Cosine, 7)}, streamOf(flatRecords(1, 1)))
	wantError(t, err, "another reduction")
	_, err = c.Search(ctx, Query{Vector: make([]float32, 24), K: 5, Shortlist: 4})
	wantError(t, err, "at least k")

	other := c.db.Collection("other")
	need(other.Add(ctx, Record{Vector: []float32{1}}))(t)
	wantError(t, other.Reduce(ctx, r), "takes 24 dimensions")

	for _, path := range s.objects(t) {
		check(t, os.Remove(path))
	}
	if report, _ := c.Check(ctx); len(report.Damaged) != 2 || report.Repairable {
		t.Errorf("got %v", report)
	}
	check(t, s.collection(t).Drop(ctx))
}

func TestShortlistsLookAlike(t *testing.T) {
	ctx, r, records := t.Context(), newRogue(t), randomRecords(1, 600, 500)
	r.layout.LooseSlots = 0
	reduction := need(LearnReduction(ctx, streamOf(records[:100]), ReductionOptions{Dimension: 6, Method: "pca"}))(t)
	writer := r.collection(t)
	r.watch(t, writer.db, func() { need(writer.AddFrom(ctx, Settings{Reduction: reduction}, streamOf(records)))(t) })
	expectAlike(t, map[string]Query{
		"first": {Vector: records[0].Vector}, "last": {Vector: records[599].Vector},
		"none passes": {Vector: records[0].Vector, Where: Filter{"absent": 1}}, "too far": {Vector: records[0].Vector, Threshold: new(2.0)},
	}, func(q Query) string {
		c := r.stranger(t).collection(t)
		q.K, q.Shortlist = 1, 2
		calls := r.watch(t, c.db, func() { need(c.Search(ctx, q))(t) })
		if len(calls.only("Scan")) != 1 || len(calls.only("Fetch")) == 0 {
			t.Errorf("no scan and private read in:\n%s", calls.shape())
		}
		return calls.footprint()
	})
}

func TestASampleKeepsPeopleTogether(t *testing.T) {
	const people, each = 30_000, 3
	rng := rand.New(rand.NewPCG(1, 2))
	_, labels, err := sampleByLabel(func(yield func(Record, error) bool) {
		for i := range people * each {
			yield(Record{Vector: randomVector(rng, 1), Metadata: map[string]any{LabelField: i / each}}, nil)
		}
	})
	check(t, err)
	late := 0
	for _, label := range labels {
		if len(label) == 5 && label >= fmt.Sprint(people/2) {
			late++
		}
	}
	if total, distinct := len(labels), len(slices.Compact(labels)); total != ReductionSample || distinct > total/each+1 || math.Abs(float64(late)/float64(total)-0.5) > 0.03 {
		t.Errorf("%d records of %d people, %d from the second half", total, distinct, late)
	}
}
