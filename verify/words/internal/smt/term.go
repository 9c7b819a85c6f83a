// Package smt builds formulas over exact integers, spells them in SMT-LIB, and asks z3
// for inputs that satisfy them.
package smt

import (
	"math"
	"math/big"
)

// A Term is an integer that may depend on inputs. Nothing overflows: a machine's
// arithmetic is exact arithmetic and then [Wrap]. Truth is 1, and falsehood 0.
//
// Each term has bounds that hold for all inputs. They give its width as a bit vector, and
// a term whose bounds meet is a constant, so they also fold constants.
type Term struct {
	op        op
	args      []*Term
	low, high *big.Int
	word      Word // of an input, or to wrap to
}

type op int

const (
	constant op = iota
	input
	add
	subtract
	multiply
	divide
	shiftLeft
	shiftRight
	and
	or
	xor
	wrap
	choice
	less
	equal
	floatLess
	floatEqual
)

// A Word is a machine's integer type.
type Word struct {
	Bits   uint
	Signed bool
}

func (w Word) bounds() (low, high *big.Int) {
	low = new(big.Int)
	if w.Signed {
		low.Neg(power(w.Bits - 1))
	}
	high = new(big.Int).Add(low, power(w.Bits))
	return low, high.Sub(high, one)
}

// wrap returns the word's value that is congruent to x.
func (w Word) wrap(x *big.Int) *big.Int {
	low, _ := w.bounds()
	z := new(big.Int).Sub(x, low)
	return z.Mod(z, power(w.Bits)).Add(z, low)
}

var one = big.NewInt(1)

func power(n uint) *big.Int { return new(big.Int).Lsh(one, n) }

// Constant keeps x, which must not change afterwards.
func Constant(x *big.Int) *Term { return &Term{op: constant, low: x, high: x} }

// Int is a small constant.
func Int(x int64) *Term { return Constant(big.NewInt(x)) }

// Input is a new unknown.
func Input(w Word) *Term {
	low, high := w.bounds()
	return &Term{op: input, low: low, high: high, word: w}
}

// Value returns a constant's value, and nil for any other term.
func (t *Term) Value() *big.Int {
	if t.op != constant {
		return nil
	}
	return t.low
}

// Is reports whether t is the constant x.
func (t *Term) Is(x int64) bool { return t.op == constant && t.low.IsInt64() && t.low.Int64() == x }

// Width is the bits that hold every value of t, with its sign.
func (t *Term) Width() uint {
	size := func(x *big.Int) int {
		if x.Sign() < 0 {
			x = new(big.Int).Not(x)
		}
		return x.BitLen()
	}
	return uint(max(size(t.low), size(t.high))) + 1
}

func (t *Term) within(low, high *big.Int) bool { return low.Cmp(t.low) <= 0 && t.high.Cmp(high) <= 0 }

func (t *Term) isTruth() bool { return t.low.Sign() >= 0 && t.high.Cmp(one) <= 0 }

func newTerm(op op, low, high *big.Int, args ...*Term) *Term {
	if low.Cmp(high) == 0 {
		return Constant(low)
	}
	return &Term{op: op, args: args, low: low, high: high}
}

// narrowed is t, with bounds that the caller knows to hold too.
func (t *Term) narrowed(low, high *big.Int) *Term {
	if t.within(low, high) || t.op == input {
		return t
	}
	narrow := newTerm(t.op, greater(low, t.low), lesser(high, t.high), t.args...)
	narrow.word = t.word
	return narrow
}

func lesser(x, y *big.Int) *big.Int {
	if x.Cmp(y) < 0 {
		return x
	}
	return y
}

func greater(x, y *big.Int) *big.Int {
	if x.Cmp(y) > 0 {
		return x
	}
	return y
}

// monotone applies a function that takes its extremes at the corners of its arguments' bounds.
func monotone(op op, f func(z, x, y *big.Int) *big.Int, a, b *Term) *Term {
	low := f(new(big.Int), a.low, b.low)
	high := low
	for _, corner := range [][2]*big.Int{{a.low, b.high}, {a.high, b.low}, {a.high, b.high}} {
		z := f(new(big.Int), corner[0], corner[1])
		low, high = lesser(low, z), greater(high, z)
	}
	return newTerm(op, low, high, a, b)
}

// Add is a + b.
func Add(a, b *Term) *Term { return monotone(add, (*big.Int).Add, a, b) }

// Sub is a − b.
func Sub(a, b *Term) *Term { return monotone(subtract, (*big.Int).Sub, a, b) }

// Neg is −a.
func Neg(a *Term) *Term { return Sub(Int(0), a) }

// Mul is a·b.
func Mul(a, b *Term) *Term { return monotone(multiply, (*big.Int).Mul, a, b) }

// Div is a / max(b, 1), rounded down.
func Div(a, b *Term) *Term { return monotone(divide, (*big.Int).Div, a, Max(b, Int(1))) }

