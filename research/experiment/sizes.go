package experiment

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/sottodb/sotto/research/projection"
	"github.com/sottodb/sotto/research/svr"
)

const (
	// The paper calls an SVR trained at these.
	enoughMSE, enoughAccuracy = 1e-3, 0.6
	// Each size that is tried is sizeStep times the one before.
	sizeStep = 1.02
)

// A Sweep is the second experiment.
type Sweep struct {
	// Params has the most keys and SVRs. Its Examples are not used.
	projection.Params
	// Pictures, if set, must also be retrieved with an accuracy of 0.6.
	Pictures *Pictures
	// Done is told of each number of keys, with the least examples for each SVR.
	Done func(keys int, examples []int)
}

// Run finds how many examples each SVR of a bank needs. The SVRs have keys of their own
// and learn apart, so a bank needs what its hardest SVR does, and a smaller bank is the
// start of a larger one.
func (s Sweep) Run(ctx context.Context, rng *rand.Rand) (*Sizes, error) {
	if p := s.Pictures; p != nil {
		if best := s.accuracy(p.inTheClear(s.Operation)); best < enoughAccuracy {
			return nil, fmt.Errorf("the pictures reach an accuracy of only %.3f in the clear, so no training would reach %g", best, enoughAccuracy)
		}
	}
	sizes := new(Sizes)
	for keys := 1; keys <= s.Keys; keys++ {
		one := s.Params
		one.Keys, one.SVRs = keys, 1
		guess, bank := one.Unknowns(), 0
		var each []int
		for svrs := 1; svrs <= s.SVRs; svrs++ {
			seed := 1 + rng.Uint64N(math.MaxUint64) // gives this SVR the same keys at every size
			least, err := leastSize(guess, func(examples int) (bool, error) {
				one.Examples = examples
				return s.suffices(ctx, one, projection.NewRand(seed))
			})
			if err != nil {
				return nil, fmt.Errorf("SVR %d with %d keys: %w", svrs, keys, err)
			}
			guess, bank, each = least, max(bank, least), append(each, least)
			sizes.Cells = append(sizes.Cells, Cell{Keys: keys, SVRs: svrs, Examples: bank})
		}
		s.Done(keys, each)
	}
	return sizes, nil
}

func (s Sweep) suffices(ctx context.Context, p projection.Params, rng *rand.Rand) (bool, error) {
	trusted, err := projection.Train(ctx, p, rng)
	if errors.Is(err, svr.ErrUnconverged) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	system := trusted.Deal(rng)
	if e, err := system.Test(ctx, rng); err != nil || max(e.Cloud, e.User) > enoughMSE {
		return false, err
	} else if s.Pictures == nil {
		return true, nil
	}
	results, err := system.Compute(ctx, s.Pictures.queries, s.Pictures.stored, rng)
	return err == nil && s.accuracy(results) >= enoughAccuracy, err
}

func (s Sweep) accuracy(results []float32) float64 {
	return s.Pictures.classify(rankings(results, len(s.Pictures.storedLabels), s.Operation)).Accuracy
}

// leastSize returns a size that suffices where the one before it does not. It moves away
// from a guess in doubling strides, and then halves the gap.
func leastSize(guess int, suffices func(size int) (bool, error)) (int, error) {
	stepOf := func(size int) int { return int(math.Ceil(math.Log(float64(size)) / math.Log(sizeStep))) }
	sizeOf := func(step int) int { return min(int(math.Pow(sizeStep, float64(step))), svr.MaxExamples) }
	end := stepOf(svr.MaxExamples) + 1
	fails, passes := -1, end // both out of range until a trial says better
	for step, stride := min(stepOf(guess), end-1), 1; passes-fails > 1; stride *= 2 {
		switch enough, err := suffices(sizeOf(step)); {
		case err != nil:
			return 0, err
		case enough:
			passes, step = step, max(step-stride, 0)
		default:
			fails, step = step, min(step+stride, end-1)
		}
		if fails >= 0 && passes < end {
			step = (fails + passes) / 2
		}
	}
	if passes == end {
		return 0, fmt.Errorf("the limit of %d examples is not enough", svr.MaxExamples)
	}
	return sizeOf(passes), nil
}
