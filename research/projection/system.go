package projection

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
)

// A System is the three roles in one process.
type System struct {
	User  *User
	Owner *Owner
	Cloud *Cloud
}

// Compute runs the whole protocol, and returns, query by query, the result with each stored vector.
func (s System) Compute(ctx context.Context, queries, stored []float32, rng *rand.Rand) (results []float32, _ error) {
	database, err := s.Owner.Project(stored, rng)
	if err != nil {
		return nil, fmt.Errorf("the owner's vectors: %w", err)
	}
	projected, err := s.User.Project(nil, queries, rng)
	if err != nil {
		return nil, fmt.Errorf("the user's vectors: %w", err)
	}
	const answerValues = 16 << 20 // at a time
	p := s.User.params
	for part := range slices.Chunk(projected, p.Width()*max(1, answerValues/p.AnswerWidth()/max(1, len(stored)/p.Features))) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		answers, err := s.Cloud.Answer(part, database, rng)
		if err != nil {
			return nil, err
		}
		decoded, err := s.User.Decode(answers)
		if err != nil {
			return nil, err
		}
		results = append(results, decoded...)
	}
	return results, nil
}

// Errors are mean squared errors, on synthetic pairs that no SVR was trained on.
type Errors struct {
	// Cloud is that of the user's SVR in the bank. User is that at the end of the protocol.
	Cloud float64 `json:"cloud_mse"`
	User  float64 `json:"user_mse"`
}

// Test measures the errors on all pairs of 256 fresh vectors and 256 others.
func (s System) Test(ctx context.Context, rng *rand.Rand) (Errors, error) {
	const count = 256
	p := s.User.params
	queries, stored := Synthetic(count, p.Features, rng), Synthetic(count, p.Features, rng)
	atUser, err := s.Compute(ctx, queries, stored, rng)
	if err != nil {
		return Errors{}, err
	}
	heads, tails := s.User.keys.mustProject(nil, queries, rng), s.Owner.sets[s.User.assigned].mustProject(nil, stored, rng)
	atCloud, want := s.Cloud.bank[s.User.assigned].PredictJoined(heads, tails, p.Width()), p.Operation.All(queries, stored, p.Features)
	return Errors{Cloud: Distance.Of(atCloud, want) / (count * count), User: Distance.Of(atUser, want) / (count * count)}, nil
}
