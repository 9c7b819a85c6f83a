package relevance

import (
	"path/filepath"
	"strings"

	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

// Texts are documents or queries, in the order of their file.
type Texts struct{ IDs, Texts []string }

// A Set is a test collection, for the benchmark and for tests.
type Set struct {
	Corpus, Queries Texts
	Judgments       Judgments
}

// ReadSet reads corpus.jsonl.gz, queries.jsonl and qrels.tsv, in BEIR's form, from a folder.
func ReadSet(folder string) (s Set, err error) {
	if s.Corpus, err = readTexts(filepath.Join(folder, "corpus.jsonl.gz"), "title", "text"); err != nil {
		return s, err
	}
	if s.Queries, err = readTexts(filepath.Join(folder, "queries.jsonl"), "text"); err != nil {
		return s, err
	}
	s.Judgments, err = ReadJudgments(filepath.Join(folder, "qrels.tsv"))
	return s, err
}

func readTexts(path string, fields ...string) (t Texts, err error) {
	table, err := input.OpenTable(path, nil)
	if err != nil {
		return t, err
	}
	defer table.Close()
	var columns []int
	for _, name := range append([]string{"_id"}, fields...) {
		column, err := table.Column(name)
		if err != nil {
			return t, err
		}
		columns = append(columns, column)
	}
	for cells, err := range table.Rows() {
		if err != nil {
			return t, err
		}
		for i, column := range columns[1:] {
			fields[i] = cells[column]
		}
		t.IDs, t.Texts = append(t.IDs, cells[columns[0]]), append(t.Texts, strings.Join(fields, " "))
	}
	return t, nil
}

// Measure ranks the whole corpus for each query, by the scores that it gives the
// documents, and returns the means.
func (s Set) Measure(score func(query string) []float32, k int) Measures {
	all := make([]Measures, len(s.Queries.IDs))
	for i, id := range s.Queries.IDs {
		all[i] = Measure(Rank(s.Corpus.IDs, score(s.Queries.Texts[i])), s.Judgments[id], k)
	}
	return Mean(all)
}

// MeasureEncoder ranks by the inner product of a query's vector with each document's.
func (s Set) MeasureEncoder(encode func(text string) []float32, k int) Measures {
	documents := make([][]float32, len(s.Corpus.Texts))
	parallel.Each(len(documents), func(i int) { documents[i] = encode(s.Corpus.Texts[i]) })
	return s.Measure(func(query string) []float32 {
		vector, scores := encode(query), make([]float32, len(documents))
		for i, document := range documents {
			scores[i] = tensor.Dot(vector, document)
		}
		return scores
	}, k)
}
