// Package biometric verifies and identifies people by their templates: the vectors
// that a face or fingerprint model makes. A gallery is a collection whose records have
// the person as their label, and a person's score is that of their nearest template.
//
// The server learns neither the probe, the claimed identity nor the decision.
// [sotto.Collection.Enrol] adds people from devices that hold no key of the gallery.
package biometric

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/knn"
)

// ErrUncalibrated reports a gallery with no threshold. None suits every model.
var ErrUncalibrated = errors.New("the gallery has no threshold for a match")

// Options say how a gallery is searched.
type Options struct {
	// Threshold replaces the calibrated one: the lowest cosine or, under L2, the greatest distance.
	Threshold *float64
	// Where leaves templates out.
	Where sotto.Filter
	// Shortlist and OneStage are as in a [sotto.Query]. OneStage needs a Threshold, since
	// reduced vectors have other scores than those calibrated.
	Shortlist int
	OneStage  bool
}

// A Matcher decides on a gallery's latest records. It is safe for concurrent use.
type Matcher struct {
	collection *sotto.Collection
	settings   sotto.Settings
	options    Options
	threshold  float64
	// length, unless 0, is that of every template under L2.
	length float64
}

// New reads the gallery's settings and threshold, once.
func New(ctx context.Context, c *sotto.Collection, o Options) (*Matcher, error) {
	d, err := describe(ctx, c)
	if err != nil {
		return nil, err
	}
	m := &Matcher{collection: c.Pin(d.ID), settings: d.Settings, options: o}
	switch {
	case o.Threshold != nil && math.IsNaN(*o.Threshold):
		return nil, errors.New("the threshold is NaN")
	case o.Threshold != nil:
		m.threshold = *o.Threshold
		return m, nil
	case o.OneStage && d.Reduction != nil:
		return nil, errors.New("one stage needs a threshold of its own: the calibrated one is for the full vectors")
	}
	gallery, err := m.collection.Gallery(ctx)
	if err != nil {
		return nil, err
	} else if gallery.Calibration == nil {
		return nil, ErrUncalibrated
	}
	if m.threshold = gallery.Calibration.Threshold; gallery.Calibration.Normalised {
		m.length = gallery.Calibration.Length
	}
	return m, nil
}

func describe(ctx context.Context, c *sotto.Collection) (sotto.Description, error) {
	d, err := c.Describe(ctx)
	switch {
	case err != nil:
	case d.Metric == sotto.Dot:
		err = errors.New("a gallery needs cosine or l2: under dot, a long enough probe matches anyone")
	case d.Filterable != nil && !slices.Contains(d.Filterable, sotto.LabelField):
		err = fmt.Errorf("a gallery needs the field %q to be filterable", sotto.LabelField)
	}
	return d, err
}

// Settings returns the collection's, as New read them.
func (m *Matcher) Settings() sotto.Settings { return m.settings }

// A Decision is the outcome of one probe.
type Decision struct {
	Match bool
	// Label is the person who matched, and is otherwise empty.
	Label string
	// Nearest is the best of the people compared, and Score is theirs. It is empty if
	// there was nobody. Whoever sees scores can rebuild a template from them.
	Nearest string
	Score   float64
}

// A Claim says that a probe is of the person with a label.
type Claim struct {
	Label string
	Probe []float32
}

// Verify decides claims, one to one. A claim to be someone unknown is no match, and looks
// the same to the server as any other.
func (m *Matcher) Verify(ctx context.Context, claims ...Claim) ([]Decision, error) {
	queries := make([]sotto.Query, len(claims))
	for i, claim := range claims {
		queries[i] = m.query(claim.Probe, sotto.Filter{"$in": spellings(claim.Label)})
	}
	decisions, err := m.decide(ctx, queries)
	for i, d := range decisions {
		if d.Nearest != claims[i].Label { // such as 7.0 for 7
			decisions[i] = Decision{}
		}
	}
	return decisions, err
}

// spellings returns the values of metadata that read as a label.
func spellings(label string) []any {
	if _, err := strconv.ParseFloat(label, 64); err == nil && json.Valid([]byte(label)) {
		return []any{label, json.Number(label)}
	} else if label == "true" || label == "false" {
		return []any{label, label == "true"}
	}
	return []any{label}
}

// Identify finds who each probe is, among everyone. Records with no label are passed over.
func (m *Matcher) Identify(ctx context.Context, probes ...[]float32) ([]Decision, error) {
	queries := make([]sotto.Query, len(probes))
	for i, probe := range probes {
		queries[i] = m.query(probe, sotto.Filter{"$nin": []any{nil, ""}})
	}
	return m.decide(ctx, queries)
}

func (m *Matcher) query(probe []float32, label sotto.Filter) sotto.Query {
	where := sotto.Filter{sotto.LabelField: label}
	if len(m.options.Where) > 0 {
		where = sotto.Filter{"$and": []any{where, m.options.Where}}
	}
	// A probe that is shorter than the templates would be nearer to all of them.
	if length := lengthOf(probe); m.length > 0 && length > 0 {
		probe = slices.Clone(probe)
		for i, x := range probe {
			probe[i] = float32(float64(x) * m.length / length)
		}
	}
	// With no threshold in the query, a match and a mismatch take the same work.
	return sotto.Query{
		Vector: probe, K: 1, Where: where, Shortlist: m.options.Shortlist, OneStage: m.options.OneStage,
		// Many far templates blur all distances, and a stranger must not match for that.
		Cautious: m.settings.Metric == sotto.L2,
	}
}

func (m *Matcher) decide(ctx context.Context, queries []sotto.Query) ([]Decision, error) {
	found, err := m.collection.SearchBatch(ctx, queries...)
	if err != nil {
		return nil, err
	}
	decisions := make([]Decision, len(found))
	for i, hits := range found {
		if len(hits) == 0 {
			continue
		}
		truth, err := knn.Truth(hits[0].Metadata, false)
		if err != nil {
			return nil, fmt.Errorf("record %.80q: %w", hits[0].ID, err)
		}
		d := Decision{Match: hits[0].Score >= m.threshold, Nearest: truth.Label, Score: hits[0].Score}
		if m.settings.Metric == sotto.L2 {
			d.Match = d.Score <= m.threshold
		}
		// A model that found no face may give zeros, which under l2 are near everyone alike.
		if d.Match = d.Match && !isZero(queries[i].Vector); d.Match {
			d.Label = d.Nearest
		}
		decisions[i] = d
	}
	return decisions, nil
}

func isZero(vector []float32) bool {
	return !slices.ContainsFunc(vector, func(x float32) bool { return x != 0 })
}
