package relevance

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sottodb/sotto/internal/input"
)

const (
	maxTextBytes = 256 << 20
	maxGain      = 1e6
)

// Judgments holds, by query id and then by document id, the gain of each judged document.
type Judgments map[string]map[string]float64

// The columns of a judgment.
const (
	queryColumn = iota
	documentColumn
	gainColumn
)

// columnNames are what headers call the columns, in lower case and without punctuation.
var columnNames = [][]string{
	queryColumn:    {"queryid", "qid", "topicid", "query", "topic"},
	documentColumn: {"corpusid", "docid", "documentid", "docno", "pid", "passageid", "document", "doc"},
	gainColumn:     {"score", "relevance", "rel", "gain", "grade", "label"},
}

// ReadJudgments reads rows of a query, a document and a score, as BEIR has them,
// or TREC's rows, which have one more column in second place. With a header, the
// columns may come in any order. The path "-" reads standard input.
func ReadJudgments(path string) (Judgments, error) {
	r, read := &reader{judgments: Judgments{}}, (*reader).readText
	switch filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")) {
	case ".tsv", ".csv", ".json", ".jsonl", ".ndjson", ".parquet":
		read = (*reader).readTable
	}
	if path == "-" {
		read = (*reader).readTable
	}
	if err := read(r, path); err != nil {
		return nil, err
	}
	if len(r.judgments) == 0 {
		return nil, fmt.Errorf("%s: the file has no judgments", path)
	}
	return r.judgments, nil
}

type reader struct {
	judgments Judgments
	columns   []int // where each column is, once the first row has been seen
	width     int
}

func (r *reader) readTable(path string) error {
	table, err := input.OpenTable(path, nil)
	if err != nil {
		return err
	}
	defer table.Close()
	add := func(cells []string) error {
		if len(cells) == 1 { // TREC's spaces, under a table's name
			cells = strings.Fields(cells[0])
		}
		return r.add(cells, table.Plain)
	}
	first := table.Columns()
	for i, name := range first {
		if name == fmt.Sprint("Unnamed: ", i) { // it may be a judgment, with a gap
			first[i] = ""
		}
	}
	if err := add(first); err != nil {
		return fmt.Errorf("%s, first row: %w", table.Name(), err)
	}
	for cells, err := range table.Rows() {
		if err != nil {
			return err
		}
		if err := add(cells); err != nil {
			return fmt.Errorf("%s: %w", table.Position(), err)
		}
	}
	return nil
}

// readText reads columns that tabs or else spaces separate.
func (r *reader) readText(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, textunicode.BOMOverride(transform.Nop)), maxTextBytes+1))
	switch {
	case err != nil:
		return err
	case len(text) > maxTextBytes:
		return fmt.Errorf("%s: the file is longer than %d MiB", path, maxTextBytes>>20)
	case !utf8.Valid(text):
		return fmt.Errorf("%s: invalid UTF-8: save the file as UTF-8 text, without compression", path)
	}
	at := input.Position{File: path, Unit: "line"}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
		at.Index++
		cells := strings.Split(strings.TrimSpace(line), "\t")
		if len(cells) < len(columnNames) {
			cells = strings.Fields(line)
		}
		if err := r.add(cells, func(_ int, cell string) (string, error) { return cell, nil }); err != nil {
			return fmt.Errorf("%s: %w", at, err)
		}
	}
	return nil
}

// add takes the next row. plain rewrites a number from the file's notation.
func (r *reader) add(cells []string, plain func(column int, cell string) (string, error)) error {
	if strings.Join(cells, "") == "" {
		return nil
	}
	if r.columns == nil {
		if r.columns, r.width = namedColumns(cells), len(cells); r.columns != nil {
			return nil
		}
		if r.width != 3 && r.width != 4 {
			return fmt.Errorf("the row has %s, but a judgment has a query-id, a corpus-id and a score", input.ListNames(cells))
		}
		r.columns = []int{0, r.width - 2, r.width - 1}
	}
	if len(cells) != r.width {
		return fmt.Errorf("the row has %d cells, but the first has %d", len(cells), r.width)
	}
	cell := func(column int) string { return strings.TrimSpace(cells[r.columns[column]]) }
	query, document := cell(queryColumn), cell(documentColumn)
	if query == "" || document == "" {
		return errors.New("an id is missing")
	}
	number, err := plain(r.columns[gainColumn], cell(gainColumn))
	if err != nil && !errors.Is(err, input.ErrNotNumber) {
		return err
	}
	gain, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(gain) || math.Abs(gain) > maxGain {
		return fmt.Errorf("the score %.40q is not a number of up to a million: the columns are query-id, corpus-id and score", cell(gainColumn))
	}
	if r.judgments[query] == nil {
		r.judgments[query] = map[string]float64{}
	}
	if earlier, ok := r.judgments[query][document]; ok && earlier != gain {
		return fmt.Errorf("document %.80q has the scores %g and %g for query %.80q: keep one", document, earlier, gain, query)
	}
	r.judgments[query][document] = gain
	return nil
}

// namedColumns returns nil unless the cells name all the columns.
func namedColumns(cells []string) (columns []int) {
	bare := make([]string, len(cells))
	for i, cell := range cells {
		bare[i] = strings.Join(strings.FieldsFunc(input.Fold(cell), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
	}
	for _, names := range columnNames {
		i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(bare, name) })
		if i < 0 {
			return nil
		}
		columns = append(columns, slices.Index(bare, names[i]))
	}
	return columns
}
