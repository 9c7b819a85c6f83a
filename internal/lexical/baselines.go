package lexical

import (
	"context"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/tensor"
)

const (
	bm25K1 = 1.2
	bm25B  = 0.75

	// LSI finds its directions in at most this many texts, and words.
	maxLSITexts = 30_000
	maxLSIWords = 100_000
)

// A Scorer returns a query's score for each text of a corpus, in their order.
// Higher is better. It is safe for concurrent use.
type Scorer func(query string) []float32

// A Corpus is the counted words of texts, from which the baselines are made.
type Corpus struct {
	vocabulary Vocabulary
	counts     Matrix
}

// NewCorpus counts the [Words] of texts. It fails only if ctx ends.
func NewCorpus(ctx context.Context, texts []string) (*Corpus, error) {
	vocabulary, counts, err := CountAll(ctx, texts, Words, math.MaxInt)
	if err != nil {
		return nil, err
	}
	return &Corpus{vocabulary, counts}, nil
}

func (c *Corpus) count(query string) Vector { return c.vocabulary.Count(Words(query)) }

// BM25 scores by Okapi BM25.
func (c *Corpus) BM25() Scorer {
	lengths, total := make([]float64, len(c.counts.Rows)), 0.0
	for i, row := range c.counts.Rows {
		for _, e := range row {
			lengths[i] += float64(e.Value)
		}
		total += lengths[i]
	}
	weights, postings, mean := OddsWeights(c.counts), c.counts.Transpose(), total/float64(len(lengths))
	for word, texts := range postings.Rows {
		for i, e := range texts {
			count := float64(e.Value)
			texts[i].Value = weights[word] * float32(count*(bm25K1+1)/(count+bm25K1*(1-bm25B+bm25B*lengths[e.Index]/mean)))
		}
	}
	return func(query string) []float32 { return postings.combine(c.count(query)) }
}

func (c *Corpus) weighted() (Weights, Matrix) {
	weights, rows := SmoothWeights(c.counts), make([]Vector, len(c.counts.Rows))
	for i, row := range c.counts.Rows {
		rows[i] = slices.Clone(row)
	}
	return weights, weights.ApplyAll(Matrix{rows, c.counts.Cols})
}

// TFIDF scores by the cosine of TF-IDF vectors.
func (c *Corpus) TFIDF() Scorer {
	weights, texts := c.weighted()
	postings := texts.Transpose()
	return func(query string) []float32 { return postings.combine(weights.Apply(c.count(query))) }
}

// LSI scores by the cosine of TF-IDF vectors along the corpus's main directions,
// of which it takes the given number.
func (c *Corpus) LSI(ctx context.Context, dimension int) (Scorer, error) {
	weights, texts := c.weighted()
	sample := Matrix{make([]Vector, min(len(texts.Rows), maxLSITexts)), min(texts.Cols, maxLSIWords)}
	for i := range sample.Rows {
		sample.Rows[i] = texts.Rows[int64(i)*int64(len(texts.Rows))/int64(len(sample.Rows))].Before(maxLSIWords)
	}
	directions, _, err := SVD(ctx, sample, dimension, Exact, 0)
	if err != nil {
		return nil, err
	}
	project := func(dst []float32, v Vector) []float32 {
		tensor.MulAddSparse(dst, v.Before(maxLSIWords), directions)
		tensor.Unit(dst)
		return dst
	}
	points := tensor.New(len(texts.Rows), dimension)
	for i, row := range texts.Rows {
		project(points.Row(i), row)
	}
	return func(query string) []float32 {
		point, scores := project(make([]float32, dimension), weights.Apply(c.count(query))), make([]float32, points.Rows)
		for i := range scores {
			scores[i] = tensor.Dot(point, points.Row(i))
		}
		return scores
	}, nil
}
