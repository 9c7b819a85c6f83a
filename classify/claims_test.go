package classify

import (
	"math"
	"math/big"
	"testing"

	"github.com/sottodb/sotto/verify/words"
)

// Z3 proves these claims for all arguments: see docs/proofs.md.
func TestClaims(t *testing.T) {
	words.Test(t, onlyNaNIsMissing, keysKeepTheOrder, keysLeaveBothEndsFree, fixedIsExact, squareIsExact)
}

// exactly is the number with the given words, lowest first.
func exactly(words ...uint64) *big.Int {
	x := new(big.Int)
	for i := range words {
		x.Lsh(x, 64).Add(x, new(big.Int).SetUint64(words[len(words)-1-i]))
	}
	return x
}

func onlyNaNIsMissing(x float64) bool {
	return isMissing(x) <= 1 && (isMissing(x) == 1) == math.IsNaN(x)
}

func keysKeepTheOrder(x, y float64) bool {
	return math.IsNaN(x) || math.IsNaN(y) || (x < y) == (orderKey(x) < orderKey(y))
}

// A missing number takes the ends.
func keysLeaveBothEndsFree(x float64) bool {
	return math.IsNaN(x) || orderKey(x) != 0 && orderKey(x) != math.MaxUint64
}

func fixedIsExact(x float64) bool {
	if !(-largest < x && x < largest) {
		return true
	}
	// By IEEE 754, |x| is mantissa · 2^(exponent - 1075).
	mantissa, exponent := math.Float64bits(x)&(1<<52-1), uint(math.Float64bits(x)>>52&0x7ff)
	if exponent > 0 {
		mantissa += 1 << 52
	}
	want := exactly(mantissa)
	if up := int(max(exponent, 1)) - 1075 + fractionBits; up >= 0 {
		want.Lsh(want, min(uint(up), wholeBits)) // An x in range never meets the bound.
	} else {
		want.Rsh(want, uint(-up))
	}
	if x < 0 {
		want.Neg(want)
	}
	want.Add(want, new(big.Int).Lsh(big.NewInt(int64(largest)), fractionBits))
	low, high := fixed(x)
	return exactly(low, high).Cmp(want) == 0 && high>>(numberBits-64) == 0
}

func squareIsExact(low, high uint64) bool {
	high &= 1<<(numberBits-64) - 1
	x := exactly(low, high)
	return exactly(square(low, high)).Cmp(x.Mul(x, x)) == 0
}
