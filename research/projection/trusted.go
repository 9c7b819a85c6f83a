package projection

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/tensor"
	"github.com/sottodb/sotto/research/svr"
)

const userExamples = 1000

// training serves the cloud's SVRs and the user's. Each target is exactly quadratic in its
// input, so there is no noise to allow for: the tube is narrow, and C is out of reach.
func training(unknowns int) svr.Options {
	o := svr.Options{C: 1000, Epsilon: 1e-5, Tolerance: 1e-4}
	if unknowns > 4000 { // where the solver stalls at about 2e-4
		o.Tolerance = 1e-3
	}
	return o
}

// NewRand returns a generator that repeats for a seed, or is unpredictable if that is 0.
func NewRand(seed uint64) *rand.Rand {
	var key [32]byte
	if binary.LittleEndian.PutUint64(key[:], seed); seed == 0 {
		cryptorand.Read(key[:])
	}
	return rand.New(rand.NewChaCha8(key))
}

// Synthetic draws Gaussian vectors, about 0.65 long, and again if one is longer than 1.
func Synthetic(count, features int, rng *rand.Rand) []float32 {
	vectors, deviation := make([]float32, count*features), 0.65/math.Sqrt(float64(features))
	for vector := range slices.Chunk(vectors, features) {
		for squares := 2.0; squares > 1; squares = Dot.Of(vector, vector) {
			for i := range vector {
				vector[i] = float32(deviation * rng.NormFloat64())
			}
		}
	}
	return vectors
}

// A TrustedParty knows every key and model.
type TrustedParty struct {
	setup
	owner    Owner
	cloud    Cloud
	userSets []keySet
	decoder  *svr.Model
}

// Train makes the keys, and trains the SVRs on synthetic vectors.
func Train(ctx context.Context, p Params, rng *rand.Rand) (*TrustedParty, error) {
	p, err := p.Complete()
	if err != nil {
		return nil, err
	}
	s := setup{p, NewRand(0).Uint64()}
	t := &TrustedParty{setup: s, owner: Owner{setup: s}, cloud: Cloud{setup: s}}
	for i := range p.SVRs {
		t.userSets, t.owner.sets = append(t.userSets, newKeySet(p, rng)), append(t.owner.sets, newKeySet(p, rng))
		joined, results := t.examples(i, p.Examples, rng)
		model, err := svr.Train(ctx, joined, results, training(p.Unknowns()))
		if err != nil {
			return nil, fmt.Errorf("SVR %d of the cloud, on %d examples: %w", i+1, p.Examples, err)
		}
		t.cloud.bank = append(t.cloud.bank, model)
	}
	if p.Basic {
		return t, nil
	}
	t.cloud.psis = orthonormalRows(codeLength*p.SVRs, p.AnswerWidth(), rng)
	_, _, results := t.pairs(userExamples, rng)
	codes := tensor.New(len(results), codeLength)
	for i, result := range results {
		p.Operation.encode(codes.Row(i), result, rng)
	}
	if t.decoder, err = svr.Train(ctx, codes.Data, results, training(codeLength*(codeLength+1)/2)); err != nil {
		return nil, fmt.Errorf("the user's SVR: %w", err)
	}
	return t, nil
}

func (t *TrustedParty) pairs(count int, rng *rand.Rand) (users, owners, results []float32) {
	n := t.params.Features
	users, owners = Synthetic(count, n, rng), Synthetic(count, n, rng)
	for i := range count {
		results = append(results, float32(t.params.Operation.Of(users[i*n:][:n], owners[i*n:][:n])))
	}
	return users, owners, results
}

// examples returns fresh inputs of one SVR, and what it should make of them.
func (t *TrustedParty) examples(i, count int, rng *rand.Rand) (joined, results []float32) {
	n := t.params.Features
	users, owners, results := t.pairs(count, rng)
	joined = make([]float32, 0, 2*count*t.params.Width())
	for row := range count {
		joined = t.userSets[i].mustProject(joined, users[row*n:][:n], rng)
		joined = t.owner.sets[i].mustProject(joined, owners[row*n:][:n], rng)
	}
	return joined, results
}

// Deal hands out the roles. Each call assigns its user to an SVR at random.
func (t *TrustedParty) Deal(rng *rand.Rand) System {
	assigned := rng.IntN(t.params.SVRs)
	user := &User{setup: t.setup, assigned: uint8(assigned), keys: t.userSets[assigned]}
	if !t.params.Basic {
		user.psi, user.decoder = newKey(codeLength, t.params.AnswerWidth()), t.decoder
		for i := range codeLength { // A view would keep the other SVRs' within reach.
			copy(user.psi.Row(i), t.cloud.psi(assigned).Row(i))
		}
	}
	return System{user, new(t.owner), new(t.cloud)}
}
