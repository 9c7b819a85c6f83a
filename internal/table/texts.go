package table

import (
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/sottodb/sotto/internal/input"
)

// Texts yields each row of t with one column as its document and no vector, or ends
// with one error that names its place. The other columns are its metadata, apart
// from those that the options name.
func Texts(t *input.Table, column string, o Options) iter.Seq2[input.Row, error] {
	return func(yield func(input.Row, error) bool) {
		b, err := bindTexts(t, column, o)
		if err != nil {
			yield(input.Row{}, err)
			return
		}
		for cells, err := range t.Rows() {
			var row input.Row
			if err == nil {
				row, err = b.read(cells)
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

type textBinding struct {
	text, id, label *place
	fields          []field
}

// A field is a column of metadata. It holds numbers or booleans if all its cells do,
// so that a filter treats every row alike.
type field struct {
	*place
	numbers, booleans bool
}

func bindTexts(t *input.Table, column string, o Options) (*textBinding, error) {
	var taken, codes []int
	var failures []error
	look := func(name string, among *[]int) *place {
		if name == "" {
			return nil
		}
		p, err := find(t, name)
		if failures = append(failures, err); err == nil {
			*among = append(*among, p.index)
		}
		return p
	}
	b := &textBinding{text: look(column, &taken), id: look(o.ID, &taken), label: look(o.Label, &taken)}
	for _, name := range o.Ignore {
		look(name, &taken)
	}
	for _, name := range o.Categorical {
		look(name, &codes)
	}
	for index, name := range t.Columns() {
		if typed := !slices.Contains(codes, index); !slices.Contains(taken, index) {
			_, err := t.Column(name) // of two with one name, one would be lost
			b.fields, failures = append(b.fields, field{&place{t, index, name}, typed, typed}), append(failures, err)
		}
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		return nil, failures[i]
	}
	for cells, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		for i := range b.fields {
			b.fields[i].see(cells[b.fields[i].index])
		}
	}
	return b, nil
}

func (f *field) see(cell string) {
	if isMissing(cell) {
		return
	}
	f.booleans = f.booleans && (strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"))
	if f.numbers {
		// JSON's syntax keeps codes such as 007 and +4930123 as text.
		plain, err := f.table.Plain(f.index, cell)
		f.numbers = !errors.Is(err, input.ErrNotNumber) && (err != nil || json.Valid([]byte(plain)))
	}
}

// value is nil for a gap.
func (f *field) value(cell string) (any, error) {
	switch {
	case cell == "" || (f.numbers || f.booleans) && isMissing(cell):
		return nil, nil
	case f.numbers:
		plain, err := f.table.Plain(f.index, cell)
		return json.Number(plain), err
	case f.booleans:
		return strings.EqualFold(cell, "true"), nil
	}
	return cell, nil
}

func (b *textBinding) read(cells []string) (input.Row, error) {
	row := input.Row{Document: strings.ReplaceAll(cells[b.text.index], "\r\n", "\n")}
	for _, f := range b.fields {
		value, err := f.value(cells[f.index])
		if err != nil {
			return row, f.wrap(err)
		} else if value != nil {
			row.Set(f.name, value)
		}
	}
	err := identify(&row, cells, b.id, b.label, true, false)
	return row, err
}
