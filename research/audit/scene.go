package audit

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/research/internal/engine"
	"github.com/sottodb/sotto/research/projection"
)

// A scene is a target with a database. The methods cannot tell which kind of target it is.
type scene struct {
	Options
	rng *rand.Rand
	// plain is each stored vector, seen what the host has of it, and key what it was encrypted under.
	plain, seen [][]float32
	key         []int
	// ask runs the whole protocol for one row. It returns what the host saw of the query,
	// and the distance that the user learned.
	ask func(query []float32, row int) (seen []float32, distance float32, _ error)
}

func rowsOf(values []float32, width int) [][]float32 {
	return slices.Collect(slices.Chunk(values, width))
}

func converted[To, From float32 | float64](from []From) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}

// members lists the rows under each key.
func (s *scene) members() [][]int {
	rows := make([][]int, s.Keys)
	for row, key := range s.key {
		rows[key] = append(rows[key], row)
	}
	return rows
}

// enoughExamples is twice what determines the projection scheme's SVR.
func (o Options) enoughExamples() int {
	return 2 * projection.Params{Features: features, Keys: o.Keys}.Unknowns()
}

// projected stores vectors under the enhanced algorithm.
func projected(ctx context.Context, vectors []float32, o Options, rng *rand.Rand) (*scene, error) {
	trusted, err := projection.Train(ctx, projection.Params{Features: features, Keys: o.Keys, Examples: o.enoughExamples()}, rng)
	if err != nil {
		return nil, err
	}
	roles := trusted.Deal(rng)
	database, err := roles.Owner.Project(vectors, rng)
	if err != nil {
		return nil, err
	}
	s := &scene{Options: o, rng: rng, plain: rowsOf(vectors, features), seen: rowsOf(database[0], trusted.Params().Width())}
	for _, ciphertext := range s.seen {
		s.key = append(s.key, roles.Owner.KeyOf(0, ciphertext))
	}
	s.ask = func(query []float32, row int) ([]float32, float32, error) {
		sent, err := roles.User.Project(nil, query, rng)
		if err != nil {
			return nil, 0, err
		}
		answer, err := roles.Cloud.Answer(sent, projection.Database{s.seen[row]}, rng)
		if err != nil {
			return nil, 0, err
		}
		distance, err := roles.User.Decode(answer)
		if err != nil {
			return nil, 0, err
		}
		return sent, distance[0], nil
	}
	return s, nil
}

// indexed deals vectors to as many of Sotto's indexes as there are keys.
func indexed(vectors []float32, o Options, rng *rand.Rand) *scene {
	s := &scene{Options: o, rng: rng, plain: rowsOf(vectors, features)}
	var indexes []*engine.Index
	for part := range slices.Chunk(vectors, rowsPerKey*features) {
		index := engine.New(part, features)
		s.seen = append(s.seen, rowsOf(converted[float32](lattice.MaskedRows(index.Block, features)), features)[:rowsPerKey]...)
		s.key, indexes = append(s.key, slices.Repeat([]int{len(indexes)}, rowsPerKey)...), append(indexes, index)
	}
	s.ask = func(query []float32, row int) ([]float32, float32, error) {
		index := indexes[s.key[row]]
		sent := index.Ask(query)
		seen := converted[float32](lattice.MaskedQuery(sent.Bytes, features))
		answer, err := index.Answer(sent)
		if err != nil {
			return nil, 0, err
		}
		distance, err := index.Distances(sent, answer, row%rowsPerKey)
		if err != nil {
			return nil, 0, err
		}
		return seen, distance[0], nil
	}
	return s
}
