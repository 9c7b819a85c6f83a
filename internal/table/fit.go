package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/input"
)

// ClampDeviations is how far outside the training range a later value may lie. The
// index keeps a vector to about 2e-5 of its length, so a value this far out blurs
// the row's other features by 0.02 of a deviation.
const ClampDeviations = 1000

// Options direct Fit. Columns are named in any letter case.
type Options struct {
	Label string // required
	ID    string // the column of the records' ids, if any
	Scale Scale  // Standard if empty
	// KeepOrigin stops None from subtracting the means. Set it for cosine and dot,
	// whose scores that would change.
	KeepOrigin bool

	Keep        []string // features, even if they look like identifiers
	Ignore      []string // not features
	Categorical []string // features whose numbers are codes
}

// Fit learns a schema from the rows of one or more tables, reading them at most
// twice. The first table decides the columns. The notes are sentences that the user
// must see, such as which columns were left out.
func Fit(ctx context.Context, o Options, tables ...*input.Table) (s *Schema, notes []string, err error) {
	if len(tables) == 0 {
		return nil, nil, errors.New("there is no table to learn from")
	}
	if o.Scale, err = ParseScale(string(cmp.Or(o.Scale, Standard))); err != nil {
		return nil, nil, err
	}
	f := &fit{Options: o, tables: tables}
	if err := f.chooseColumns(tables[0]); err != nil {
		return nil, nil, err
	}
	if err := f.measure(ctx); err != nil {
		return nil, nil, err
	}
	if err := f.collect(ctx); err != nil {
		return nil, nil, err
	}
	f.dropIdentifiers()
	if s, err = f.schema(); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", tables[0].Name(), err)
	}
	return s, f.notes, nil
}

type fit struct {
	Options
	tables   []*input.Table
	label    *profile
	features []*profile
	rows     int64
	leftOut  []string
	notes    []string
}

func (f *fit) leaveOut(name, why string) {
	f.leftOut = append(f.leftOut, name)
	f.notes = append(f.notes, fmt.Sprintf("Left out column %.80q: %s.", name, why))
}

const likeIdentifier = "like an identifier (--keep makes it a feature)"

func (f *fit) chooseColumns(t *input.Table) error {
	if f.Label == "" {
		return errors.New("a table needs a label column: name it with --label")
	}
	var id []string
	if f.ID != "" {
		id = []string{f.ID}
	}
	roles := map[string]string{} // by folded name
	for _, option := range []struct {
		role  string
		names []string
	}{{"label", []string{f.Label}}, {"id", id}, {"ignore", f.Ignore}, {"keep", f.Keep}, {"categorical", f.Categorical}} {
		for _, name := range option.names {
			if _, err := t.Column(name); errors.Is(err, input.ErrNoColumn) {
				return fmt.Errorf("--%s: %w", option.role, err)
			}
			if other := roles[input.Fold(name)]; other != "" && other != option.role && other != "keep" {
				return fmt.Errorf("column %.80q is named by both --%s and --%s", name, other, option.role)
			}
			roles[input.Fold(name)] = option.role
		}
	}
	f.label = &profile{name: f.Label}
	for _, name := range t.Columns() {
		switch role := roles[input.Fold(name)]; {
		case role == "" && input.IsIdentifierName(name):
			f.leaveOut(name, "it is named "+likeIdentifier)
		case role == "" || role == "keep" || role == "categorical":
			f.features = append(f.features, &profile{name: name, keep: role != "", categorical: role == "categorical"})
		}
	}
	return nil
}

// eachCell visits the given columns of every row of every table.
func (f *fit) eachCell(ctx context.Context, columns []*profile, visit func(*profile, *place, string) error) error {
	for _, t := range f.tables {
		places := make([]*place, len(columns))
		for i, p := range columns {
			var err error
			if places[i], err = find(t, p.name); err != nil {
				return err
			}
		}
		for cells, err := range t.Rows() {
			if err := cmp.Or(context.Cause(ctx), err); err != nil {
				return err
			}
			for i, at := range places {
				if err := visit(columns[i], at, cells[at.index]); err != nil {
					return at.wrap(err)
				}
			}
		}
	}
	return nil
}

