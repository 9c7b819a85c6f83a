package classify

import (
	"math"
	"math/big"
	"testing"

	"github.com/sottodb/sotto/verify/words"
)

// Z3 proves these claims for all arguments: see docs/proofs.md.
func TestClaims(t *testing.T) {
	words.Test(t, onlyNaNIsMissing, keysKeepTheOrder, keysLeaveBothEndsFree, fixedIsExact, fixedIsSymmetric, squareIsExact)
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

// fixedLessOffset is what fixed makes of the number with the given sign and lower bits.
func fixedLessOffset(sign, bits uint64) *big.Int {
	x := exactly(fixed(math.Float64frombits(sign<<63 | bits&(1<<63-1))))
	return x.Sub(x, new(big.Int).Lsh(big.NewInt(int64(largest)), fractionBits))
}

func fixedIsExact(bits uint64) bool {
	if x := math.Float64frombits(bits & (1<<63 - 1)); !(x < largest) {
		return true
	}
	// By IEEE 754, |x| is mantissa · 2^(exponent - 1075).
	mantissa, exponent := bits&(1<<52-1), uint(bits>>52&0x7ff)
	if exponent > 0 {
		mantissa += 1 << 52
	}
	want := exactly(mantissa)
	want.Lsh(want, wholeBits).Rsh(want, 1075+wholeBits-fractionBits-max(exponent, 1))
	return fixedLessOffset(0, bits).Cmp(want) == 0 && new(big.Int).Rsh(want, numberBits-1).Sign() == 0
}

func fixedIsSymmetric(bits uint64) bool {
	if x := math.Float64frombits(bits & (1<<63 - 1)); !(x < largest) {
		return true
	}
	negative := fixedLessOffset(1, bits)
	return negative.Neg(negative).Cmp(fixedLessOffset(0, bits)) == 0
}

func squareIsExact(low, high uint64) bool {
	high &= 1<<(numberBits-64) - 1
	x := exactly(low, high)
	return exactly(square(low, high)).Cmp(x.Mul(x, x)) == 0
}
