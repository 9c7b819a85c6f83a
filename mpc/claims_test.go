package mpc

import (
	"math/big"
	"testing"

	"github.com/sottodb/sotto/verify/words"
)

// Z3 proves these claims for all arguments: see docs/proofs.md.
func TestClaims(t *testing.T) {
	words.Test(t, addProductIsExact, sumsAreExact, doubleIsExact, rowsSplitExactly)
}

// exactly is the number with the given words, lowest first.
func exactly(words ...uint64) *big.Int {
	x := new(big.Int)
	for i := range words {
		x.Lsh(x, 64).Add(x, new(big.Int).SetUint64(words[len(words)-1-i]))
	}
	return x
}

// keeps reports whether words are x modulo 2^bits.
func keeps(words []uint64, x *big.Int, bits uint) bool {
	return exactly(words...).Cmp(new(big.Int).Mod(x, new(big.Int).Lsh(big.NewInt(1), bits))) == 0
}

func addProductIsExact(z, x [5]uint64, factor uint64) bool {
	want := exactly(x[:]...)
	want.Mul(want, exactly(factor)).Add(want, exactly(z[:]...))
	addProduct(z[:], x[:], factor)
	return keeps(z[:], want, 320)
}

func sumsAreExact(a, b [2]uint64) bool {
	const bits = 65
	x, y := Numbers{bits, 2, a[:]}, Numbers{bits, 2, b[:]}
	return keeps(x.Add(y).words, new(big.Int).Add(exactly(a[:]...), exactly(b[:]...)), bits) &&
		keeps(x.Sub(y).words, new(big.Int).Sub(exactly(a[:]...), exactly(b[:]...)), bits)
}

func doubleIsExact(a [5]uint64) bool {
	want := exactly(a[:]...)
	Numbers{320, 5, a[:]}.double()
	return keeps(a[:], want.Lsh(want, 1), 320)
}

func rowsSplitExactly(sum, row [2]uint64, set bool) bool {
	var signed [2]uint64
	wantSigned, wantSum, o := exactly(row[:]...), exactly(sum[:]...), uint64(0)
	if set {
		wantSum.Add(wantSum, wantSigned)
		wantSigned.Neg(wantSigned)
		o = 1
	}
	splitRow(signed[:], sum[:], row[:], 2, o)
	return keeps(signed[:], wantSigned, 128) && keeps(sum[:], wantSum, 128)
}
