package table

import (
	"errors"
	"fmt"
	"iter"
	"math"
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
	return eachRow(e, t, (*binding).encode)
}

// Values is a row before it is scaled, clamped or spread over features.
type Values struct {
	ID, Label string
	// Cells has a value for each column of the schema: a number, or NaN if that is
	// missing; a category's place among the column's, or -1 if it is unseen.
	Cells []float64
}

// Values is Rows for those who need the cells. Each row has a slice of its own.
func (e *Encoder) Values(t *input.Table) iter.Seq2[Values, error] {
	return eachRow(e, t, (*binding).values)
}

func eachRow[Row any](e *Encoder, t *input.Table, read func(*binding, []string) (Row, error)) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var none Row
		b, err := e.bind(t)
		if err != nil {
			yield(none, err)
			return
		}
		for cells, err := range t.Rows() {
			row := none
			if err == nil {
				row, err = read(b, cells)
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
		x, err := b.value(c, cells[c.index])
		switch {
		case err != nil:
			return input.Row{}, err
		case c.numeric != nil:
			b.setNumber(c, x, cells[c.index])
		default:
			if clear(c.features); x >= 0 {
				c.features[int(x)] = 1
			}
		}
	}
	err := identify(&row, cells, b.id, b.label, b.NeedID, b.NeedLabel)
	return row, err
}

func (b *binding) values(cells []string) (v Values, err error) {
	v.Cells = make([]float64, len(b.columns))
	for i, c := range b.columns {
		if v.Cells[i], err = b.value(c, cells[c.index]); err != nil {
			return Values{}, err
		}
	}
	var row input.Row
	err = identify(&row, cells, b.id, b.label, b.NeedID, b.NeedLabel)
	v.ID = row.ID
	v.Label, _ = row.Metadata["label"].(string)
	return v, err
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

// value reads one of Values.Cells.
func (b *binding) value(c boundColumn, cell string) (float64, error) {
	switch {
	case c.numeric == nil:
		return float64(b.categoryOf(c, cell)), nil
	case isMissing(cell):
		return math.NaN(), nil
	}
	x, err := c.number(cell)
	if err != nil {
		return 0, c.wrap(err)
	}
	return x, nil
}

func (b *binding) categoryOf(c boundColumn, cell string) int {
	category := c.category(cell)
	i, found := c.exact[category]
	if !found { // "true" from Parquet is the "True" of a CSV file
		i, found = c.loose[loose(category)]
	}
	if !found || i < 0 {
		b.Unseen.add(c.place, cell)
		return -1
	}
	return i
}

func (b *binding) setNumber(c boundColumn, x float64, cell string) {
	if math.IsNaN(x) {
		x = c.numeric.Mean
	}
	if n := c.numeric; n.bounded() && (x < n.Low || x > n.High) {
		x = min(max(x, n.Low), n.High)
		b.Clamped.add(c.place, cell)
	}
	c.features[0] = c.numeric.feature(x)
}
