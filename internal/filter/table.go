package filter

import (
	"slices"
	"sync"

	"github.com/sottodb/sotto/internal/parallel"
)

// maxColumns bounds the columns that a table keeps.
const maxColumns = 16

// A Table is the metadata of a fixed list of records. It extracts a column when a
// filter first names a field, and keeps those used last. It is safe for
// concurrent use.
type Table struct {
	rows     int
	metadata func(row int) []byte

	mu      sync.Mutex
	columns []column // least recently used first
}

type column struct {
	field field
	pages func() []*page // extracts them on the first call
}

// NewTable returns a table whose rows are what metadata returns: a JSON object,
// or empty for none. It is called from several goroutines at once, and what it
// returns for a row must never change.
func NewTable(rows int, metadata func(row int) []byte) *Table {
	return &Table{rows: rows, metadata: metadata}
}

func (t *Table) column(f field) []*page {
	t.mu.Lock()
	var c column
	if i := slices.IndexFunc(t.columns, func(c column) bool { return c.field == f }); i >= 0 {
		c = t.columns[i]
		t.columns = slices.Delete(t.columns, i, i+1)
	} else {
		c = column{f, sync.OnceValue(func() []*page { return t.extract(f) })}
	}
	if t.columns = append(t.columns, c); len(t.columns) > maxColumns {
		t.columns = slices.Delete(t.columns, 0, 1)
	}
	t.mu.Unlock()
	return c.pages()
}

func (t *Table) extract(f field) []*page {
	pages := make([]*page, (t.rows+pageRows-1)/pageRows)
	parallel.Each(len(pages), func(i int) {
		first := i * pageRows
		pages[i] = newPage(f, min(pageRows, t.rows-first), func(row int) []byte { return t.metadata(first + row) })
	})
	return pages
}

func (t *Table) noRows() []uint64 { return make([]uint64, (t.rows+63)/64) }

// invert flips a bitmap in place, leaving no bit set past the last row.
func (t *Table) invert(rows []uint64) []uint64 {
	for i := range rows {
		rows[i] = ^rows[i]
	}
	if used := t.rows % 64; used != 0 {
		rows[len(rows)-1] &= 1<<used - 1
	}
	return rows
}
