package lattice

import (
	"math/big"
	"testing"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/verify/words"
)

// Z3 proves these claims for all arguments: see docs/proofs.md.
func TestClaims(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	words.Test(t, centreIsExactInLimb0, centreIsExactInLimb1, combineIsExact, quotientsAreNearest,
		weightsSplitExactly, bytesKeepTheirLine)
}

func magnitude(x int64) int64 { return max(x, -x) }

func centreIsExactInLimb0(x int64) bool { return centreIsExact(scan.Q0, x) }

func centreIsExactInLimb1(x int64) bool { return centreIsExact(scan.Q1, x) }

func centreIsExact(q int32, x int64) bool {
	centred, rest := kernel.NewModulus(q).Centre(x), big.NewInt(x)
	rest.Sub(rest, big.NewInt(int64(centred))).Mod(rest, big.NewInt(int64(q)))
	return -q/2 <= centred && centred <= q/2 && rest.Sign() == 0
}

func combineIsExact(share0, share1 int32) bool {
	if magnitude(int64(share0)) > scan.Q0/2 || magnitude(int64(share1)) > scan.Q1/2 {
		return true
	}
	x := combine(share0, share1)
	return -modulus/2 <= x && x <= modulus/2 && (int64(share0)*scan.Q1+int64(share1)*scan.Q0-x)%modulus == 0
}

func quotientsAreNearest(phase int64) bool {
	if phase < -modulus || phase > modulus {
		return true
	}
	quotient := roundedQuotient(phase)
	return -1<<31 < quotient && quotient < 1<<31 && 2*magnitude(phase-quotient*plainScale) <= plainScale
}

func weightsSplitExactly(a, b int32) bool {
	if max(magnitude(int64(a)), magnitude(int64(b))) > 1<<26 {
		return true
	}
	split := []int32{a, b}
	kernel.SplitWeights(split)
	for half, w := range []int32{a, b} {
		low, high := int64(int16(split[0]>>(16*half))), int64(int16(split[1]>>(16*half)))
		if int64(w) != low+high<<kernel.SplitBits || max(magnitude(low), magnitude(high)) > 1<<(kernel.SplitBits-1) {
			return false
		}
	}
	return true
}

func bytesKeepTheirLine(a, b uint32) bool {
	x, y := kernel.ByteOf(int(a)), kernel.ByteOf(int(b))
	return x/kernel.LineBytes == int(a)/kernel.LineBytes && (x == y) == (a == b)
}
