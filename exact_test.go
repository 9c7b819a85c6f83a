package sotto

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/sottodb/sotto/internal/wire"
)

// A point is a vector in fixed point. It and plainScore share no code with the
// client. Their conversions keep the compiler from fusing operations.
type point struct {
	fixed        []int64
	norm, shrink float64
}

func newPoint(vector, centre []float32, scale float64) point {
	var sums [2]float64
	offsets := make([]float64, len(vector))
	for i := range vector {
		offsets[i] = float64(vector[i]) - float64(centre[i])
		sums[i%2] += float64(offsets[i] * offsets[i])
	}
	p := point{fixed: make([]int64, len(vector)), norm: math.Sqrt(sums[0] + sums[1])}
	if p.norm > 0 {
		for i, x := range offsets {
			p.fixed[i] = int64(math.RoundToEven(x * (scale / p.norm)))
		}
		p.shrink = 1 / math.Sqrt(p.dot(p))
	}
	return p
}

func (p point) dot(q point) float64 {
	var sum int64
	for i := range p.fixed {
		sum += p.fixed[i] * q.fixed[i]
	}
	return float64(sum)
}

func plainScore(metric Metric, row, query point) float64 {
	cosine := max(-1, min(1, row.dot(query)*row.shrink*query.shrink))
	switch gap := row.norm - query.norm; metric {
	case Dot:
		return row.norm * query.norm * cosine
	case L2:
		return math.Sqrt(float64(gap*gap) + float64(2*row.norm*query.norm*(1-cosine)))
	}
	return cosine
}

func (m *model) search(centre []float32, q Query) (hits []Hit) {
	if len(m.records) == 0 {
		return nil
	}
	sign, query := -1.0, newPoint(q.Vector, centre, 1<<15)
	if m.Metric == L2 {
		sign = 1
	}
	for _, r := range m.records {
		score := plainScore(m.Metric, newPoint(r.Vector, centre, 1<<14), query)
		if passes(r, q.Where) && (q.Threshold == nil || sign*score <= sign**q.Threshold) {
			hits = append(hits, Hit{r, score})
		}
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(sign*a.Score, sign*b.Score), cmp.Compare(a.ID, b.ID)) })
	hits = hits[:min(q.K, len(hits))]
	for i := range hits {
		hits[i].Record = m.shown(hits[i].Record, parts{vectors: q.Vectors, documents: q.Documents})
	}
	return hits
}

// checkSearch demands the very scores of a plaintext search over the same integers.
func (m *model) checkSearch(t testing.TB, c *Collection, queries ...Query) [][]Hit {
	t.Helper()
	centre, found := contentsOf(t, c).centre(), need(c.SearchBatch(t.Context(), queries...))(t)
	for i, q := range queries {
		wantEqual(t, fmt.Sprintf("query %d, for %.4v", i, q.Vector[:min(8, len(q.Vector))]), found[i], m.search(centre, q))
	}
	return found
}

func wantIndexed(t testing.TB, c *Collection, want int) {
	t.Helper()
	if info := need(c.Info(t.Context()))(t); info.Indexed != want {
		t.Fatalf("%d of %d records are indexed, want %d", info.Indexed, info.Count, want)
	}
}

func eachMetric(t *testing.T, test func(t *testing.T, metric Metric)) {
	t.Parallel()
	for _, metric := range []Metric{Cosine, Dot, L2} {
		t.Run(string(metric), func(t *testing.T) { test(t, metric) })
	}
}

func readVecs[T float32 | int32](t *testing.T, name string) (rows [][]T) {
	for data := need(os.ReadFile(filepath.Join(sharedData(t, "siftsmall"), name)))(t); len(data) > 0; {
		row := make([]T, binary.LittleEndian.Uint32(data))
		rows, data = append(rows, row), data[4+need(binary.Decode(data[4:], binary.LittleEndian, row))(t):]
	}
	return rows
}

func distance(a, b []float32) (d float64) {
	for i := range a {
		d = math.Hypot(d, float64(a[i])-float64(b[i]))
	}
	return d
}

