package words

import (
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/sottodb/sotto/verify/words/internal/smt"
)

// guessCounterexample tries a compiled claim on some arguments. Z3 can prove claims about
// products of unknowns, but seldom finds the factors that refute one.
func guessCounterexample(claim any, words []smt.Word) (values []*big.Int, found bool) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		if values = guess(r, words); !holds(claim, values) {
			return values, true
		}
	}
	return nil, false
}

// guess favours the ends of a word, small numbers, special floats and repeats.
func guess(r *rand.Rand, words []smt.Word) []*big.Int {
	values := make([]*big.Int, len(words))
	for i, w := range words {
		choices := []uint64{
			r.Uint64(), r.Uint64(), r.Uint64(), r.Uint64() >> r.IntN(64), r.Uint64N(70), -r.Uint64N(3),
			1<<(w.Bits-1) - r.Uint64N(2), math.Float64bits(math.Inf(1)) + r.Uint64N(2),
		}
		x := new(big.Int).SetUint64(choices[r.IntN(len(choices))])
		if i > 0 && r.IntN(8) == 0 {
			x = values[i-1]
		}
		values[i] = smt.Wrap(smt.Constant(x), w).Value()
	}
	return values
}
