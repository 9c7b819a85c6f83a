package table

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sottodb/sotto/internal/input"
)

// A place is one column of an open table.
type place struct {
	table *input.Table
	index int
	name  string
}

func find(t *input.Table, name string) (*place, error) {
	index, err := t.Column(name)
	if err != nil {
		return nil, err
	}
	return &place{t, index, name}, nil
}

// String names the column in the row last read.
func (p *place) String() string { return fmt.Sprintf("%v, column %.80q", p.table.Position(), p.name) }

func (p *place) wrap(err error) error { return fmt.Errorf("%v: %w", p, err) }

// isMissing leaves out "none" and "-", which are often categories.
func isMissing(cell string) bool {
	switch cell {
	case "", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "NaT", "NULL", "null", "None", `\N`:
		return true
	}
	return false
}

// number reads a cell that is not missing. Beyond float64, it is an infinity.
func (p *place) number(cell string) (float64, error) {
	plain, err := p.table.Plain(p.index, cell)
	if err != nil {
		return 0, err
	}
	x, _ := strconv.ParseFloat(plain, 64) // Plain has checked the syntax
	return x, nil
}

// category returns one spelling for a value, whichever program saved it.
func (p *place) category(cell string) string {
	if isMissing(cell) {
		return ""
	}
	if whole, cut := strings.CutSuffix(cell, ".0"); cut { // pandas, once a column has a gap
		if _, err := p.number(cell); err == nil && whole != "" {
			return whole
		}
	}
	return norm.NFC.String(cell)
}

// label is like category, but numbers get a decimal point, for regression.
func (p *place) label(cell string) (string, error) {
	if cell == "None" { // more likely a class than a gap
		return cell, nil
	}
	plain, err := p.table.Plain(p.index, cell)
	if errors.Is(err, input.ErrNotNumber) {
		plain, err = cell, nil
	}
	return p.category(plain), err
}

// loose is the same for categories that were probably meant to be one.
func loose(category string) string { return strings.TrimSuffix(input.Fold(category), ".") }
