package input

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

func readJSONLines(src *source) (decoder, error) {
	lines := newLines(src)
	vector := make([]float32, 0, maxDim)
	return func() (Row, error) {
		line, err := lines.next()
		if err != nil {
			return Row{}, err
		}
		return parseRecord(string(line), vector)
	}, nil
}

// parseRecord reads one line, appending its values to the empty slice vector.
func parseRecord(line string, vector []float32) (row Row, err error) {
	if err := checkSurrogates(line); err != nil {
		return Row{}, err
	}
	s := scanner{line}
	switch {
	case strings.HasPrefix(line, "["):
		row.Vector, err = s.vector(vector)
	case s.skip("{"):
		row, err = s.record(vector)
	default:
		err = s.expected(`a record such as {"id": "a", "vector": [1, 2]}`)
	}
	if err == nil && s.rest != "" {
		err = s.expected("the end of the line")
	}
	return row, err
}

// record reads an object's members and its closing brace.
func (s *scanner) record(vector []float32) (row Row, err error) {
	seen := make([]string, 0, 5)
	for !s.skip("}") {
		if len(seen) > 0 && !s.skip(",") {
			return row, s.expected(`"," or "}"`)
		}
		key, err := s.text("a key in double quotes")
		if err != nil {
			return row, err
		}
		if !s.skip(":") {
			return row, s.expected(`":"`)
		}
		name := strings.ToLower(strings.TrimSpace(key))
		if !slices.Contains([]string{"id", "vector", "metadata", "document", "document_base64"}, name) {
			return row, fmt.Errorf(`unknown key %.80q: it belongs in "metadata" (a record has "id", "vector", "metadata" and "document")`, key)
		}
		if slices.Contains(seen, name) {
			return row, fmt.Errorf("the key %q appears twice", name)
		}
		seen = append(seen, name)
		if s.skip("null") {
			continue
		}
		if err := s.member(name, &row, vector); err != nil {
			return row, err
		}
	}
	if row.Vector == nil {
		return row, errors.New(`the record has no "vector"`)
	}
	return row, nil
}

func (s *scanner) member(name string, row *Row, vector []float32) (err error) {
	switch name {
	case "id":
		row.ID, err = s.id()
	case "vector":
		row.Vector, err = s.vector(vector)
	case "metadata":
		row.Metadata, err = s.metadata()
	default:
		if row.Document != "" {
			return errors.New(`give "document" or "document_base64", not both`)
		}
		row.Document, err = s.document(name == "document_base64")
	}
	return err
}

func (s *scanner) id() (string, error) {
	if strings.IndexAny(s.rest, "-0123456789") == 0 {
		var number json.Number
		err := s.decode(&number)
		return number.String(), err
	}
	id, err := s.text(`a string or a number for "id"`)
	if err == nil && id == "" {
		err = errors.New(`"id" is empty: leave it out to have the row numbered`)
	}
	return id, err
}

func (s *scanner) vector(vector []float32) ([]float32, error) {
	if !s.skip("[") {
		return nil, s.expected(`an array of numbers for "vector"`)
	}
	list, rest, closed := strings.Cut(s.rest, "]")
	if !closed {
		return nil, errUnfinished
	}
	s.advance(len(s.rest) - len(rest))
	return appendValues(vector, list)
}

func (s *scanner) metadata() (metadata map[string]any, err error) {
	if !strings.HasPrefix(s.rest, "{") {
		return nil, s.expected(`an object for "metadata"`)
	}
	if err := s.decode(&metadata); err != nil {
		return nil, fmt.Errorf(`"metadata": %w`, err)
	}
	return metadata, nil
}

func (s *scanner) document(encoded bool) (string, error) {
	text, err := s.text("a string for the document")
	if err != nil || !encoded {
		return text, err
	}
	document, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", fmt.Errorf(`"document_base64": %w`, err)
	}
	return string(document), nil
}
