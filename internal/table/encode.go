package table

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/sottodb/sotto/internal/input"
)

// An Encoder applies a schema to tables, and counts the cells that it could not
// take as they were.
type Encoder struct {
	Schema *Schema
	// NeedLabel refuses rows without a label, and NeedID those without an id if the
	// schema has a column for it. Otherwise they are passed on where present.
	NeedLabel, NeedID bool

	Unseen  Tally // categories that training did not have, encoded as all zeros
	Clamped Tally // numbers more than ClampDeviations outside the training range
}

// A Tally counts cells.
type Tally struct {
	Count int64
	First string // such as `a.csv, line 7, column "colour": "teal"`
}

func (t *Tally) add(at *place, cell string) {
	if t.Count++; t.Count == 1 {
		t.First = fmt.Sprintf("%v: %.40q", at, cell)
	}
}

// Rows yields each row of t, with its label as a string in the metadata field
// "label", or ends with one error that names its place. A row's Vector is valid
// only until the next row.
func (e *Encoder) Rows(t *input.Table) iter.Seq2[input.Row, error] {
	return func(yield func(input.Row, error) bool) {
		b, err := e.bind(t)
		if err != nil {
			yield(input.Row{}, err)
			return
		}
		for cells, err := range t.Rows() {
			var row input.Row
			if err == nil {
				row, err = b.encode(cells)
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// A binding is an Encoder with its columns found in one table.
type binding struct {
	*Encoder
	label, id *place // nil if absent
	columns   []boundColumn
	vector    []float32
}

type boundColumn struct {
	*place
	numeric      *Numeric
	features     []float32      // its part of the vector
	exact, loose map[string]int // a category's feature; -1 if two are alike
}

func (e *Encoder) bind(t *input.Table) (b *binding, err error) {
	b = &binding{Encoder: e, vector: make([]float32, e.Schema.Dim())}
	if b.label, err = find(t, e.Schema.Label); err != nil && (e.NeedLabel || !errors.Is(err, input.ErrNoColumn)) {
		return nil, err
	}
	if e.Schema.ID != "" {
		if b.id, err = find(t, e.Schema.ID); err != nil && (e.NeedID || !errors.Is(err, input.ErrNoColumn)) {
			return nil, err
		}
	}
	rest := b.vector
	for _, c := range e.Schema.Columns {
		bound := boundColumn{numeric: c.Numeric, features: rest[:c.features()], exact: map[string]int{}, loose: map[string]int{}}
		if bound.place, err = find(t, c.Name); err != nil {
			return nil, err
		}
		for i, category := range c.Categories {
			bound.exact[category] = i
			if _, taken := bound.loose[loose(category)]; taken {
				i = -1
			}
			bound.loose[loose(category)] = i
		}
		b.columns, rest = append(b.columns, bound), rest[c.features():]
	}
	return b, nil
}

func errNoLabel(cell string) error {
	return fmt.Errorf("the row has no label (the cell is %q): give it one, or delete the row", cell)
}

func (b *binding) encode(cells []string) (input.Row, error) {
	row := input.Row{Vector: b.vector}
	for _, c := range b.columns {
		if c.numeric == nil {
			b.setCategory(c, cells[c.index])
		} else if err := b.setNumber(c, cells[c.index]); err != nil {
			return input.Row{}, c.wrap(err)
		}
	}
	err := identify(&row, cells, b.id, b.label, b.NeedID, b.NeedLabel)
	return row, err
}

// identify gives a row its id and label, from those columns that are not nil.
func identify(row *input.Row, cells []string, id, label *place, needID, needLabel bool) error {
	if id != nil {
		if row.ID = strings.Clone(cells[id.index]); row.ID == "" && needID {
			return id.wrap(errors.New("the row has no id"))
		}
	}
	if label == nil {
		return nil
	}
	text, err := label.label(cells[label.index])
	if text == "" && err == nil && needLabel {
		err = errNoLabel(cells[label.index])
	}
	if err != nil {
		return label.wrap(err)
	}
	if text != "" {
		row.Set("label", strings.Clone(text))
	}
	return nil
}

func (b *binding) setNumber(c boundColumn, cell string) (err error) {
	x := c.numeric.Mean
	if !isMissing(cell) {
		if x, err = c.number(cell); err != nil {
			return err
		}
	}
	clamped := min(max(x, c.numeric.Low), c.numeric.High)
	if clamped != x {
		b.Clamped.add(c.place, cell)
	}
	c.features[0] = c.numeric.feature(clamped)
	return nil
}

func (b *binding) setCategory(c boundColumn, cell string) {
	clear(c.features)
	category := c.category(cell)
	i, found := c.exact[category]
	if !found { // "true" from Parquet is the "True" of a CSV file
		i, found = c.loose[loose(category)]
	}
	if found && i >= 0 {
		c.features[i] = 1
	} else {
		b.Unseen.add(c.place, cell)
	}
}