func TestSiftSmallMatchesItsGroundTruth(t *testing.T) {
	t.Parallel()
	base, truth := readVecs[float32](t, "siftsmall_base.fvecs"), readVecs[int32](t, "siftsmall_groundtruth.ivecs")
	var records []Record
	for _, vector := range base {
		records = append(records, Record{Vector: vector})
	}
	var queries []Query
	for _, vector := range readVecs[float32](t, "siftsmall_query.fvecs")[:scaled(100, 5)] {
		queries = append(queries, Query{Vector: vector, K: 10})
	}
	bothWays(t, func(t *testing.T, s *site) {
		c := s.collection(t)
		start(t, c, Settings{Metric: L2}, adding(records...))
		wantIndexed(t, c, len(base))
		for i, hits := range need(c.SearchBatch(t.Context(), queries...))(t) {
			for rank, row := range truth[i][:10] {
				const fixedPointError = 0.06 // in distances of about 250
				got, want := base[need(strconv.Atoi(hits[rank].ID))(t)], distance(base[row], queries[i].Vector)
				if math.Abs(distance(got, queries[i].Vector)-want) > fixedPointError || math.Abs(hits[rank].Score-want) > fixedPointError {
					t.Errorf("query %d, rank %d: got %s at %v, want %d at %v", i, rank, hits[rank].ID, hits[rank].Score, row, want)
				}
			}
		}
	})
}

// awkwardRecords have duplicates, zero vectors, extreme values and unlike norms.
func awkwardRecords(n, dimension int) []Record {
	records := randomRecords(uint64(n), n, dimension)
	for i := range records {
		r := &records[i]
		r.Metadata = map[string]any{"side": []string{"left", "right", "right"}[i%3]}
		for j, x := range r.Vector {
			kinds := []float32{x, x * 100, x / 100, 0, records[i/20].Vector[j], float32(math.Copysign(3e38, float64(x))), x * 1e-44}
			r.Vector[j] = kinds[i%len(kinds)]
		}
	}
	return records
}

// checkAwkwardSearches asks for each kind of record, then again with a
// threshold exactly at a hit's score, and one just past it.
func (m *model) checkAwkwardSearches(t *testing.T, c *Collection, dimension int) {
	t.Helper()
	var queries []Query
	for i, r := range awkwardRecords(7, dimension) {
		queries = append(queries, Query{Vector: r.Vector, K: []int{1, 10, 100}[i%3], Where: []Filter{nil, {"side": "left"}}[i%2]})
	}
	queries = append(queries, Query{Vector: m.records["r0"].Vector, K: math.MaxInt})
	var bounded []Query
	for i, hits := range m.checkSearch(t, c, queries...) {
		q, score := queries[i], hits[len(hits)/2].Score
		for _, threshold := range []float64{score, math.Nextafter(score, math.Inf(i%2-1))} {
			q.Threshold = &threshold
			bounded = append(bounded, q)
		}
	}
	m.checkSearch(t, c, bounded...)
}

func TestSearchIsExactAtEdgeSizes(t *testing.T) {
	eachMetric(t, func(t *testing.T, metric Metric) {
		for _, n := range scaled([]int{1, 1023, 1024, 2047, 2048, 2049, 4097}, []int{1, 2049}) {
			t.Run(strconv.Itoa(n), func(t *testing.T) {
				c := newSite(t).collection(t)
				m := start(t, c, Settings{Metric: metric}, adding(awkwardRecords(n, 5)...))
				if n < c.db.layout.BulkEntries {
					wantIndexed(t, c, 0)
					m.checkAwkwardSearches(t, c, 5)
					m.take(t, c, compacting)
				}
				wantIndexed(t, c, n)
				m.checkAwkwardSearches(t, c, 5)
			})
		}
	})
}

func TestSearchIsExactAcrossSegmentsAndTail(t *testing.T) {
	dimension := scaled(17, 2)
	eachMetric(t, func(t *testing.T, metric Metric) {
		c, records := newSite(t).with(tiny).collection(t), awkwardRecords(4200, dimension)
		m := start(t, c, Settings{Metric: metric}, adding(records[:4150]...), adding(records[4150:4190]...),
			adding(records[4190:]...), deleting("r7", "r4100", "r4195"), updating(map[string]any{"side": "left"}, "r1", "r4199"))
		wantIndexed(t, c, 4188)
		m.checkAwkwardSearches(t, c, dimension)
	})
}

