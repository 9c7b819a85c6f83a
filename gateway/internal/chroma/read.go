package chroma

import (
	"math"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway/internal/rest"
	"github.com/sottodb/sotto/gateway/internal/warm"
)

// columns gives each part of a hit that a client may ask for.
var columns = map[string]func(sotto.Hit, sotto.Metric) any{
	"embeddings": func(h sotto.Hit, _ sotto.Metric) any { return vector(h.Vector) },
	"metadatas":  func(h sotto.Hit, _ sotto.Metric) any { return shown(h.Metadata) },
	"uris":       func(h sotto.Hit, _ sotto.Metric) any { return h.Metadata[uriField] },
	"documents": func(h sotto.Hit, _ sotto.Metric) any {
		if h.Document == "" && h.Metadata[emptyField] == nil || !utf8.ValidString(h.Document) {
			return nil
		}
		return h.Document
	},
	"distances": func(h sotto.Hit, metric sotto.Metric) any {
		if metric == sotto.L2 {
			return distance(h.Score * h.Score)
		}
		return distance(1 - h.Score)
	},
}

// An include names the columns to answer with.
type include []string

func (in include) check() error {
	for _, name := range in {
		if columns[name] == nil {
			return rest.Malformed.Errorf("cannot include %.40q: use documents, embeddings, metadatas, distances or uris", name)
		}
	}
	return nil
}

// reads says what must be read beyond the catalog.
func (in include) reads(c *warm.Collection) (documents, vectors bool) {
	has := func(name string) bool { return slices.Contains(in, name) }
	return has("documents") || c.PartlyFilterable && (has("metadatas") || has("uris")), has("embeddings")
}

// answer lays hits out by column. Each column is what shape makes of its lists, one for each list of hits.
func (in include) answer(metric sotto.Metric, found [][]sotto.Hit, shape func([][]any) any) object {
	column := func(value func(sotto.Hit, sotto.Metric) any) any {
		lists := make([][]any, len(found))
		for i, hits := range found {
			lists[i] = make([]any, len(hits))
			for n, hit := range hits {
				lists[i][n] = value(hit, metric)
			}
		}
		return shape(lists)
	}
	answer := object{"include": append(include{}, in...), "ids": column(func(h sotto.Hit, _ sotto.Metric) any { return h.ID })}
	for name, value := range columns {
		if answer[name] = nil; slices.Contains(in, name) {
			answer[name] = column(value)
		}
	}
	return answer
}

type getRequest struct {
	choice
	Limit   *uint32
	Offset  uint32
	Include include
}

func get(r *http.Request, c *warm.Collection) (any, error) {
	req := getRequest{Include: include{"documents", "metadatas"}}
	if err := rest.Decode(r, &req); err != nil {
		return nil, err
	}
	if err := req.Include.check(); err != nil {
		return nil, err
	}
	s, err := req.selection(req.Limit)
	if err != nil {
		return nil, err
	}
	s.Offset = whole(req.Offset)
	s.Documents, s.Vectors = req.Include.reads(c)
	records, err := c.Select(r.Context(), s)
	if err != nil {
		return nil, err
	}
	hits := make([]sotto.Hit, len(records))
	for i, record := range records {
		hits[i].Record = record
	}
	answer := req.Include.answer(c.Metric, [][]sotto.Hit{hits}, func(lists [][]any) any { return lists[0] })
	delete(answer, "distances")
	return answer, nil
}

type queryRequest struct {
	choice
	Embeddings []vector `json:"query_embeddings"`
	Results    *uint32  `json:"n_results"`
	Include    include
}

func query(r *http.Request, c *warm.Collection) (any, error) {
	req := queryRequest{Include: include{"documents", "metadatas", "distances"}}
	if err := rest.Decode(r, &req); err != nil {
		return nil, err
	}
	queries, err := req.queries(c)
	if err != nil {
		return nil, err
	}
	found, err := c.SearchBatch(r.Context(), queries...)
	if err != nil {
		return nil, err
	}
	return req.Include.answer(c.Metric, found, func(lists [][]any) any { return lists }), nil
}

func (req queryRequest) queries(c *warm.Collection) ([]sotto.Query, error) {
	switch err := req.Include.check(); {
	case err != nil:
		return nil, err
	case req.Embeddings == nil:
		return nil, rest.Malformed.Errorf("the request has no query_embeddings")
	case len(req.Embeddings) > maxBatch:
		return nil, rest.TooLarge.Errorf("the batch has %d queries, and the limit is %d", len(req.Embeddings), maxBatch)
	case req.Results == nil:
		req.Results = new(uint32(10))
	}
	s, err := req.selection(req.Results)
	if err != nil {
		return nil, err
	}
	q := sotto.Query{K: max(s.Limit, 1), Where: s.Where, Among: &s.Subset}
	q.Documents, q.Vectors = req.Include.reads(c)
	queries := make([]sotto.Query, len(req.Embeddings))
	for i, embedding := range req.Embeddings {
		queries[i], queries[i].Vector = q, embedding
	}
	return queries, nil
}

// whole converts a count, also where an int has 32 bits.
func whole(n uint32) int { return int(min(n, math.MaxInt32)) }
