package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

const maxNameBytes = 1024

// jsonLayout reads the whole file, as any record may bring a new key.
func jsonLayout(src *source) (layout, error) {
	var names []string
	columns := map[string]int{} // by folded name
	records := newJSONSplitter(src)
	for {
		err := records.eachCell(func(key, _ string) error {
			if _, known := columns[Fold(key)]; known {
				return nil
			}
			if len(names) == maxColumns || len(key) > maxNameBytes {
				return fmt.Errorf("a table has at most %d keys, of %d bytes each", maxColumns, maxNameBytes)
			}
			columns[Fold(key)], names = len(names), append(names, strings.TrimSpace(key))
			return nil
		})
		if errors.Is(err, io.EOF) {
			return layout{names: names, open: func(src *source) (cellDecoder, error) { return jsonCells(src, columns), nil }}, nil
		}
		if err != nil {
			return layout{}, err
		}
	}
}

func jsonCells(src *source, columns map[string]int) cellDecoder {
	records := newJSONSplitter(src)
	cells, seen := make([]string, len(columns)), make([]bool, len(columns))
	return func() ([]string, error) {
		clear(cells)
		clear(seen)
		return cells, records.eachCell(func(key, cell string) error {
			i, known := columns[Fold(key)]
			if !known {
				return errChanged
			}
			if seen[i] {
				return errTwice(key)
			}
			cells[i], seen[i] = cell, true
			return nil
		})
	}
}

// eachCell reads the next record as a row of a table.
func (j *jsonSplitter) eachCell(use func(key, cell string) error) error {
	record, err := j.next()
	if err != nil {
		return err
	}
	s := scanner{record}
	if !s.skip("{") {
		return s.expected(`a row such as {"age": 41, "class": "a"}`)
	}
	flat, nested := false, false
	err = s.members(func(key string) error {
		var value any
		if !s.skip("NaN") { // Python writes it for a missing value
			if err := s.decode(&value); err != nil {
				return err
			}
		}
		switch value.(type) {
		case nil, bool, string, json.Number:
			flat = true
		default:
			nested = true
		}
		return use(key, cellText(value))
	})
	if err == nil && nested && !flat {
		err = errors.New(`the object is not a row of a table: write one object for each row, as to_json(orient="records") does`)
	}
	return err
}
