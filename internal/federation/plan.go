// Package federation trains a sparse linear classifier by federated averaging, as Yonetani et
// al. do. In each round, every site improves the joint weights on its own rows under an elastic
// net, and package federate averages the results by the sites' sizes.
package federation

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/table"
)

const (
	maxRounds = 10_000
	// maxWeight keeps scores finite, whatever an aggregator sends, so that clipping holds.
	maxWeight = 1e12
)

// A Plan is what all parties know of a training.
type Plan struct {
	Schema  table.Schema `json:"schema"`
	Classes []string     `json:"classes"`
	Rounds  int          `json:"rounds"`
	// L1 and L2 weigh the penalties against the mean logistic loss.
	L1 float64 `json:"l1"`
	L2 float64 `json:"l2"`
}

// NewPlan returns the default settings.
func NewPlan() Plan { return Plan{Rounds: 40, L1: 3e-3, L2: 1e-3} }

// For returns the plan for a schema, with the classes of a sample of rows.
func (p Plan) For(schema *table.Schema, sample []table.Values) Plan {
	classes := map[string]bool{}
	for _, row := range sample {
		classes[row.Label] = true
	}
	p.Schema, p.Classes = *schema, slices.Sorted(maps.Keys(classes))
	p.Schema.Columns = slices.Clone(schema.Columns)
	for i, c := range schema.Columns {
		if n := c.Numeric; n != nil { // A model has no use for the bounds, which would show the sample's extremes.
			p.Schema.Columns[i].Numeric = &table.Numeric{Mean: n.Mean, Centre: n.Centre, Unit: n.Unit}
		}
	}
	return p
}

// A State is the question of a round, and what a run resumes from.
type State struct {
	Plan Plan `json:"plan"`
	// Round counts those that are done.
	Round int `json:"round"`
	// Weights has, for each class, one for each feature and then a bias.
	Weights []float64 `json:"weights"`
}

func (p Plan) size() int { return len(p.Classes) * (p.Schema.Dim() + 1) }

// Start returns the state before the first round.
func (p Plan) Start() (State, error) {
	if len(p.Classes)*p.Schema.Dim() > model.MaxWeights {
		return State{}, fmt.Errorf("%d classes of %d features make more than %d weights", len(p.Classes), p.Schema.Dim(), model.MaxWeights)
	}
	s := State{Plan: p, Weights: make([]float64, p.size())}
	return s, s.check()
}

func (s State) check() error {
	p := s.Plan
	switch {
	case p.Rounds < 1 || p.Rounds > maxRounds || s.Round < 0 || s.Round > p.Rounds:
		return fmt.Errorf("a training has from 1 to %d rounds, and this is at %d of %d", maxRounds, s.Round, p.Rounds)
	case !(p.L1 >= 0 && p.L2 >= 0) || math.IsInf(p.L1+p.L2, 0):
		return errors.New("the penalties must be finite, and not negative")
	case p.Schema.Scale != table.Standard:
		return errors.New("the steps of training need numbers on the standard scale")
	case slices.ContainsFunc(s.Weights, func(w float64) bool { return !(math.Abs(w) <= maxWeight) }):
		return errors.New("a weight is out of range")
	case len(s.Weights) != p.size():
		return fmt.Errorf("there are %d weights, where %d are due", len(s.Weights), p.size())
	}
	return s.Model().Check()
}

// Model returns the classifier so far.
func (s State) Model() *model.File {
	f, dim := &model.File{Kind: model.Linear, Classes: s.Plan.Classes, Schema: s.Plan.Schema}, s.Plan.Schema.Dim()
	for weights := range slices.Chunk(s.Weights, dim+1) {
		f.Weights, f.Bias = append(f.Weights, weights[:dim]), append(f.Bias, weights[dim])
	}
	return f
}
