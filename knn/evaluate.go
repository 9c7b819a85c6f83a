package knn

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// An Outcome is a prediction beside what it should have been.
type Outcome struct{ Truth, Predicted Prediction }

// Rates measure how well one label, or the mean label, is predicted. A rate
// with nothing to count is 0.
type Rates struct {
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
}

// A Class is the outcome for one label.
type Class struct {
	Label string `json:"label"`
	// Rows is how many rows truly have the label, and Predicted what they were taken for.
	Rows      int            `json:"rows"`
	Predicted map[string]int `json:"predicted"`
	Rates
}

// A Classification sums up predicted labels. Its Rates are the unweighted means
// of its Classes'.
type Classification struct {
	Rows     int     `json:"rows"`
	Correct  int     `json:"correct"`
	Accuracy float64 `json:"accuracy"`
	Rates
	// Classes has every label that is true or predicted, in byte order.
	Classes []Class `json:"classes"`
}

// Classify sums up the outcomes of a classifier.
func Classify(outcomes []Outcome) Classification {
	classes, taken := map[string]*Class{}, map[string]int{}
	class := func(label string) *Class {
		if classes[label] == nil {
			classes[label] = &Class{Label: label, Predicted: map[string]int{}}
		}
		return classes[label]
	}
	for _, o := range outcomes {
		truth, predicted := class(o.Truth.Label), class(o.Predicted.Label)
		truth.Rows++
		truth.Predicted[predicted.Label]++
		taken[predicted.Label]++
	}
	all, n := Classification{Rows: len(outcomes)}, float64(len(classes))
	for _, label := range slices.Sorted(maps.Keys(classes)) {
		c := classes[label]
		right := c.Predicted[label]
		c.Rates = Rates{share(right, taken[label]), share(right, c.Rows), share(2*right, taken[label]+c.Rows)}
		all.Rates = Rates{all.Precision + c.Precision/n, all.Recall + c.Recall/n, all.F1 + c.F1/n}
		all.Classes, all.Correct = append(all.Classes, *c), all.Correct+right
	}
	all.Accuracy = share(all.Correct, all.Rows)
	return all
}

// maxShownClasses keeps a confusion matrix readable, and its size from growing as their square.
const maxShownClasses = 40

// Confusion returns the matrix [true][predicted]. If there are over 40 labels,
// it keeps those with the most mistakes.
func (r Classification) Confusion() (labels []string, counts [][]int) {
	mistakes := func(c Class) int { return c.Rows - c.Predicted[c.Label] }
	shown := slices.SortedStableFunc(slices.Values(r.Classes), func(a, b Class) int { return mistakes(b) - mistakes(a) })
	shown = shown[:min(len(shown), maxShownClasses)]
	slices.SortFunc(shown, func(a, b Class) int { return strings.Compare(a.Label, b.Label) })
	for _, truth := range shown {
		var row []int
		for _, predicted := range shown {
			row = append(row, truth.Predicted[predicted.Label])
		}
		labels, counts = append(labels, truth.Label), append(counts, row)
	}
	return labels, counts
}

func share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

// A Regression sums up predicted values.
type Regression struct {
	Rows int     `json:"rows"`
	RMSE float64 `json:"rmse"`
	// R2 is nil if the true values are all the same, which leaves nothing to explain.
	R2 *float64 `json:"r2"`
}

// Regress sums up the outcomes of a regression.
func Regress(outcomes []Outcome) Regression {
	var mean, spread, squares float64
	for i, o := range outcomes {
		step, miss := o.Truth.Value-mean, o.Truth.Value-o.Predicted.Value
		mean += step / float64(i+1)
		spread, squares = spread+step*(o.Truth.Value-mean), squares+miss*miss
	}
	r := Regression{Rows: len(outcomes), RMSE: math.Sqrt(squares / float64(max(len(outcomes), 1)))}
	if spread > 0 {
		r.R2 = new(1 - squares/spread)
	}
	return r
}
