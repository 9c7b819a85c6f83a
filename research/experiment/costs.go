package experiment

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/sottodb/sotto/internal/chart"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/research/projection"
)

const (
	features = 7
	// A large database fills one block of Sotto's index, and two ciphertexts of BFV.
	largeDatabase = scan.Rows
)

// A Cost is one scheme's column in the fourth experiment. Times are medians.
type Cost struct {
	EncryptMS float64 `json:"encrypt_ms"`
	// DistanceMS is the server's time with one stored vector, and DecryptMS the user's to read that answer.
	DistanceMS float64 `json:"distance_ms"`
	DecryptMS  float64 `json:"decrypt_ms"`
	// ScanMS is the server's time with 2,048 stored vectors.
	ScanMS float64 `json:"scan_ms"`
	// Expansion is a query's bytes over its float32 vector's. StoredExpansion is the same for the 2,048.
	Expansion       float64 `json:"expansion"`
	StoredExpansion float64 `json:"stored_expansion"`
	// WorstError is the most that any distance was off by.
	WorstError float64 `json:"worst_error"`
}

// Costs is the fourth experiment.
type Costs struct {
	Projection Cost `json:"projection"`
	BFV        Cost `json:"bfv"`
	Sotto      Cost `json:"sotto"`
}

// An exchange is a scheme with a database. Each of its three steps leaves its work for the next.
type exchange interface {
	encrypt(query []float32) error
	answer() error
	decrypt() ([]float32, error)
	bytes() (query, stored int)
}

// A trial is an exchange, and what it has taken so far.
type trial struct {
	exchange
	stored []float32
	times  [3][]float64
	worst  float64
}

func (t *trial) run(query []float32) error {
	var distances []float32
	for i, step := range []func() error{
		func() error { return t.encrypt(query) },
		t.answer,
		func() (err error) { distances, err = t.decrypt(); return err },
	} {
		start := time.Now()
		if err := step(); err != nil {
			return err
		}
		t.times[i] = append(t.times[i], float64(time.Since(start))/float64(time.Millisecond))
	}
	for row := range len(t.stored) / features {
		t.worst = max(t.worst, math.Abs(float64(distances[row])-projection.Distance.Of(query, t.stored[row*features:])))
	}
	return nil
}

func (t *trial) median(step int) float64 {
	return slices.Sorted(slices.Values(t.times[step]))[len(t.times[step])/2]
}

// Compare times the schemes in turn on the same vectors, for some rounds, and checks every distance.
func Compare(ctx context.Context, rounds int, rng *rand.Rand) (*Costs, error) {
	trusted, err := projection.Train(ctx, projection.Params{Features: features}, rng)
	if err != nil {
		return nil, err
	}
	stored := projection.Synthetic(largeDatabase, features, rng)
	var trials []*trial
	for _, open := range []func([]float32) (exchange, error){
		func(stored []float32) (exchange, error) { return newProjected(trusted.Deal(rng), stored, rng) }, newBFV, newIndexed,
	} {
		for _, stored := range [][]float32{stored[:features], stored} {
			e, err := open(stored)
			if err != nil {
				return nil, err
			}
			trials = append(trials, &trial{exchange: e, stored: stored})
		}
	}
	const perRound = 5 // most of which find the caches warm
	for range rounds {
		queries := projection.Synthetic(perRound, features, rng)
		for _, t := range trials {
			for query := range slices.Chunk(queries, features) {
				if err := cmp.Or(context.Cause(ctx), t.run(query)); err != nil {
					return nil, err
				}
			}
		}
	}
	costs := new(Costs)
	for i, c := range costs.columns() {
		one, many := trials[2*i], trials[2*i+1]
		queryBytes, storedBytes := many.bytes()
		*c = Cost{
			EncryptMS: one.median(0), DistanceMS: one.median(1), DecryptMS: one.median(2), ScanMS: many.median(1),
			Expansion: float64(queryBytes) / (4 * features), StoredExpansion: float64(storedBytes) / float64(4*len(stored)),
			WorstError: max(one.worst, many.worst),
		}
	}
	return costs, nil
}

var schemeNames = []string{"projection", "BFV", "Sotto"}

func (c *Costs) columns() []*Cost { return []*Cost{&c.Projection, &c.BFV, &c.Sotto} }

// Table puts the paper's two columns after the three that were measured.
func (c *Costs) Table() [][]string {
	row := func(name string, figure func(*Cost) float64, paperProjection, paperBFV string) []string {
		cells := []string{name}
		for _, cost := range c.columns() {
			cells = append(cells, rounded(figure(cost)))
		}
		return append(cells, paperProjection, paperBFV)
	}
	return [][]string{
		slices.Concat([]string{"figure"}, schemeNames, []string{"paper's projection", "paper's BFV"}),
		row("encrypt a vector, ms", func(c *Cost) float64 { return c.EncryptMS }, "0.061", "0.6076"),
		row("one distance, ms", func(c *Cost) float64 { return c.DistanceMS }, "0.0654", "0.5816"),
		row("decrypt it, ms", func(c *Cost) float64 { return c.DecryptMS }, "", ""),
		row("2048 distances, ms", func(c *Cost) float64 { return c.ScanMS }, "", ""),
		row("expansion of a query", func(c *Cost) float64 { return c.Expansion }, "60", "987"),
		row("expansion of 2048 vectors", func(c *Cost) float64 { return c.StoredExpansion }, "", ""),
		row("worst error", func(c *Cost) float64 { return c.WorstError }, "", ""),
	}
}

// Save writes costs.csv, and a plot of the times and one of the sizes.
func (c *Costs) Save(folder string) error {
	if err := saveCSV(folder, "costs.csv", c.Table()); err != nil {
		return err
	}
	times := chart.Lines{Title: "Time", Y: "ms", Categories: []string{"encrypt", "one distance", "decrypt", "2,048 distances"}}
	sizes := chart.Lines{Title: "Expansion", Y: "times the float32 vectors", Categories: []string{"a query", "2,048 stored vectors"}}
	add := func(to *chart.Lines, name string, values ...float64) {
		series := chart.Series{Name: name, Style: chart.Marks}
		for x, y := range values {
			series.Points = append(series.Points, [2]float64{float64(x), max(y, 1e-6)}) // a coarse clock can read 0
		}
		to.Series = append(to.Series, series)
	}
	for i, cost := range c.columns() {
		add(&times, schemeNames[i], cost.EncryptMS, cost.DistanceMS, cost.DecryptMS, cost.ScanMS)
		add(&sizes, schemeNames[i], cost.Expansion, cost.StoredExpansion)
	}
	return errors.Join(times.Save(filepath.Join(folder, "costs-time.png")), sizes.Save(filepath.Join(folder, "costs-size.png")))
}
