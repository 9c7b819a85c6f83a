package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/relevance"
)

const (
	// rankingDepth is how far down a ranking counts for MAP.
	rankingDepth = 10_000
	// rankingsAtOnce bounds the memory of their hits.
	rankingsAtOnce = 32
	lsiDimension   = 128
)

// A retrieval measures a collection's search against relevance judgments.
type retrieval struct {
	*app
	judgments relevance.Judgments
	k         int

	queries    []input.Row
	ids, texts []string
	// byFile is set if the judgments name files, and not their passages.
	byFile bool
}

type retrievalJSON struct {
	Method    string  `json:"method"`
	Queries   int     `json:"queries"`
	K         int     `json:"k"`
	NDCG      float64 `json:"ndcg@10"`
	MAP       float64 `json:"map"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
}

func (a *app) evalRetrieval(ctx context.Context, c *sotto.Collection, queries queryFile, qrels string, k int, asJSON bool) (err error) {
	r := &retrieval{app: a, k: k}
	if r.judgments, err = relevance.ReadJudgments(qrels); err != nil {
		return err
	}
	d, err := c.Describe(ctx)
	if err != nil {
		return err
	}
	c, settings := c.Pin(d.ID), d.Settings
	if err := r.readQueries(ctx, settings, queries); err != nil {
		return err
	}
	if err := r.readRecords(ctx, c); err != nil {
		return err
	}
	encoder := describeEncoder(settings)
	measures, err := r.measureSearch(ctx, c)
	if err != nil {
		return err
	}
	lines := []retrievalJSON{r.line("Sotto", measures)}
	if (encoder == nil || !encoder.Pictures) && hasText(r.texts...) && hasText(r.queries[0].Document) {
		baselines, err := r.measureBaselines(ctx)
		if err != nil {
			return err
		}
		lines = append(lines, baselines...)
	}
	return r.report(lines, asJSON)
}

func hasText(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return text != "" })
}

// readQueries keeps those that have judgments.
func (r *retrieval) readQueries(ctx context.Context, settings sotto.Settings, f queryFile) error {
	unjudged, seen := 0, map[string]bool{}
	err := r.eachBatch(ctx, settings, f, func(batch []input.Row) error {
		for _, query := range batch {
			switch {
			case r.judgments[query.ID] == nil:
				unjudged++
			case seen[query.ID]:
				return fmt.Errorf("two queries have the id %.80q", query.ID)
			default:
				r.queries, seen[query.ID] = append(r.queries, query), true
			}
		}
		return nil
	})
	if err != nil {
		return err
	} else if len(r.queries) == 0 {
		return errors.New("no query has the id of one in the judgments")
	}
	if unasked := len(r.judgments) - len(r.queries); unjudged+unasked > 0 {
		r.say("Left out: %d of the queries, which have no judgment, and %d judged ones that are not among the queries.", unjudged, unasked)
	}
	return nil
}

func (r *retrieval) readRecords(ctx context.Context, c *sotto.Collection) error {
	for record, err := range c.Export(ctx) {
		if err != nil {
			return err
		}
		r.ids, r.texts = append(r.ids, record.ID), append(r.texts, record.Document)
	}
	judged := map[string]bool{}
	for _, query := range r.queries {
		for id := range r.judgments[query.ID] {
			judged[id] = true
		}
	}
	for _, r.byFile = range []bool{false, true} {
		absent := maps.Clone(judged)
		for _, id := range r.ids {
			delete(absent, r.unit(id))
		}
		if len(absent) == len(judged) {
			continue
		} else if len(absent) > 0 {
			r.say("The collection lacks %s, such as %.80q, which no search can find.",
				counted(len(absent), "judged document"), slices.Min(slices.Collect(maps.Keys(absent))))
		}
		return nil
	}
	return errors.New("no record has the id of a judged document")
}

// unit is what the judgments call a record.
func (r *retrieval) unit(id string) string {
	if file, ok := corpus.FileOf(id); ok && r.byFile {
		return file
	}
	return id
}

func (r *retrieval) measure(query input.Row, ranking []string) relevance.Measures {
	ranking = ranking[:min(len(ranking), max(rankingDepth, r.k))]
	for i, id := range ranking {
		ranking[i] = r.unit(id)
	}
	return relevance.Measure(ranking, r.judgments[query.ID], r.k)
}

func (r *retrieval) measureSearch(ctx context.Context, c *sotto.Collection) (measures []relevance.Measures, _ error) {
	for rows := range slices.Chunk(r.queries, rankingsAtOnce) {
		found, err := searchRows(ctx, c, sotto.Query{K: max(rankingDepth, r.k)}, rows)
		if err != nil {
			return nil, err
		}
		for i, hits := range found {
			ranking := make([]string, len(hits))
			for n, hit := range hits {
				ranking[n] = hit.ID
			}
			measures = append(measures, r.measure(rows[i], ranking))
		}
	}
	return measures, nil
}

// measureBaselines searches the plaintext, here on the client.
func (r *retrieval) measureBaselines(ctx context.Context) (lines []retrievalJSON, _ error) {
	words, err := lexical.NewCorpus(ctx, r.texts)
	if err != nil {
		return nil, err
	}
	lsi, err := words.LSI(ctx, lsiDimension)
	if err != nil {
		return nil, err
	}
	for i, score := range []lexical.Scorer{words.TFIDF(), words.BM25(), lsi} {
		measures := make([]relevance.Measures, len(r.queries))
		err = cmp.Or(err, parallel.Run(ctx, len(measures), func(_ context.Context, n int) error {
			measures[n] = r.measure(r.queries[n], relevance.Rank(r.ids, score(r.queries[n].Document)))
			return nil
		}))
		lines = append(lines, r.line([]string{"TF-IDF", "BM25", "LSI"}[i], measures))
	}
	return lines, err
}

func (r *retrieval) line(method string, measures []relevance.Measures) retrievalJSON {
	m := relevance.Mean(measures)
	return retrievalJSON{method, len(measures), r.k, m.NDCG, m.MAP, m.Precision, m.Recall, m.F1}
}

func (r *retrieval) report(lines []retrievalJSON, asJSON bool) error {
	at := "@" + strconv.Itoa(r.k)
	rows := [][]string{{"METHOD", "nDCG@10", "MAP", "PRECISION" + at, "RECALL" + at, "F1" + at, "QUERIES"}}
	for _, l := range lines {
		if asJSON {
			if err := r.printJSON(l); err != nil {
				return err
			}
		}
		rows = append(rows, []string{
			l.Method, fourPlaces(l.NDCG), fourPlaces(l.MAP), fourPlaces(l.Precision), fourPlaces(l.Recall), fourPlaces(l.F1), strconv.Itoa(l.Queries),
		})
	}
	if asJSON {
		return nil
	}
	return r.printTable(rows)
}
