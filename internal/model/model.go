// Package model is the JSON file of a classifier, which docs/models.md describes.
// Training and sottodb.export_model write it, and package classify serves it.
package model

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sottodb/sotto/internal/table"
)

const (
	format  = "sotto-model"
	version = 1
)

// A Kind is a family of classifiers.
type Kind string

// The kinds.
const (
	Bayes  Kind = "bayes"
	Linear Kind = "linear"
	Tree   Kind = "tree"
	Forest Kind = "forest"
)

// ParseKind accepts the name of a kind.
func ParseKind(name string) (Kind, error) {
	if kind := Kind(name); slices.Contains([]Kind{Bayes, Linear, Tree, Forest}, kind) {
		return kind, nil
	}
	return "", fmt.Errorf("unknown kind %.40q: use bayes, linear, tree or forest", name)
}

// HasTrees tells the kinds that use File.Trees from those that use File.Weights.
func (k Kind) HasTrees() bool { return k == Tree || k == Forest }

// A File gives each class a score. The highest wins, and the first of equals.
type File struct {
	Kind    Kind     `json:"kind"`
	Classes []string `json:"classes"`
	// Schema turns a row into features. Its bounds do not apply: nothing is clamped.
	Schema table.Schema `json:"schema"`
	// Strict names the columns where a missing number or an unseen category is an error.
	Strict []string `json:"strict,omitempty"`

	// A class's score is its bias plus its weights times the features.
	Bias    []float64   `json:"bias,omitempty"`
	Weights [][]float64 `json:"weights,omitempty"`
	// Under Bayes, the feature of the i-th numeric column also adds its log density in
	// the normal distribution of Means[class][i] and Variances[class][i].
	Means     [][]float64 `json:"means,omitempty"`
	Variances [][]float64 `json:"variances,omitempty"`

	// With trees, the scores are the sums of the leaves that a row reaches. A tree's
	// first node is its root, and children come after their parents.
	Trees [][]Node `json:"trees,omitempty"`
}

// A Node is a leaf if it has Scores, and otherwise a test of one column.
type Node struct {
	Scores []float64 `json:"scores,omitempty"`

	// Column counts the schema's columns from 0.
	Column int `json:"column,omitempty"`
	// A number passes if it is at most Threshold, as the table has it: unscaled, in float64.
	// Missing says whether a missing number passes.
	Threshold float64 `json:"threshold,omitempty"`
	Missing   bool    `json:"missing,omitempty"`
	// Categories are the places, among the column's, of those that pass. No unseen one does.
	Categories []int `json:"categories,omitempty"`
	// Yes is the next node for a row that passes, and No for any other.
	Yes int `json:"yes,omitempty"`
	No  int `json:"no,omitempty"`
}

// IsLeaf reports whether a walk ends at n.
func (n Node) IsLeaf() bool { return len(n.Scores) > 0 }

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// Encode writes f, unless Parse would refuse it.
func (f *File) Encode() ([]byte, error) {
	if err := f.Check(); err != nil {
		return nil, err
	}
	data, err := json.Marshal(struct {
		header
		*File
	}{header{format, version}, f})
	return append(data, '\n'), err
}

// Parse reads and checks a file.
func Parse(data []byte) (*File, error) {
	if err := CheckLengths(data); err != nil {
		return nil, err
	}
	var read struct {
		header
		File
	}
	switch err := json.Unmarshal(data, &read); {
	case read.Format == format && read.Version > version:
		return nil, fmt.Errorf("the model has version %d, which needs a newer Sotto", read.Version)
	case read.Format != format || read.Version != version:
		return nil, notModel(err)
	case err != nil:
		return nil, fmt.Errorf("the model is damaged: %w", err)
	}
	return &read.File, read.Check()
}

func notModel(cause error) error {
	const what = "this is not a model, which is JSON from `sotto model train` or sottodb.export_model"
	if cause != nil {
		return fmt.Errorf("%s: %w", what, cause)
	}
	return fmt.Errorf("%s: it lacks \"format\": %q and \"version\": %d", what, format, version)
}
