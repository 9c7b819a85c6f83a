package lattice

import (
	"math/big"
	"sync"

	"github.com/tuneinsight/lattigo/v6/ring"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// A limb is the transform modulo one prime. It acts on each column of a matrix
// with one line for each of the 128 coefficients, or groups, so that the
// kernels need no shuffles. A polynomial in R is such a matrix of 16 columns.
type limb struct {
	*kernel.Modulus
	forward, backward []kernel.Factor
	// points[group] is the value of X^16 there.
	points []kernel.Factor
	// rescale is one less than 1/(128 · the other prime).
	rescale kernel.Factor
	// digitWeights[l] is B^l.
	digitWeights, minusDigitWeights [digits]kernel.Factor
}

var limbs = sync.OnceValue(func() (limbs [scan.Limbs]*limb) {
	subring, err := ring.NewRing(groups, []uint64{scan.Q0, scan.Q1})
	if err != nil {
		panic(err)
	}
	for i, tables := range subring.SubRings {
		limbs[i] = newLimb(scan.Moduli[i], tables)
	}
	return limbs
})

func newLimb(m *kernel.Modulus, tables *ring.SubRing) *limb {
	l := &limb{Modulus: m}
	root := func(montgomery uint64) int64 {
		return int64(ring.IMForm(montgomery, tables.Modulus, tables.MRedConstant))
	}
	for i := range groups {
		l.forward = append(l.forward, m.Factor(root(tables.RootsForward[i])))
		l.backward = append(l.backward, m.Factor(root(tables.RootsBackward[i])))
	}
	for _, last := range tables.RootsForward[groups/2:] {
		l.points = append(l.points, m.Factor(root(last)), m.Factor(-root(last)))
	}
	q := int64(m.Q())
	l.rescale = m.Factor(new(big.Int).ModInverse(big.NewInt(groups*(modulus/q)), big.NewInt(q)).Int64() - 1)
	for digit := range digits {
		l.digitWeights[digit] = m.Factor(1 << (digitBits * digit))
		l.minusDigitWeights[digit] = m.Factor(-1 << (digitBits * digit))
	}
	return l
}

// transform takes centred coefficients to centred groups.
func (l *limb) transform(matrix []int32) { l.forwardStages(matrix, l.forward) }

func (l *limb) forwardStages(matrix []int32, roots []kernel.Factor) {
	for n := 1; n < groups; n *= 2 {
		l.Forward(matrix, roots[n:2*n])
	}
	l.Reduce(matrix)
}

// inverseStages takes centred groups to 128 times the coefficients, not centred.
func (l *limb) inverseStages(matrix []int32) {
	for n := groups / 2; n > 0; n /= 2 {
		l.Inverse(matrix, l.backward[n:2*n])
	}
}

// toShares takes centred groups to this limb's share of each coefficient.
func (l *limb) toShares(matrix []int32) {
	l.inverseStages(matrix)
	l.AddScaled(matrix, matrix, &l.rescale)
}

// combine joins two shares into a centred residue modulo Q.
func combine(share0, share1 int32) int64 {
	x := int64(share0)*scan.Q1 + int64(share1)*scan.Q0
	x -= (modulus/2 - x) >> 63 & modulus
	return x + (modulus/2+x)>>63&modulus
}

// extend writes X^16·a and then a, for one group of a polynomial a. Word i of
// the 16 that start k before the middle is coefficient i of X^k·a.
func (l *limb) extend(dst, a []int32, group int) {
	clear(dst[:lanes])
	l.AddScaled(dst[:lanes], a, &l.points[group])
	copy(dst[lanes:], a)
}