// Mod is what [Div] leaves.
func Mod(a, b *Term) *Term {
	b = Max(b, Int(1))
	return Sub(a, Mul(b, Div(a, b))).narrowed(new(big.Int), new(big.Int).Sub(b.high, one))
}

// ShiftLeft is a·2^max(n, 0). The caller keeps the bounds of n small.
func ShiftLeft(a, n *Term) *Term {
	return monotone(shiftLeft, func(z, x, n *big.Int) *big.Int { return z.Lsh(x, uint(n.Uint64())) }, a, Max(n, Int(0)))
}

// ShiftRight is a / 2^max(n, 0), rounded down.
func ShiftRight(a, n *Term) *Term {
	n = Min(Max(n, Int(0)), Int(int64(a.Width())))
	return monotone(shiftRight, func(z, x, n *big.Int) *big.Int { return z.Rsh(x, uint(n.Uint64())) }, a, n)
}

// bitwise applies an operation to two's complements of unlimited length.
func bitwise(op op, f func(z, x, y *big.Int) *big.Int, a, b *Term) *Term {
	if a.op == constant && b.op == constant {
		return Constant(f(new(big.Int), a.low, b.low))
	}
	low, high := Word{max(a.Width(), b.Width()), true}.bounds()
	if a.low.Sign() >= 0 && b.low.Sign() >= 0 {
		low = new(big.Int)
	}
	return newTerm(op, low, high, a, b)
}

// And is a & b.
func And(a, b *Term) *Term {
	t := bitwise(and, (*big.Int).And, a, b)
	for _, mask := range []*Term{a, b} {
		if mask.low.Sign() >= 0 {
			t = t.narrowed(new(big.Int), mask.high)
		}
	}
	return t
}

// Or is a | b.
func Or(a, b *Term) *Term { return bitwise(or, (*big.Int).Or, a, b) }

// Xor is a ^ b.
func Xor(a, b *Term) *Term { return bitwise(xor, (*big.Int).Xor, a, b) }

// Wrap is what a word keeps of a.
func Wrap(a *Term, w Word) *Term {
	low, high := w.bounds()
	switch {
	case a.within(low, high):
		return a
	case a.op == constant:
		return Constant(w.wrap(a.low))
	}
	return &Term{op: wrap, args: []*Term{a}, low: low, high: high, word: w}
}

// If is yes where the condition is 1, and no where it is 0.
func If(condition, yes, no *Term) *Term {
	switch {
	case condition.Is(1) || yes == no:
		return yes
	case condition.Is(0):
		return no
	}
	return newTerm(choice, lesser(yes.low, no.low), greater(yes.high, no.high), condition, yes, no)
}

// Not negates a truth.
func Not(a *Term) *Term { return If(a, Int(0), Int(1)) }

// Both is the conjunction of two truths.
func Both(a, b *Term) *Term { return If(a, b, Int(0)) }

// Either is their disjunction.
func Either(a, b *Term) *Term { return If(a, Int(1), b) }

// Less is the truth of a < b.
func Less(a, b *Term) *Term {
	return predicate(less, a.high.Cmp(b.low) < 0, a.low.Cmp(b.high) >= 0, a, b)
}

// Equal is the truth of a = b.
func Equal(a, b *Term) *Term {
	apart := a.high.Cmp(b.low) < 0 || b.high.Cmp(a.low) < 0
	return predicate(equal, !apart && a.op == constant && b.op == constant, apart, a, b)
}

// FloatLess compares the float64 values whose bits are a and b.
func FloatLess(a, b *Term) *Term {
	return compareFloats(floatLess, func(x, y float64) bool { return x < y }, a, b)
}

// FloatEqual is like [FloatLess].
func FloatEqual(a, b *Term) *Term {
	return compareFloats(floatEqual, func(x, y float64) bool { return x == y }, a, b)
}

func compareFloats(op op, f func(x, y float64) bool, a, b *Term) *Term {
	known := a.op == constant && b.op == constant
	holds := f(math.Float64frombits(a.low.Uint64()), math.Float64frombits(b.low.Uint64()))
	return predicate(op, known && holds, known && !holds, a, b)
}

func predicate(op op, always, never bool, a, b *Term) *Term {
	switch {
	case always:
		return Int(1)
	case never:
		return Int(0)
	}
	return newTerm(op, new(big.Int), one, a, b)
}

// Min is the lesser of a and b.
func Min(a, b *Term) *Term {
	return If(Less(b, a), b, a).narrowed(lesser(a.low, b.low), lesser(a.high, b.high))
}

// Max is the greater.
func Max(a, b *Term) *Term {
	return If(Less(a, b), b, a).narrowed(greater(a.low, b.low), greater(a.high, b.high))
}

// Abs is |a|.
func Abs(a *Term) *Term {
	t := If(Less(a, Int(0)), Neg(a), a)
	return t.narrowed(new(big.Int), t.high)
}
