package lexical

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// A Vocabulary gives each word a column.
type Vocabulary map[string]int32

// Count returns how often each word of the vocabulary is among words.
func (v Vocabulary) Count(words []string) Vector {
	columns := make([]int32, 0, len(words))
	for _, word := range words {
		if column, ok := v[word]; ok {
			columns = append(columns, column)
		}
	}
	slices.Sort(columns)
	counts := make(Vector, 0, len(columns))
	for i, column := range columns {
		if i == 0 || column != columns[i-1] {
			counts = append(counts, Entry{Index: column})
		}
		counts[len(counts)-1].Value++
	}
	return slices.Clone(counts) // without the spare room
}

// Words returns the word of each column.
func (v Vocabulary) Words() []string {
	words := make([]string, len(v))
	for word, column := range v {
		words[column] = word
	}
	return words
}

// CountAll splits texts into words, and returns a vocabulary and each text's counts.
// The words that are in the most texts come first, and at most limit are kept.
func CountAll(ctx context.Context, texts []string, split func(string) []string, limit int) (Vocabulary, Matrix, error) {
	all, rows := Vocabulary{}, make([]Vector, len(texts))
	for i, text := range texts {
		if err := ctx.Err(); err != nil {
			return nil, Matrix{}, err
		}
		words := split(text)
		for _, word := range words {
			if _, ok := all[word]; !ok {
				all[strings.Clone(word)] = int32(len(all))
			}
		}
		rows[i] = all.Count(words)
	}

	byWord, words := Matrix{rows, len(all)}.Transpose(), all.Words()
	slices.SortStableFunc(words, func(a, b string) int { return cmp.Compare(len(byWord.Rows[all[b]]), len(byWord.Rows[all[a]])) })
	words = words[:min(limit, len(words))]
	vocabulary, kept := make(Vocabulary, len(words)), Matrix{Cols: len(texts)}
	for column, word := range words {
		vocabulary[word], kept.Rows = int32(column), append(kept.Rows, byWord.Rows[all[word]])
	}
	return vocabulary, kept.Transpose(), nil
}
