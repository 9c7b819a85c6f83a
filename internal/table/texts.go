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

// A field is a column of metadata. If most of its cells are numbers or booleans, those
// are stored as such, so that one odd cell does not hide the others from a filter.
type field struct {
	*place
	cells, numbers, booleans int
	// codes is set if some number is one, such as 007 or +4930123. All are then text.
	codes bool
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
		if !slices.Contains(taken, index) {
			_, err := t.Column(name) // of two with one name, one would be lost
			b.fields, failures = append(b.fields, field{place: &place{t, index, name}, codes: slices.Contains(codes, index)}), append(failures, err)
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

func isBoolean(cell string) bool {
	return strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
}

func (f *field) see(cell string) {
	if isMissing(cell) {
		return
	}
	if f.cells++; isBoolean(cell) {
		f.booleans++
	} else if plain, err := f.table.Plain(f.index, cell); !errors.Is(err, input.ErrNotNumber) {
		f.numbers++
		f.codes = f.codes || err == nil && !json.Valid([]byte(asJSON(plain)))
	}
}

// asJSON gives .5 its zero, and takes the point off 5.
func asJSON(number string) string {
	if digits := strings.TrimPrefix(number, "-"); digits[0] == '.' {
		number = number[:len(number)-len(digits)] + "0" + digits
	}
	return strings.TrimSuffix(number, ".")
}

// value is nil for a gap.
func (f *field) value(cell string) (any, error) {
	numbers, booleans := !f.codes && 2*f.numbers >= f.cells, !f.codes && 2*f.booleans >= f.cells
	switch {
	case cell == "" || (numbers || booleans) && isMissing(cell):
		return nil, nil
	case booleans && isBoolean(cell):
		return strings.EqualFold(cell, "true"), nil
	case numbers:
		if plain, err := f.table.Plain(f.index, cell); err == nil {
			return json.Number(asJSON(plain)), nil
		} else if !errors.Is(err, input.ErrNotNumber) {
			return nil, err
		}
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
