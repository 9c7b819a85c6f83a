// Package audit plays the three scenarios of Ibrahim, Farouk and Fakhr against their
// projection scheme and, by the same methods, against Sotto's index. It makes its own
// vectors and keys, and touches no store.
//
// A method that fails shows nothing about other methods. docs/scheme.md argues for the index.
package audit

import (
	"context"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/sottodb/sotto/research/projection"
)

// The limits of [Options].
const (
	MinKeys  = 2
	MaxKeys  = 8
	MaxKnown = rowsPerKey / 2
)

const (
	features   = 7
	rowsPerKey = 128
	// A score is beyond chance if it is this many standard deviations above those of shuffles.
	shuffles, deviations = 100, 5
)

// Options size an audit.
type Options struct {
	// Keys is how many each side draws from.
	Keys int
	// Known is how many plaintexts of each key the second scenario is given.
	Known int
}

// Check reports an option that is out of range.
func (o Options) Check() error {
	if o.Keys < MinKeys || o.Keys > MaxKeys {
		return fmt.Errorf("the keys must be from %d to %d, not %d", MinKeys, MaxKeys, o.Keys)
	} else if o.Known < 1 || o.Known > MaxKnown {
		return fmt.Errorf("the known plaintexts must be from 1 to %d, not %d", MaxKnown, o.Known)
	}
	return nil
}

// A Finding is how much one method recovers from each target.
type Finding struct {
	Scenario   string `json:"scenario"`
	Recovers   string `json:"recovers"`
	Measure    string `json:"measure"`
	Projection Score  `json:"projection"`
	Sotto      Score  `json:"sotto"`
}

// A Score is 1 for a full recovery.
type Score struct {
	Value float64 `json:"score"`
	// Chance is the mean score of the same guesses against a shuffled truth, and
	// Limit the most that luck explains.
	Chance float64 `json:"chance"`
	Limit  float64 `json:"chance_limit"`
	Leaks  bool    `json:"leaks"`
}

// Guesses are a method's output, about some items.
type guesses struct {
	items int
	// score compares the guess about each item i with the truth about item order[i].
	score func(order []int) float64
}

func (g guesses) judge(rng *rand.Rand) Score {
	var luck []float64
	for range shuffles {
		luck = append(luck, g.score(rng.Perm(g.items)))
	}
	order := make([]int, g.items)
	for i := range order {
		order[i] = i
	}
	mean, deviation := stat.MeanStdDev(luck, nil)
	s := Score{Value: g.score(order), Chance: mean, Limit: mean + deviations*deviation}
	s.Leaks = s.Value > s.Limit
	return s
}

var methods = []struct {
	Finding
	guess func(*scene, context.Context) (guesses, error)
}{
	{Finding{Scenario: "ciphertexts only", Recovers: "groups by key", Measure: "pairs rightly joined"}, (*scene).groups},
	{Finding{Scenario: "ciphertexts only", Recovers: "distances", Measure: "correlation"}, (*scene).distances},
	{Finding{Scenario: "known plaintexts", Recovers: "keys, to forge with", Measure: "correlation"}, (*scene).forgeries},
	{Finding{Scenario: "known plaintexts", Recovers: "other plaintexts", Measure: "correlation"}, (*scene).decryptions},
	{Finding{Scenario: "imitating user", Recovers: "others' results", Measure: "correlation"}, (*scene).imitation},
}

// Run returns a finding for each method.
func Run(ctx context.Context, o Options, rng *rand.Rand) ([]Finding, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	vectors := projection.Synthetic(rowsPerKey*o.Keys, features, rng)
	scheme, err := projected(ctx, vectors, o, rng)
	if err != nil {
		return nil, err
	}
	index := indexed(vectors, o, rng)
	var findings []Finding
	for _, m := range methods {
		var scores []Score
		for _, s := range []*scene{scheme, index} {
			g, err := m.guess(s, ctx)
			if err != nil {
				return nil, fmt.Errorf("recovering %s: %w", m.Recovers, err)
			}
			scores = append(scores, g.judge(rng))
		}
		m.Projection, m.Sotto = scores[0], scores[1]
		findings = append(findings, m.Finding)
	}
	return findings, nil
}
