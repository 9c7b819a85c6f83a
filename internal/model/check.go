package model

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/table"
)

// The limits of a model.
const (
	MaxBytes   = 256 << 20
	MaxClasses = 1000
	// MaxWeights bounds features times classes.
	MaxWeights = 1 << 20
	// MaxSplits bounds the tests of all trees together, and MaxDepth those on one path.
	MaxSplits = 1 << 20
	MaxDepth  = 127
	MaxTrees  = 4096
)

var errTooManySplits = fmt.Errorf("the trees have more than %d splits", MaxSplits)

// Check reports why f cannot classify every row.
func (f *File) Check() error {
	if _, err := ParseKind(string(f.Kind)); err != nil {
		return err
	}
	if err := f.checkNames(); err != nil {
		return err
	}
	if f.Kind.HasTrees() {
		return f.checkTrees()
	}
	return f.checkWeights()
}

func (f *File) checkNames() error {
	if len(f.Classes) < 2 || len(f.Classes) > MaxClasses {
		return fmt.Errorf("a model needs from 2 to %d classes, and this has %d", MaxClasses, len(f.Classes))
	}
	if len(f.Schema.Columns) == 0 {
		return errors.New("the model has no schema")
	}
	if class, found := repeated(f.Classes, func(s string) string { return s }); found {
		return fmt.Errorf("the model has two classes named %.80q", class)
	}
	var names []string
	for _, c := range f.Schema.Columns {
		if category, found := repeated(c.Categories, func(s string) string { return s }); found {
			return fmt.Errorf("column %.80q has the category %.40q twice", c.Name, category)
		}
		names = append(names, c.Name)
	}
	if name, found := repeated(names, input.Fold); found {
		return fmt.Errorf("the model has two columns named %.80q, but for letter case and spacing", name)
	}
	for _, name := range f.Strict {
		if !slices.Contains(names, name) {
			return fmt.Errorf("the strict column %.80q is not in the schema", name)
		}
	}
	return nil
}

func repeated(names []string, key func(string) string) (string, bool) {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[key(name)] {
			return name, true
		}
		seen[key(name)] = true
	}
	return "", false
}

func (f *File) checkWeights() error {
	classes, numeric := len(f.Classes), 0
	for _, c := range f.Schema.Columns {
		if c.Numeric != nil && f.Kind == Bayes {
			numeric++
		}
	}
	switch {
	case len(f.Trees) > 0:
		return fmt.Errorf("a %s model has no trees", f.Kind)
	case classes*f.Schema.Dim() > MaxWeights:
		return fmt.Errorf("%d classes of %d features make more than %d weights", classes, f.Schema.Dim(), MaxWeights)
	case !isMatrix([][]float64{f.Bias}, 1, classes):
		return fmt.Errorf("the bias must be %d finite numbers, one for each class", classes)
	case !isMatrix(f.Weights, classes, f.Schema.Dim()):
		return fmt.Errorf("the weights must be %d finite numbers for each of %d classes", f.Schema.Dim(), classes)
	case !isMatrix(f.Means, classes, numeric) || !isMatrix(f.Variances, classes, numeric):
		return fmt.Errorf("the means and the variances must be %d finite numbers for each of %d classes", numeric, classes)
	case numeric > 0 && slices.Min(slices.Concat(f.Variances...)) <= 0:
		return errors.New("the variances must be above 0")
	}
	return nil
}

// isMatrix lets a matrix without columns be left out.
func isMatrix(m [][]float64, rows, columns int) bool {
	return (len(m) == rows || len(m) == 0 && columns == 0) && !slices.ContainsFunc(m, func(row []float64) bool {
		return len(row) != columns || slices.ContainsFunc(row, infinite)
	})
}

func infinite(x float64) bool { return !(math.Abs(x) <= math.MaxFloat64) }

func (f *File) checkTrees() error {
	switch {
	case len(f.Bias)+len(f.Weights)+len(f.Means)+len(f.Variances) > 0:
		return fmt.Errorf("a %s has no bias, weights, means or variances", f.Kind)
	case f.Kind == Tree && len(f.Trees) != 1:
		return fmt.Errorf("a tree model needs one tree, and this has %d", len(f.Trees))
	case len(f.Trees) == 0 || len(f.Trees) > MaxTrees:
		return fmt.Errorf("a forest needs from 1 to %d trees, and this has %d", MaxTrees, len(f.Trees))
	}
	splits := 0
	for i, nodes := range f.Trees {
		if splits += len(nodes) / 2; splits > MaxSplits {
			return errTooManySplits
		}
		if err := f.checkTree(nodes); err != nil {
			return fmt.Errorf("tree %d: %w", i, err)
		}
	}
	return nil
}

func (f *File) checkTree(nodes []Node) error {
	if len(nodes) == 0 {
		return errors.New("it has no nodes")
	}
	depths := make([]int, len(nodes)) // 0 until a parent is found
	for i, n := range nodes {
		switch {
		case i > 0 && depths[i] == 0:
			return fmt.Errorf("node %d is the child of no node before it", i)
		case depths[i] > MaxDepth:
			return fmt.Errorf("it is more than %d deep", MaxDepth)
		case n.IsLeaf() && !isMatrix([][]float64{n.Scores}, 1, len(f.Classes)):
			return fmt.Errorf("the scores of node %d must be %d finite numbers", i, len(f.Classes))
		case n.IsLeaf():
			continue
		case n.Column < 0 || n.Column >= len(f.Schema.Columns) || !n.fits(f.Schema.Columns[n.Column]):
			return fmt.Errorf("the test of node %d fits no column of the schema", i)
		}
		for _, child := range []int{n.Yes, n.No} {
			if child <= i || child >= len(nodes) || depths[child] != 0 {
				return fmt.Errorf("the children of node %d must come after it, and be its own", i)
			}
			depths[child] = depths[i] + 1
		}
	}
	return nil
}

func (n Node) fits(c table.Column) bool {
	if c.Numeric != nil {
		return len(n.Categories) == 0 && !infinite(n.Threshold)
	}
	return n.Threshold == 0 && !n.Missing && !slices.ContainsFunc(n.Categories, func(i int) bool { return i < 0 || i >= len(c.Categories) })
}
