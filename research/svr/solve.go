package svr

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/tensor"
)

// The dual problem is to minimise ½·βᵀKβ − yᵀβ + ε·Σ|β| with Σβ = 0 and |β| ≤ C.
// Sequential minimal optimisation moves weight between two examples at a time. Here it
// does so within a working set whose kernel stays in the cache, and the other examples'
// residuals catch up once a round.

const (
	workingSet = 256
	// A round ends when it has cut its worst violation to roundGain of it, or after roundSteps.
	roundGain, roundSteps = 0.1, 2048
	maxRounds             = 10_000
	// Most problems are solved before their first leap.
	roundsPerLeap = 32
)

// An example is one weight β, with its residual y − Kβ.
type example struct {
	weight, residual float64
	// A small rise of the weight gains residual + rising a unit, and a small fall loses
	// residual + falling. They are infinite at the bounds.
	rising, falling float64
}

func (e *example) setWeight(weight float64, o *Options) {
	e.weight, e.rising, e.falling = weight, -o.Epsilon, o.Epsilon
	switch {
	case weight >= o.C:
		e.rising, e.falling = math.Inf(-1), -o.Epsilon
	case weight <= -o.C:
		e.rising, e.falling = o.Epsilon, math.Inf(1)
	case weight > 0:
		e.falling = -o.Epsilon
	case weight < 0:
		e.rising = o.Epsilon
	}
}

func (e *example) gain() float64 { return e.residual + e.rising }
func (e *example) loss() float64 { return e.residual + e.falling }

// extremes returns the example that gains most by rising, that gain, and the least loss by
// falling. The weights are optimal when the gain is no more than the loss.
func extremes(examples []example) (best int, gain, loss float64) {
	gain, loss = math.Inf(-1), math.Inf(1)
	for i := range examples {
		if g := examples[i].gain(); g > gain {
			best, gain = i, g
		}
		if l := examples[i].loss(); l < loss {
			loss = l
		}
	}
	return best, gain, loss
}

// A dual is the whole problem, and the weights so far.
type dual struct {
	Options
	gram     tensor.Matrix
	examples []example
	// factor is made by the first leap.
	factor *cholesky
}

func newDual(gram tensor.Matrix, targets []float32, o Options) *dual {
	d := &dual{Options: o, gram: gram, examples: make([]example, len(targets))}
	for i, target := range targets {
		d.examples[i].residual = float64(target)
		d.examples[i].setWeight(0, &o)
	}
	return d
}

// solve makes the weights optimal, and returns the bias.
func (d *dual) solve(ctx context.Context) (bias float64, err error) {
	var chosen []int
	var set subproblem
	for round := range maxRounds {
		_, gain, loss := extremes(d.examples)
		switch {
		case ctx.Err() != nil:
			return 0, context.Cause(ctx)
		case gain-loss <= d.Tolerance:
			return (gain + loss) / 2, nil
		case round%roundsPerLeap == roundsPerLeap-1:
			d.leap(ctx)
			continue
		}
		chosen = choose(d.examples, chosen)
		set.load(d.gram, d.examples, chosen)
		set.improve(max(roundGain*(gain-loss), d.Tolerance/2), &d.Options)
		var moves []tensor.Entry
		for n, i := range chosen {
			if e, weight := &d.examples[i], set.examples[n].weight; weight != e.weight {
				moves = append(moves, tensor.Entry{Index: int32(i), Value: float32(weight - e.weight)})
				e.setWeight(weight, &d.Options)
			}
		}
		for i, change := range d.effect(moves) {
			d.examples[i].residual -= float64(change)
		}
	}
	return 0, ErrUnconverged
}

// effect is how some moves of weights change each example's value. Only this change is
// summed in float32, so that rounding shrinks with the moves.
func (d *dual) effect(moves []tensor.Entry) []float32 {
	changes := make([]float32, len(d.examples))
	tensor.MulAddSparse(changes, moves, d.gram)
	return changes
}

// choose returns the next working set: the worst violators on either side, then the newest
// support vectors of the last set, without which rounds undo each other's work.
func choose(all []example, last []int) (chosen []int) {
	taken := make([]bool, len(all))
	take := func(i int) {
		if !taken[i] && len(chosen) < workingSet {
			taken[i], chosen = true, append(chosen, i)
		}
	}
	for _, i := range least(len(all), workingSet/4, func(i int) float64 { return -all[i].gain() }) {
		take(i)
	}
	for _, i := range least(len(all), workingSet/4, func(i int) float64 { return all[i].loss() }) {
		take(i)
	}
	for _, i := range last {
		if all[i].weight != 0 {
			take(i)
		}
	}
	return chosen
}

// least returns the count numbers below n that have the least keys.
func least(n, count int, key func(int) float64) (numbers []int) {
	var keys []float64
	for i := range n {
		if k := key(i); len(keys) < count || k < keys[count-1] {
			at, _ := slices.BinarySearchFunc(keys, k, cmp.Compare)
			keys, numbers = slices.Insert(keys, at, k), slices.Insert(numbers, at, i)
			keys, numbers = keys[:min(len(keys), count)], numbers[:min(len(keys), count)]
		}
	}
	return numbers
}
