// Package modeltest evaluates a model in plain float64, for tests to compare with.
package modeltest

import (
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/model"
)

// Scores returns each class's score for the Cells of a table.Values. It ignores f.Strict.
func Scores(f *model.File, cells []float64) []float64 {
	scores := make([]float64, len(f.Classes))
	for _, nodes := range f.Trees {
		for class, score := range leaf(f, nodes, cells).Scores {
			scores[class] += score
		}
	}
	for class, bias := range f.Bias {
		scores[class] = bias + evidence(f, class, cells)
	}
	return scores
}

// Predict returns the first class with the highest score.
func Predict(f *model.File, cells []float64) string {
	scores := Scores(f, cells)
	return f.Classes[max(0, slices.Index(scores, slices.Max(scores)))]
}

func leaf(f *model.File, nodes []model.Node, cells []float64) model.Node {
	n := nodes[0]
	for !n.IsLeaf() {
		x := cells[n.Column]
		passes := x <= n.Threshold || math.IsNaN(x) && n.Missing
		if f.Schema.Columns[n.Column].Numeric == nil {
			passes = slices.Contains(n.Categories, int(x))
		}
		if passes {
			n = nodes[n.Yes]
		} else {
			n = nodes[n.No]
		}
	}
	return n
}

func evidence(f *model.File, class int, cells []float64) (sum float64) {
	weights, numeric := f.Weights[class], 0
	for i, c := range f.Schema.Columns {
		x := cells[i]
		if c.Numeric == nil {
			if x >= 0 {
				sum += weights[int(x)]
			}
			weights = weights[len(c.Categories):]
			continue
		}
		if math.IsNaN(x) {
			x = c.Numeric.Mean
		}
		x = (x - c.Numeric.Centre) / c.Numeric.Unit
		sum += weights[0] * x
		if f.Kind == model.Bayes {
			away, variance := x-f.Means[class][numeric], f.Variances[class][numeric]
			sum -= (math.Log(2*math.Pi*variance) + away*away/variance) / 2
		}
		weights, numeric = weights[1:], numeric+1
	}
	return sum
}
