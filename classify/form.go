// Package classify serves a classifier so that its client learns only each row's class,
// and the model's owner only how many rows there were. It follows Bost, Popa, Tu and
// Goldwasser (Machine Learning Classification over Encrypted Data), on the blocks of
// package mpc, and holds against parties that follow the protocol.
//
// The owner passes [NewService] to a server, and a client calls [Dial] and
// [Client.Classify]. docs/models.md says who learns what.
package classify

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/table"
)

// A Form is what a client is told about a model: enough to fill in a row.
type Form struct {
	// Kind is "bayes", "linear", "tree" or "forest".
	Kind    string   `json:"kind"`
	Classes []string `json:"classes"`
	Columns []Column `json:"columns"`
	// ID names the column of the rows' ids, if training had one.
	ID string `json:"id,omitempty"`
}

// A Column holds numbers, unless it has categories.
type Column struct {
	Name string `json:"name"`
	// Categories has "" for the missing value, if training met one.
	Categories []string `json:"categories,omitempty"`
	// Strict makes a missing number or an unseen category an error.
	Strict bool `json:"strict,omitempty"`
}

// A Row has a value for each column of a Form: a number, or NaN if that is missing; a
// category's place among the column's, or -1 for any other.
//
//secretflow:secret
type Row []float64

func formOf(f *model.File) Form {
	form := Form{Kind: string(f.Kind), Classes: f.Classes, ID: f.Schema.ID}
	for _, c := range f.Schema.Columns {
		form.Columns = append(form.Columns, Column{c.Name, c.Categories, slices.Contains(f.Strict, c.Name)})
	}
	return form
}

func (c Column) numeric() bool { return len(c.Categories) == 0 }

func (f Form) hasTrees() bool { return model.Kind(f.Kind).HasTrees() }

// Check reports why a row cannot be classified. The limits are the same for all models
// of a kind, so they tell nothing of one. No error quotes a value.
//
//secretflow:declassify timing: the client checks its own rows in the clear, before it sends anything
func (f Form) Check(row Row) error {
	if len(row) != len(f.Columns) {
		return fmt.Errorf("the row has %d values, and the model has %d columns", len(row), len(f.Columns))
	}
	for i, c := range f.Columns {
		if err := f.checkValue(c, row[i]); err != nil {
			return fmt.Errorf("column %.80q: %w", c.Name, err)
		}
	}
	// A small number is negligible beside others. Alone, its rounding could decide the class.
	const smallest = step / tolerance
	if size := max(slices.Max(row), -slices.Min(row)); size > 0 && size < smallest && !f.hasTrees() && f.allNumeric() {
		return fmt.Errorf("every number is within ±%.2g, too small for a %s model", smallest, f.Kind)
	}
	return nil
}

func (f Form) allNumeric() bool {
	return !slices.ContainsFunc(f.Columns, func(c Column) bool { return !c.numeric() })
}

func (f Form) checkValue(c Column, x float64) error {
	switch {
	case !c.numeric() && (x != math.Trunc(x) || x < -1 || x >= float64(len(c.Categories))):
		return fmt.Errorf("the value is not -1 or the place of one of %d categories", len(c.Categories))
	case c.Strict && !c.numeric() && x < 0:
		return errors.New("the model takes only the categories that it was trained on")
	case c.Strict && math.IsNaN(x):
		return errors.New("the value is missing, and the model cannot do without it")
	case math.IsInf(x, 0):
		return errors.New("the number is infinite")
	case !f.hasTrees() && math.Abs(x) >= largest:
		return fmt.Errorf("the number is beyond ±%.2g, the range of a %s model", largest, f.Kind)
	}
	return nil
}

func (f Form) checkAll(rows []Row) error {
	for i, row := range rows {
		if err := f.Check(row); err != nil {
			return fmt.Errorf("row %d, %w", i, err)
		}
	}
	return nil
}

func (f Form) labels(classes []int) []string {
	labels := make([]string, len(classes))
	for i, class := range classes {
		labels[i] = f.Classes[class]
	}
	return labels
}

// validate holds a form that came from elsewhere to the limits of a model.
func (f Form) validate() error {
	features := 0
	for _, c := range f.Columns {
		features += max(1, len(c.Categories))
	}
	if _, err := model.ParseKind(f.Kind); err != nil {
		return err
	}
	if k := len(f.Classes); k < 2 || k > model.MaxClasses || features < 1 || features > table.MaxFeatures || !f.hasTrees() && k*features > model.MaxWeights {
		return fmt.Errorf("no model has %d classes and %d features", k, features)
	}
	return nil
}
