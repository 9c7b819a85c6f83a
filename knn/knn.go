// Package knn classifies and regresses by the nearest labelled records of a
// collection. The server runs the search and the client takes the vote, so the
// server learns neither rows, labels, neighbours nor predictions.
package knn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/sottodb/sotto"
)

// Options say how neighbours become a prediction.
type Options struct {
	// K is the number of neighbours. It must be at least 1.
	K int
	// ByDistance weighs each neighbour by 1/distance instead of equally. Under
	// cosine, the distance is 1 − cosine. Neighbours at distance 0 outvote all others.
	ByDistance bool
	// Regress averages labels that are numbers, instead of counting them.
	Regress bool
}

// A Prediction has a Value if the model regresses, and otherwise a Label.
type Prediction struct {
	// Label has the most votes. Of those that tie, it is the first in byte order.
	Label string
	Value float64
}

// A Model predicts from a collection's latest records. It is safe for concurrent use.
type Model struct {
	options    Options
	collection *sotto.Collection
	settings   sotto.Settings
	query      sotto.Query
}

// New makes a model of a collection. Records without a label are passed over
// if the label is filterable, and are otherwise an error when they are near.
func New(ctx context.Context, c *sotto.Collection, o Options) (*Model, error) {
	settings, err := c.Settings(ctx)
	if err != nil {
		return nil, err
	}
	if o.ByDistance && settings.Metric == sotto.Dot {
		return nil, errors.New("the dot product is no distance to weigh by")
	}
	m := &Model{o, c, settings, sotto.Query{K: o.K}}
	if settings.Filterable == nil || slices.Contains(settings.Filterable, sotto.LabelField) {
		m.query.Where = sotto.Filter{sotto.LabelField: sotto.Filter{"$ne": nil}}
	} else {
		m.query.Documents = true
	}
	return m, nil
}

// Settings returns the collection's, as New read them.
func (m *Model) Settings() sotto.Settings { return m.settings }

// Predict returns a prediction for each vector. They share passes over the index.
func (m *Model) Predict(ctx context.Context, vectors ...[]float32) ([]Prediction, error) {
	queries := slices.Repeat([]sotto.Query{m.query}, len(vectors))
	for i, vector := range vectors {
		queries[i].Vector = vector
	}
	found, err := m.collection.SearchBatch(ctx, queries...)
	if err != nil {
		return nil, err
	}
	predictions := make([]Prediction, len(found))
	for i, hits := range found {
		if predictions[i], err = m.decide(hits); err != nil {
			return nil, err
		}
	}
	return predictions, nil
}

func (m *Model) decide(hits []sotto.Hit) (p Prediction, _ error) {
	if len(hits) == 0 {
		return p, fmt.Errorf("no record of the collection has the metadata field %q", sotto.LabelField)
	}
	weights, votes := m.weights(hits), map[string]float64{}
	var total float64
	for i, hit := range hits {
		truth, err := Truth(hit.Metadata, m.options.Regress)
		if err != nil {
			return p, fmt.Errorf("record %.80q: %w", hit.ID, err)
		}
		votes[truth.Label] += weights[i]
		p.Value, total = p.Value+weights[i]*truth.Value, total+weights[i]
	}
	p.Value /= total
	p.Label = slices.MaxFunc(slices.Sorted(maps.Keys(votes)), func(a, b string) int { return cmp.Compare(votes[a], votes[b]) })
	return p, nil
}

// weights are relative to the nearest hit's, so that none overflows.
func (m *Model) weights(hits []sotto.Hit) []float64 {
	distance := func(hit sotto.Hit) float64 {
		if m.settings.Metric == sotto.Cosine {
			return 1 - hit.Score
		}
		return hit.Score
	}
	weights := slices.Repeat([]float64{1}, len(hits))
	for i, hit := range hits {
		if m.options.ByDistance && distance(hit) > 0 {
			weights[i] = distance(hits[0]) / distance(hit)
		}
	}
	return weights
}

// Truth reads the label in a record's metadata, as the right Prediction for it.
func Truth(metadata map[string]any, regress bool) (p Prediction, err error) {
	switch label := metadata[sotto.LabelField].(type) {
	case string, json.Number, bool:
		p.Label = fmt.Sprint(label)
	case nil:
		return p, errors.New("it has no label")
	default:
		return p, errors.New("its label is not one string, number or boolean")
	}
	if !regress {
		return p, nil
	}
	value, err := strconv.ParseFloat(p.Label, 64)
	if err != nil || !(math.Abs(value) <= maxValue) {
		return p, fmt.Errorf("its label %.80q is not a number within ±%g, so there is nothing to regress", p.Label, maxValue)
	}
	return Prediction{Value: value}, nil
}

// maxValue keeps sums of squared errors finite.
const maxValue = 1e100