func (f *fit) measure(ctx context.Context) error {
	err := f.eachCell(ctx, append([]*profile{f.label}, f.features...), func(p *profile, at *place, cell string) error {
		if p != f.label {
			return p.measure(at, cell)
		}
		f.rows++
		label, err := at.label(cell)
		if p.collect(label); label == "" && err == nil {
			err = errNoLabel(cell)
		}
		return err
	})
	if err == nil && f.rows == 0 {
		err = fmt.Errorf("%s: the table has no rows", f.tables[0].Name())
	}
	for _, p := range f.features {
		err = cmp.Or(err, p.checkKind())
	}
	return err
}

func (f *fit) collect(ctx context.Context) error {
	words := slices.DeleteFunc(slices.Clone(f.features), func(p *profile) bool { return p.words == 0 })
	if len(words) == 0 {
		return nil
	}
	kept := 0
	return f.eachCell(ctx, words, func(p *profile, at *place, cell string) error {
		if kept += p.collect(at.category(cell)); kept > maxAllCategoryBytes {
			return fmt.Errorf("the table's categories take more than %d MiB: leave out columns of free text with --ignore", maxAllCategoryBytes>>20)
		}
		return nil
	})
}

func (f *fit) dropIdentifiers() {
	f.features = slices.DeleteFunc(f.features, func(p *profile) bool {
		switch why := p.whyIdentifier(f.rows); {
		case p.numbers+p.words == 0:
			f.leaveOut(p.name, "it has no values")
		case why != "" && !p.keep:
			f.leaveOut(p.name, why+", "+likeIdentifier)
		default:
			return false
		}
		return true
	})
}

func (f *fit) schema() (*Schema, error) {
	if len(f.features) == 0 {
		if len(f.leftOut) > 0 {
			return nil, fmt.Errorf("the table has no features without %s, which are empty or look like identifiers: name any real one in --keep", input.ListNames(f.leftOut))
		}
		return nil, errors.New("the table has no features, only a label")
	}
	widest := 0.0
	for _, p := range f.features {
		if p.words == 0 {
			widest = max(widest, p.deviation(f.rows))
		}
	}
	s := &Schema{Label: f.Label, ID: f.ID, Scale: f.Scale}
	for _, p := range f.features {
		if p.overflowed() {
			return nil, fmt.Errorf("column %.80q has too many categories (over %d, or over %d MiB): leave it out with --ignore", p.name, MaxFeatures, maxCategoryBytes>>20)
		}
		c := Column{Name: p.name, Categories: p.sortedCategories()}
		if p.words == 0 {
			c.Numeric = f.numeric(p, widest)
		}
		s.Columns, f.notes = append(s.Columns, c), append(f.notes, p.lookalikes()...)
	}
	f.notes = append(f.notes, f.label.lookalikes()...)
	if s.Dim() > MaxFeatures {
		most := slices.MaxFunc(s.Columns, func(a, b Column) int { return a.features() - b.features() })
		return nil, fmt.Errorf("the table makes %d features, and the limit is %d: leave out columns with --ignore (%.80q makes %d)",
			s.Dim(), MaxFeatures, most.Name, most.features())
	}
	return s, nil
}

// numeric is given the largest deviation of any column. Without scaling, that is
// the measure of how far a value can stray before it blurs the others.
func (f *fit) numeric(p *profile, widest float64) *Numeric {
	mean, deviation := min(max(p.origin+p.mean, p.min), p.max), p.deviation(f.rows)
	n := &Numeric{Mean: mean, Centre: mean, Unit: 1}
	reach := ClampDeviations * cmp.Or(widest, 1)
	if f.Scale == Standard {
		n.Unit = cmp.Or(deviation, 1)
		reach = ClampDeviations * n.Unit
	} else if f.KeepOrigin {
		n.Centre = 0
		if deviation > 0 && math.Abs(mean) > ClampDeviations*deviation {
			f.notes = append(f.notes, fmt.Sprintf("Column %.80q lies far from 0 and loses precision, as cosine and dot "+
				"do not allow subtracting its mean: use l2, or standard scaling.", p.name))
		}
	}
	n.Low, n.High = p.min-reach, p.max+reach
	return n
}
