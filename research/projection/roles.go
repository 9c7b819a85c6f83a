package projection

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/tensor"
	"github.com/sottodb/sotto/research/svr"
)

// A User holds the users' keys of the one SVR that it was assigned. Under the enhanced
// algorithm it also holds that SVR's Ψ, and an SVR of its own.
type User struct {
	setup
	assigned uint8
	keys     keySet
	psi      tensor.Matrix // transposed
	decoder  *svr.Model
}

// Project appends to dst the ciphertext of each vector, under a key drawn for it.
// No vector may be longer than 1.
func (u *User) Project(dst, vectors []float32, rng *rand.Rand) ([]float32, error) {
	return u.keys.project(dst, vectors, rng)
}

// Decode returns the result in each of the cloud's answers.
func (u *User) Decode(answers []float32) ([]float32, error) {
	width := u.params.AnswerWidth()
	if len(answers)%width != 0 {
		return nil, fmt.Errorf("%d values are not whole answers of %d", len(answers), width)
	} else if u.params.Basic {
		return slices.Clone(answers), nil
	}
	return u.decoder.Predict(u.codesIn(answers)), nil
}

// codesIn multiplies by the transpose of Ψ, which cancels every other SVR's code.
func (u *User) codesIn(answers []float32) []float32 {
	codes := tensor.New(len(answers)/u.psi.Cols, codeLength)
	var psi tensor.Packed
	psi.PackTransposed(u.psi)
	tensor.MulAdd(codes, tensor.Of(answers, codes.Rows, u.psi.Cols), &psi)
	return codes.Data
}

// An Owner holds the database owner's keys for every SVR.
type Owner struct {
	setup
	sets []keySet
}

// A Database has the owner's ciphertexts for each SVR, so that nobody need tell the cloud
// or the owner which SVR a user has.
type Database [][]float32

// Project encrypts each vector for each SVR, under a key drawn for it.
// No vector may be longer than 1.
func (o *Owner) Project(vectors []float32, rng *rand.Rand) (Database, error) {
	database := make(Database, len(o.sets))
	for i, set := range o.sets {
		var err error
		if database[i], err = set.project(nil, vectors, rng); err != nil {
			return nil, err
		}
	}
	return database, nil
}

// KeyOf returns the number of the key that made one ciphertext for an SVR.
func (o *Owner) KeyOf(svr int, ciphertext []float32) int {
	var energies []float32
	for _, key := range o.sets[svr] {
		var energy float32
		for i := range key.Rows {
			feature := tensor.Dot(key.Row(i), ciphertext)
			energy += feature * feature
		}
		energies = append(energies, energy)
	}
	return slices.Index(energies, slices.Max(energies))
}

// A Cloud holds the bank of SVRs and, under the enhanced algorithm, the Ψ of each. It has no Φ.
type Cloud struct {
	setup
	bank []*svr.Model
	// psis has a block of rows for each SVR: the transpose of its Ψ. All rows are orthonormal.
	psis tensor.Matrix
}

// Bank returns the SVRs. Each takes a user's ciphertext joined to the owner's.
func (c *Cloud) Bank() []*svr.Model { return slices.Clone(c.bank) }

// Answer returns, query by query, an answer for each vector of the database. Under the
// enhanced algorithm that is the sum of every SVR's code under its Ψ.
func (c *Cloud) Answer(queries []float32, database Database, rng *rand.Rand) ([]float32, error) {
	width := c.params.Width()
	switch {
	case len(queries)%width != 0:
		return nil, fmt.Errorf("%d values are not whole ciphertexts of %d", len(queries), width)
	case len(database) != len(c.bank),
		slices.ContainsFunc(database, func(part []float32) bool { return len(part) != len(database[0]) || len(part)%width != 0 }):
		return nil, errors.New("the database was not projected for this cloud")
	case c.params.Basic:
		return c.bank[0].PredictJoined(queries, database[0], width), nil
	}
	pairs := len(queries) / width * (len(database[0]) / width)
	codes, sums := tensor.New(pairs, codeLength), tensor.New(pairs, c.psis.Cols)
	var psi tensor.Packed
	for i, model := range c.bank {
		for pair, result := range model.PredictJoined(queries, database[i], width) {
			c.params.Operation.encode(codes.Row(pair), result, rng)
		}
		psi.Pack(c.psi(i))
		tensor.MulAdd(sums, codes, &psi)
	}
	return sums.Data, nil
}

func (c *Cloud) psi(i int) tensor.Matrix { return c.psis.Slice(i*codeLength, (i+1)*codeLength) }
