package audit

import (
	"context"
	"slices"

	"github.com/sottodb/sotto/research/projection"
	"github.com/sottodb/sotto/research/svr"
)

// imitator is loose enough to finish on a target where there is nothing to learn.
var imitator = svr.Options{C: 10, Epsilon: 0.001, Tolerance: 0.05}

// imitation records a user's own exchanges, and trains an SVR on them. With that and no
// key, it reads the result of other exchanges from their ciphertexts. Those others are
// with rows that it never met, so remembering a row's ciphertext earns nothing.
func (s *scene) imitation(ctx context.Context) (guesses, error) {
	rows := s.rng.Perm(len(s.seen))
	met, unmet := rows[:len(rows)*3/4], rows[len(rows)*3/4:]
	inputs, distances, err := s.exchanges(ctx, met, s.enoughExamples())
	if err != nil {
		return guesses{}, err
	}
	model, err := svr.Train(ctx, inputs, distances, imitator)
	if err != nil {
		return guesses{}, err
	}
	// One exchange a row keeps the trials independent, as a shuffle assumes.
	if inputs, distances, err = s.exchanges(ctx, unmet, len(unmet)); err != nil {
		return guesses{}, err
	}
	return alike(converted[float64](model.Predict(inputs)), rowsOf(distances, 1)), nil
}

// exchanges asks fresh queries of some rows in turn, and returns the joined ciphertexts and the results.
func (s *scene) exchanges(ctx context.Context, rows []int, count int) (inputs, distances []float32, _ error) {
	for query := range slices.Chunk(projection.Synthetic(count, features, s.rng), features) {
		if ctx.Err() != nil {
			return nil, nil, context.Cause(ctx)
		}
		row := rows[len(distances)%len(rows)]
		seen, distance, err := s.ask(query, row)
		if err != nil {
			return nil, nil, err
		}
		inputs, distances = append(append(inputs, seen...), s.seen[row]...), append(distances, distance)
	}
	return inputs, distances, nil
}
