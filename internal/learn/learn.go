// Package learn trains the classifiers of package model. The same rows and options
// give the same model, on any number of cores.
package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/table"
)

// The defaults of Options. A private query pays for every split, so trees are few and shallow.
const (
	DefaultKind           = model.Linear
	DefaultMaxDepth       = 8
	DefaultTrees          = 16
	DefaultRegularisation = 1.0
)

// Options direct Train. Zero means the default, and a kind ignores those of other kinds.
type Options struct {
	Kind model.Kind
	// MaxDepth bounds the tests on one path of a tree, and Trees is the size of a forest.
	MaxDepth, Trees int
	// Regularisation weighs a linear model's L2 penalty. It is scikit-learn's 1/C.
	Regularisation float64
}

func (o Options) withDefaults() (Options, error) {
	o.MaxDepth, o.Trees = cmp.Or(o.MaxDepth, DefaultMaxDepth), cmp.Or(o.Trees, DefaultTrees)
	o.Regularisation = cmp.Or(o.Regularisation, DefaultRegularisation)
	var err error
	switch o.Kind, err = model.ParseKind(string(cmp.Or(o.Kind, DefaultKind))); {
	case o.MaxDepth < 1 || o.MaxDepth > model.MaxDepth:
		err = fmt.Errorf("the depth must be from 1 to %d, not %d", model.MaxDepth, o.MaxDepth)
	case o.Trees < 1 || o.Trees > model.MaxTrees:
		err = fmt.Errorf("a forest needs from 1 to %d trees, not %d", model.MaxTrees, o.Trees)
	case !(o.Regularisation > 0) || math.IsInf(o.Regularisation, 0):
		err = fmt.Errorf("the regularisation must be a finite number above 0, not %g", o.Regularisation)
	}
	return o, err
}

// Train fits a model to labelled rows that a table.Encoder has read with schema.
func Train(ctx context.Context, schema *table.Schema, rows []table.Values, o Options) (*model.File, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("there are no rows to learn from")
	}
	s, err := newSample(schema, rows)
	if err != nil {
		return nil, err
	}
	f := &model.File{Kind: o.Kind, Classes: s.classes, Schema: *schema}
	switch {
	case o.Kind.HasTrees():
		f.Trees, err = growTrees(ctx, s, o, splitLimit(len(s.classes)))
	case len(s.classes)*schema.Dim() > model.MaxWeights:
		err = fmt.Errorf("%d classes of %d features make more than %d weights: leave out columns with many categories, or train a tree",
			len(s.classes), schema.Dim(), model.MaxWeights)
	case o.Kind == model.Bayes:
		err = fitBayes(ctx, s, f)
	default:
		err = fitLinear(ctx, s, o.Regularisation, f)
	}
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(context.Cause(ctx), f.Check()); err != nil {
		return nil, err
	}
	return f, nil
}
