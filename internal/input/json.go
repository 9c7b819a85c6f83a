package input

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

func readJSON(src *source) (decoder, error) {
	records := newJSONSplitter(src)
	vector := make([]float32, 0, maxDim)
	return func() (Row, error) {
		record, err := records.next()
		if err != nil {
			return Row{}, err
		}
		return parseRecord(record, vector)
	}, nil
}

// parseRecord reads one record, appending its values to the empty slice vector.
func parseRecord(record string, vector []float32) (row Row, err error) {
	s := scanner{record}
	switch {
	case strings.HasPrefix(record, "["):
		row.Vector, err = s.vector(vector)
	case s.skip("{"):
		row, err = s.record(vector)
	default:
		err = s.expected(`a record such as {"id": "a", "vector": [1, 2]}`)
	}
	return row, err
}

// aliases are other programs' names for a record's keys.
var aliases = map[string]string{"embedding": "vector", "_id": "id", "text": "document"}

// record reads an object's members and its closing brace. A title, as BEIR's corpora
// have it, heads the document and is a field of the metadata.
func (s *scanner) record(vector []float32) (row Row, err error) {
	seen := make([]string, 0, 6)
	var title string
	var hasText bool
	err = s.members(func(key string) (err error) {
		name := strings.ToLower(strings.TrimSpace(key))
		name = cmp.Or(aliases[name], name)
		if !slices.Contains([]string{"id", "vector", "metadata", "document", "document_base64", "title"}, name) {
			return fmt.Errorf(`unknown key %.80q: it belongs in "metadata" (a record has "id", "vector", "metadata" and "document"; %s)`, key, tableHint)
		}
		if slices.Contains(seen, name) {
			return errTwice(name)
		}
		if seen = append(seen, name); s.skip("null") {
			return nil
		}
		if hasText = hasText || name == "document" || name == "title"; name == "title" {
			title, err = s.text(`a string for "title"`)
			return err
		}
		return s.member(name, &row, vector)
	})
	if err == nil && row.Vector == nil && !hasText {
		err = errors.New(`the record has no "vector", and no "text" to make one from`)
	}
	if title != "" {
		row.Set("title", title)
		row.Document = strings.TrimSuffix(title+"\n"+row.Document, "\n")
	}
	return row, err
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