func TestBatchOfSeveralPasses(t *testing.T) {
	t.Parallel()
	s := newSite(t).with(tiny)
	relay, c := s.serveByRelay(t), s.collection(t)
	m := start(t, c, Settings{Metric: Dot}, adding(awkwardRecords(50, 4)...))
	var queries []Query
	for i, r := range randomRecords(1, 2*wire.MaxScanQueries+1, 4) {
		where := []Filter{nil, {"side": "left"}, {"side": "none"}}[i/5%3]
		queries = append(queries, Query{Vector: r.Vector, K: 1 + i%7, Where: where, Vectors: i%2 == 0, Documents: i%3 == 0})
	}
	if m.checkSearch(t, c, queries...); relay.count("Scan") != 3 {
		t.Errorf("the batch took %d passes, want 3", relay.count("Scan"))
	}
}

// checkPrecision compares every score with float64. The error is relative to
// the vectors' lengths or, under L2, to spread.
func (m *model) checkPrecision(t *testing.T, c *Collection, query []float32, k int, spread float64) {
	t.Helper()
	origin := make([]float32, len(query))
	for _, hit := range need(c.Search(t.Context(), Query{Vector: query, K: k}))(t) {
		vector, dot := m.records[hit.ID].Vector, 0.0
		for i := range vector {
			dot += float64(vector[i]) * float64(query[i])
		}
		norms := distance(vector, origin) * distance(query, origin)
		want, unit := dot/norms, 1.0
		switch m.Metric {
		case Dot:
			want, unit = dot, norms
		case L2:
			want, unit = distance(vector, query), spread
		}
		if bound := 4.6e-5 * math.Sqrt(float64(len(query))) * unit; math.Abs(hit.Score-want) > bound {
			t.Fatalf("%s scores %v, want %v within %.2g", hit.ID, hit.Score, want, bound)
		}
	}
}

func TestScoresAreWithinTheStatedError(t *testing.T) {
	eachMetric(t, func(t *testing.T, metric Metric) {
		for _, dimension := range []int{1, 2, 100} {
			c, records := newSite(t).with(tiny).collection(t), randomRecords(2, 310, dimension)
			m := start(t, c, Settings{Metric: metric}, addingInGroups(300, records)...)
			m.checkPrecision(t, c, records[0].Vector, len(records), 4*math.Sqrt(float64(dimension)))
		}
	})
}

// farRecords are a time within an hour or so, and a place within a kilometre or so.
func farRecords(n int) []Record {
	rng, records := rand.New(rand.NewPCG(3, 0)), randomRecords(3, n, 3)
	for _, r := range records {
		copy(r.Vector, []float32{1.7e9 + 4000*rng.Float32(), 5e6 + 1000*rng.Float32(), -3e6 + 1000*rng.Float32()})
	}
	return records
}

const farSpread = 4000

func TestDistancesFarFromTheOriginKeepTheirPrecision(t *testing.T) {
	t.Parallel()
	far, outlier := farRecords(4200), Record{ID: "outlier", Vector: []float32{0, 0, 1}}
	for name, steps := range map[string][]step{
		"in the tail":                        {adding(far[:50]...)},
		"in the index":                       {adding(far...)},
		"outlier first in the tail":          {adding(outlier), adding(far[:50]...)},
		"outlier first in a bulk add":        {adding(append([]Record{outlier}, far...)...)},
		"outlier before a bulk add":          {adding(outlier), adding(far...)},
		"outlier before small adds":          append([]step{adding(outlier)}, addingInGroups(500, far)...),
		"indexed outlier before a bulk add":  {adding(outlier), compacting, adding(far[:1024]...)},
		"indexed outliers before small adds": append([]step{adding(randomRecords(4, 1024, 3)...)}, addingInGroups(500, far)...),
		"emptied, then filled again":         {adding(outlier), compacting, deleting("outlier"), compacting, adding(far[:50]...)},
	} {
		t.Run(name, func(t *testing.T) {
			c := newSite(t).collection(t)
			start(t, c, Settings{Metric: L2}, steps...).checkPrecision(t, c, far[7].Vector, 40, farSpread)
		})
	}
}
