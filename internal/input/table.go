package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"sync/atomic"
)

// A layout is what the start of a file says about its table.
type layout struct {
	names []string
	notation
	open func(*source) (cellDecoder, error) // given the file from its start
}

// A cellDecoder is a decoder for the rows of a table.
type cellDecoder func() ([]string, error)

var errChanged = errors.New("the file changed while it was being read")

// A Table is a CSV, TSV, Parquet or JSON file as named columns of text. It can be
// read any number of times, even from a pipe.
type Table struct {
	layout
	file    *source
	data    *io.SectionReader
	columns map[string][]int // by folded name
	read    atomic.Int64
	at      Position
}

// OpenTable reads a table's names. The path "-" reads stdin, or os.Stdin if that is nil.
func OpenTable(path string, stdin io.Reader) (*Table, error) {
	file, err := openSource(path, cmp.Or(stdin, io.Reader(os.Stdin)), new(atomic.Int64))
	if err != nil {
		return nil, err
	}
	t := &Table{file: file, at: file.at, columns: map[string][]int{}}
	if err := t.readLayout(); err != nil {
		t.Close()
		return nil, t.at.wrap(err)
	}
	for i, name := range t.names {
		t.names[i] = cmp.Or(strings.TrimSpace(name), fmt.Sprint("Unnamed: ", i)) // as pandas calls it
		key := Fold(t.names[i])
		t.columns[key] = append(t.columns[key], i)
	}
	return t, nil
}

// MadeTable reads CSV that was made from what is at a path, and gives it that name.
func MadeTable(path string, csv io.Reader) (*Table, error) {
	t, err := OpenTable(stdinPath, csv)
	if err == nil {
		t.at.File = path
	}
	return t, err
}

func (t *Table) readLayout() error {
	extension, err := t.file.extension()
	if err != nil {
		return err
	}
	format := formats[extension]
	if format.table == nil {
		return errors.New("the file has no named columns: a table is CSV, TSV, Parquet, JSON or JSON Lines")
	}
	if t.data, err = t.file.rest(0); err != nil {
		return err
	}
	src := t.rewind()
	if t.layout, err = format.table(src); err != nil {
		t.at = src.at
		return err
	}
	if len(t.names) == 0 {
		return errors.New("the file is empty")
	}
	return nil
}

func (t *Table) rewind() *source {
	t.read.Store(0)
	data := io.NewSectionReader(t.data, 0, t.data.Size())
	src := newSource(t.Name(), data, &t.read)
	src.data = data
	return src
}

// Close releases the file.
func (t *Table) Close() { t.file.close() }

// Name returns the file's name as messages give it.
func (t *Table) Name() string { return t.at.File }

// Columns returns the columns' names, none of which is empty.
func (t *Table) Columns() []string { return slices.Clone(t.names) }

// ErrNoColumn is the cause when a table lacks a column.
var ErrNoColumn = errors.New("no column")

// Column finds the one column with a name, in any letter case and spacing.
func (t *Table) Column(name string) (int, error) {
	switch found := t.columns[Fold(name)]; len(found) {
	case 0:
		return -1, fmt.Errorf("%s: %w is named %.80q: the header has %s", t.Name(), ErrNoColumn, name, ListNames(t.names))
	case 1:
		return found[0], nil
	default:
		return -1, fmt.Errorf("%s: columns %d and %d are both named %.80q: rename one", t.Name(), found[0]+1, found[1]+1, name)
	}
}

// Progress returns the bytes read in this pass and their total. It may be called
// from any goroutine.
func (t *Table) Progress() (read, total int64) { return t.read.Load(), t.data.Size() }

// Position returns the place of the row last yielded.
func (t *Table) Position() Position { return t.at }

// Rows yields each row from the first, or ends with one error that names its place.
// A row has a cell for each column, without surrounding spaces and empty for a null.
// It is valid until the next row, and a cell that is kept holds on to its whole line.
func (t *Table) Rows() iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		src := t.rewind()
		next, err := t.open(src)
		for err == nil {
			var cells []string
			if cells, err = next(); err == nil && len(cells) != len(t.names) {
				err = errChanged
			}
			if err != nil {
				break
			}
			for i, cell := range cells {
				cells[i] = strings.TrimSpace(cell)
			}
			if t.at = src.at; !yield(cells, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, src.at.wrap(err))
		}
	}
}
