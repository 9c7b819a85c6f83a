package sotto

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/sottodb/sotto/internal/filter"
	"github.com/sottodb/sotto/internal/view"
)

// A Query asks for the records nearest to a vector.
type Query struct {
	Vector []float32
	// K is the most hits to return. It must be at least 1.
	K int
	// Where is applied before the K best are chosen.
	Where Filter
	// Among, if set, narrows the records further. Queries may share one.
	Among *Subset
	// Threshold, if set, is the lowest score to return or, under L2, the greatest distance.
	Threshold *float64
	// Documents and Vectors read those parts of the hits, without showing the
	// server which. Metadata that is not filterable comes with Documents.
	Documents, Vectors bool

	// Cautious moves each score to the far end of what fixed point leaves open. Under L2
	// that is much, for vectors far from most of the collection's.
	Cautious bool

	// A collection with a [Reduction] is searched in two stages. Its index gives a
	// Shortlist, whose full vectors are read, unseen, and give the hits and their
	// scores. The default is 50 or twice K, whichever is more.
	Shortlist int
	// OneStage skips the second, and gives the scores of the reduced vectors.
	OneStage bool
}

// A QueryError says why one query of a batch is invalid. None was sent to the store.
type QueryError struct {
	// Index counts the queries before it.
	Index int
	Err   error
	alone bool
}

func (e *QueryError) Error() string {
	if e.alone {
		return e.Err.Error()
	}
	return fmt.Sprintf("query %d: %v", e.Index, e.Err)
}

// Is makes it an [ErrInvalid].
func (e *QueryError) Is(target error) bool { return target == ErrInvalid }

// A Hit is a record that a search found.
type Hit struct {
	Record
	// Score is the cosine or dot product, where higher is nearer. Under L2 it is
	// the distance, where lower is nearer.
	Score float64
}

// Search returns the nearest records, nearest first, and ties in the byte order
// of their ids. Scores are computed in fixed point, and a cosine is off by
// about 2e-5.
func (c *Collection) Search(ctx context.Context, query Query) ([]Hit, error) {
	hits, err := c.SearchBatch(ctx, query)
	if err != nil {
		return nil, err
	}
	return hits[0], nil
}

// SearchBatch answers many queries on one version. They share passes over the
// index, which is faster than asking one by one.
func (c *Collection) SearchBatch(ctx context.Context, queries ...Query) ([][]Hit, error) {
	blank := c.blankAhead()
	w, v, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	defer w.end()
	w.blank = blank
	filters, err := v.checkQueries(queries)
	if err != nil {
		return nil, err
	}
	var found [][]match
	readsMore := slices.ContainsFunc(queries, func(q Query) bool { return q.Vectors || q.Documents })
	for some := range slices.Chunk(queries, v.queriesPerPass()) {
		matches, err := w.searchOnce(ctx, v, some, filters[len(found):])
		if err == nil {
			err = w.rescore(ctx, v, some, matches, len(found)+len(some) == len(queries) && !readsMore)
		}
		if err != nil {
			return nil, err
		}
		found = append(found, matches...)
	}
	return w.describe(ctx, v, queries, found)
}

// checkQueries compiles the filters. Neighbours with equal filters share one.
func (v *contents) checkQueries(queries []Query) ([]*filter.Filter, error) {
	filters := make([]*filter.Filter, len(queries))
	for i, q := range queries {
		err := checkVector(q.Vector, v.scheme.Dimension)
		switch {
		case err != nil:
		case q.K < 1:
			err = fmt.Errorf("k is %d, and must be at least 1", q.K)
		case q.Shortlist != 0 && q.Shortlist < q.K:
			err = fmt.Errorf("the shortlist is %d, and must be at least k, which is %d", q.Shortlist, q.K)
		case q.Threshold != nil && math.IsNaN(*q.Threshold):
			err = errors.New("the threshold is NaN")
		case i > 0 && reflect.DeepEqual(q.Where, queries[i-1].Where):
			filters[i] = filters[i-1]
		default:
			filters[i], err = q.Where.compile(v.manifest.Filterable)
		}
		if err != nil {
			return nil, &QueryError{i, err, len(queries) == 1}
		}
	}
	return filters, nil
}

func (q Query) parts() parts {
	return parts{vectors: q.Vectors, documents: q.Documents, kept: q.Among.testsDocuments()}
}

// A match is a hit before it is read.
type match struct {
	view.Ref
	score float64
}

// describe reads the hits. Each query counts for its full K, however few it found.
func (w *work) describe(ctx context.Context, v *contents, queries []Query, found [][]match) ([][]Hit, error) {
	// Queries that want the same parts share one read.
	type group struct {
		refs     []view.Ref
		count    int
		fetching *fetching
		records  []Record
	}
	var groups []*group
	byParts := map[parts]*group{}
	for i, q := range queries {
		p := q.parts()
		if byParts[p] == nil {
			byParts[p] = &group{fetching: &fetching{parts: p}}
			groups = append(groups, byParts[p])
		}
		g := byParts[p]
		g.count += min(q.K, publicSize(v.manifest))
		for _, m := range found[i] {
			g.refs = append(g.refs, m.Ref)
		}
	}
	var err error
	for _, g := range groups {
		if g.fetching, err = w.fetch(ctx, v, g.refs, g.count, g.fetching.parts); err != nil {
			return nil, err
		}
	}
	w.end()
	for _, g := range groups {
		if g.records, err = g.fetching.open(ctx); err != nil {
			return nil, err
		}
	}

	hits := make([][]Hit, len(queries))
	for i, q := range queries {
		g := byParts[q.parts()]
		for n, m := range found[i] {
			hits[i] = append(hits[i], Hit{g.records[n], m.score})
		}
		g.records = g.records[len(found[i]):]
	}
	return hits, nil
}
