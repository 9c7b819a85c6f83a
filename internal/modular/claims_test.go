package modular

import (
	"math"
	"math/big"
	"testing"

	"github.com/sottodb/sotto/verify/words"
)

// Z3 proves these claims for all arguments: see docs/proofs.md.
func TestClaims(t *testing.T) {
	words.Test(t, masksAreExact, chooseSelects, stepSwapsAndSubtracts, tablesReadOneEntry, equalIgnoresPadding,
		addIsExact, subtractIsExact, subtractIfAbleReduces, addMulIsExact, montgomeryIsExact)
}

func maskOf(set bool) uint64 {
	if set {
		return math.MaxUint64
	}
	return 0
}

// exactly is the number with the given words, lowest first.
func exactly(words ...uint64) *big.Int {
	x := new(big.Int)
	for i := range words {
		x.Lsh(x, 64).Add(x, new(big.Int).SetUint64(words[len(words)-1-i]))
	}
	return x
}

func sumOf(x, y *big.Int) *big.Int { return new(big.Int).Add(x, y) }

func masksAreExact(w uint64) bool {
	return nonzero(w) == maskOf(w != 0) && negative(w) == maskOf(w >= 1<<63)
}

func chooseSelects(yes, no uint64) bool {
	return choose(maskOf(true), yes, no) == yes && choose(maskOf(false), yes, no) == no
}

func stepSwapsAndSubtracts(a, b uint64, swap, odd bool) bool {
	gotA, gotB := step(a, b, maskOf(swap), maskOf(odd))
	if swap {
		a, b = b, a
	}
	if odd {
		a -= b
	}
	return gotA == a && gotB == b
}

func tablesReadOneEntry(entries [8][1]uint64, index, before uint64) bool {
	t, z := make(table, len(entries)), Residue{before}
	for i := range t {
		t[i] = entries[i][:]
	}
	t.read(z, index)
	for i, entry := range entries {
		if index == uint64(i) && z[0] != entry[0] {
			return false
		}
	}
	return true
}

func equalIgnoresPadding(x [2]uint64, y [3]uint64) bool {
	return Nat(x[:]).Equal(y[:]) == (exactly(x[:]...).Cmp(exactly(y[:]...)) == 0)
}

func addIsExact(x, y [2]uint64) bool {
	var z [3]uint64
	z[2] = add(z[:2], x[:], y[:])
	return exactly(z[:]...).Cmp(sumOf(exactly(x[:]...), exactly(y[:]...))) == 0
}

func subtractIsExact(x, y [2]uint64) bool {
	var z [2]uint64
	borrow := subtract(z[:], x[:], y[:])
	return exactly(x[0], x[1], borrow).Cmp(sumOf(exactly(z[:]...), exactly(y[:]...))) == 0
}

func subtractIfAbleReduces(x [2]uint64, top bool, m [2]uint64) bool {
	whole, modulus := exactly(x[0], x[1], maskOf(top)&1), exactly(m[:]...)
	if whole.Cmp(sumOf(modulus, modulus)) >= 0 {
		return true
	}
	var z [2]uint64
	subtracted, able := subtractIfAble(z[:], x[:], maskOf(top)&1, m[:]), whole.Cmp(modulus) >= 0
	if able {
		whole.Sub(whole, modulus)
	}
	return exactly(z[:]...).Cmp(whole) == 0 && subtracted == maskOf(able)&1
}

func addMulIsExact(z, x [blockWords]uint64, w uint64) bool {
	want := exactly(z[:]...)
	want.Add(want, new(big.Int).Mul(exactly(x[:]...), exactly(w)))
	var got [blockWords + 1]uint64
	copy(got[:], z[:])
	got[blockWords] = addMul(got[:], x[:], w)
	return exactly(got[:]...).Cmp(want) == 0
}

func montgomeryIsExact(x, y, m, inverse uint64) bool {
	var t [3]uint64
	t[2] = montgomeryPlain(t[:2], []uint64{x}, []uint64{y}, []uint64{m}, inverse)
	product, multiple := new(big.Int).Mul(exactly(x), exactly(y)), new(big.Int).Mul(exactly(m), exactly(x*y*inverse))
	return exactly(t[:]...).Cmp(sumOf(product, multiple)) == 0
}
