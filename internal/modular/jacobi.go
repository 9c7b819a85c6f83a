package modular

import "math/bits"

// roundSteps steps of the binary GCD can be decided from one word of each number.
const roundSteps = 31

// Jacobi returns the Jacobi symbol of x over m: 0 if they share a factor, else 1
// or −1. For a prime m it is 1 just if x is a nonzero square.
//
//secretflow:accepts m, x
func (m *Modulus) Jacobi(x Residue) int {
	g := m.newGCD(x)
	for range ceilDiv(2*m.bits-1, roundSteps) {
		g.round()
	}
	return g.symbol()
}

// JacobiVarTime is a faster [Modulus.Jacobi] that leaks both x and m.
func (m *Modulus) JacobiVarTime(x Residue) int {
	g := m.newGCD(x)
	for len(g.a.trimmed()) > 0 {
		used := max(len(g.a.trimmed()), len(g.b.trimmed()))
		g.a, g.b, g.nextA, g.nextB = g.a[:used], g.b[:used], g.nextA[:used], g.nextB[:used]
		g.round()
	}
	return g.symbol()
}

// A gcd is the state of Pornin's optimised binary GCD, in which each round takes at
// least roundSteps bits off the two numbers together, until a is zero.
type gcd struct {
	a, b, nextA, nextB Nat
	// The answer is the symbol of a over b, negated if bit 1 of flips is set.
	flips uint64
}

func (m *Modulus) newGCD(x Residue) gcd {
	// R is a square, so x·R has the symbol of x.
	words := m.words()
	return gcd{a: Nat(x).resized(words), b: m.value.resized(words), nextA: make(Nat, words), nextB: make(Nat, words)}
}

func (g *gcd) round() {
	toA, toB, flipped := planRound(g.a, g.b)
	toB.apply(g.nextB, g.a, g.b)
	// −1 has the symbol −1 if b is 3 modulo 4.
	g.flips ^= flipped ^ toA.apply(g.nextA, g.a, g.b)&g.nextB[0]
	g.a, g.b, g.nextA, g.nextB = g.nextA, g.nextB, g.a, g.b
}

func (g *gcd) symbol() int { return int((1 - g.flips&2) &^ g.b.differs(Nat{1})) }

// planRound runs a round on sketches of a and b. A sketch may misjudge which is
// larger and leave one of them negative, but never both, so reciprocity holds.
func planRound(a, b Nat) (toA, toB combination, flips uint64) {
	sketchA, sketchB := sketch(a, b)
	// The symbol needs more exact low bits than the last steps leave in a sketch.
	lowA, lowB := a[0], b[0]
	f, g := uint64(1), uint64(1)<<32
	for range roundSteps {
		odd := -(sketchA & 1)
		_, less := bits.Sub64(sketchA, sketchB, 0)
		swap := odd & -less
		// Swapping flips the symbol if both are 3 modulo 4.
		flips ^= swap & lowA & lowB
		sketchA, sketchB = step(sketchA, sketchB, swap, odd)
		lowA, lowB = step(lowA, lowB, swap, odd)
		f, g = step(f, g, swap, odd)
		sketchA, lowA, g = sketchA>>1, lowA>>1, g<<1
		// Halving flips it if b is 3 or 5 modulo 8.
		flips ^= lowB ^ lowB>>1
	}
	return combination(f), combination(g), flips
}

// step swaps a and b, and then takes b from a, each if its mask says so.
func step(a, b, swap, odd uint64) (uint64, uint64) {
	change := swap & (a ^ b)
	b ^= change
	return a ^ change - b&odd, b
}

// sketch returns the lowest 31 bits of each number, under the top 33 that either uses.
func sketch(a, b Nat) (uint64, uint64) {
	var topA, topB uint64
	nextA, nextB := a[0], b[0]
	for i := 1; i < len(a); i++ {
		used := nonzero(a[i] | b[i])
		topA, nextA = choose(used, a[i], topA), choose(used, a[i-1], nextA)
		topB, nextB = choose(used, b[i], topB), choose(used, b[i-1], nextB)
	}
	const low = 1<<roundSteps - 1
	shift := uint(bits.LeadingZeros64(topA | topB))
	return choose(low, a[0], topA<<shift|nextA>>(64-shift)), choose(low, b[0], topB<<shift|nextB>>(64-shift))
}

// A combination is u + v·2^32, with u and v in (−2^31, 2^31]. It stands for (u·a + v·b)/2^31.
type combination uint64

// apply sets z to the combination's absolute value, and returns a mask: all ones if it was negative.
func (c combination) apply(z, a, b Nat) (sign uint64) {
	const bias = 1<<31 - 1
	biased := uint64(c) + bias<<32 + bias
	u, v := uint64(uint32(biased))-bias, biased>>32-bias

	// The sum is signed, and so is its carry.
	var carry uint64
	for i := range z {
		highA, lowA := bits.Mul64(a[i], u)
		highB, lowB := bits.Mul64(b[i], v)
		low, overflow := bits.Add64(lowA, lowB, 0)
		high, _ := bits.Add64(highA-a[i]&negative(u), highB-b[i]&negative(v), overflow)
		z[i], overflow = bits.Add64(low, carry, 0)
		carry, _ = bits.Add64(high, negative(carry), overflow)
	}
	sign = negative(carry)
	increment, last := sign&1, len(z)-1
	for i := range last {
		z[i], increment = bits.Add64((z[i]>>roundSteps|z[i+1]<<(64-roundSteps))^sign, 0, increment)
	}
	z[last] = (z[last]>>roundSteps | carry<<(64-roundSteps)) ^ sign + increment
	return sign
}
