package main

import (
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/corpus"
	"github.com/sottodb/sotto/internal/input"
)

type answerJSON struct {
	Query string    `json:"query"`
	Hits  []hitJSON `json:"hits"`
}

type hitJSON struct {
	ID       string         `json:"id"`
	Score    *float64       `json:"score,omitempty"`
	Distance *float64       `json:"distance,omitempty"`
	Metadata map[string]any `json:"metadata"`
	Text     *string        `json:"document,omitempty"`
	Bytes    []byte         `json:"document_base64,omitempty"`
	Vector   []float32      `json:"vector,omitempty"`
}

func (s *search) printHitsJSON(queries []input.Row, found [][]sotto.Hit) error {
	for i, hits := range found {
		answer := answerJSON{queries[i].ID, make([]hitJSON, len(hits))}
		for n, hit := range hits {
			answer.Hits[n] = s.hitJSON(hit)
		}
		if err := s.printJSON(answer); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) hitJSON(hit sotto.Hit) hitJSON {
	h := hitJSON{ID: hit.ID, Score: &hit.Score, Metadata: hit.Metadata, Vector: hit.Vector}
	if s.metric == sotto.L2 {
		h.Score, h.Distance = nil, h.Score
	}
	if h.Metadata == nil {
		h.Metadata = map[string]any{}
	}
	if !utf8.ValidString(hit.Document) {
		h.Bytes = []byte(hit.Document)
	} else if s.query.Documents {
		h.Text = &hit.Document
	}
	return h
}

func measureTitle(metric sotto.Metric) string {
	if metric == sotto.L2 {
		return "DISTANCE"
	}
	return "SCORE"
}

func (s *search) printHitsTable(queries []input.Row, found [][]sotto.Hit) error {
	row := func(query, id, score string, rest []string) []string {
		cells := append([]string{query, id, score}, rest...)
		if !s.several {
			return cells[1:]
		}
		return cells
	}
	shown := columns{s.query.Vectors, s.query.Documents}
	rows := [][]string{row("QUERY", "ID", measureTitle(s.metric), shown.titles())}
	for i, hits := range found {
		for _, hit := range hits {
			if s.encoder != nil {
				hit.Metadata = withoutBookkeeping(hit.Record)
			}
			rows = append(rows, row(queries[i].ID, hit.ID, fmt.Sprintf("%.4f", hit.Score), shown.cells(hit.Record)))
		}
	}
	return s.printTable(rows)
}

// withoutBookkeeping leaves out the fields of a file's record that tell a reader nothing new.
func withoutBookkeeping(r sotto.Record) map[string]any {
	metadata := maps.Clone(r.Metadata)
	if _, ok := corpus.FileOf(r.ID); ok {
		delete(metadata, corpus.FileField)
		delete(metadata, corpus.DigestField)
	}
	return metadata
}

// printPassages sets each text under its hit, since a table has no room for it.
func (s *search) printPassages(queries []input.Row, found [][]sotto.Hit) error {
	for i, hits := range found {
		if s.several {
			s.print("Query %s", queries[i].ID)
			s.print("")
		}
		for _, hit := range hits {
			s.print("%.4f  %s  %s", hit.Score, hit.ID, metadataCell(withoutBookkeeping(hit.Record)))
			for line := range strings.Lines(hit.Document) {
				s.print("%s", strings.TrimRight("    "+strings.ReplaceAll(line, "\t", "    "), " \r\n"))
			}
			s.print("")
		}
	}
	return nil
}
