package smt

import (
	"math/big"
	"slices"
)

// Multiplies reports whether t has a product or a quotient that depends on an input.
func (t *Term) Multiplies() bool {
	return t.has(func(t *Term) bool { return t.op == multiply || t.op == divide })
}

// MultipliesUnknowns reports whether both factors of some product in t do.
func (t *Term) MultipliesUnknowns() bool { return t.has((*Term).isProductOfUnknowns) }

func (t *Term) isProductOfUnknowns() bool {
	return t.op == multiply && t.args[0].op != constant && t.args[1].op != constant
}

func (t *Term) has(wanted func(*Term) bool) bool {
	seen := map[*Term]bool{}
	var visit func(t *Term) bool
	visit = func(t *Term) bool {
		if seen[t] {
			return false
		}
		seen[t] = true
		return wanted(t) || slices.ContainsFunc(t.args, visit)
	}
	return visit(t)
}

// withoutBits returns an equal term of arithmetic, comparisons and choices, or nil if it
// finds none. A shift must be by a constant, and a bitwise operation needs an operand
// with at most two values, as the masks of code without branches have.
func withoutBits(t *Term) *Term { return rewriter{}.rewrite(t) }

type rewriter map[*Term]*Term

func (r rewriter) rewrite(t *Term) *Term {
	if rewritten, done := r[t]; done {
		return rewritten
	}
	args := make([]*Term, len(t.args))
	for i, arg := range t.args {
		if args[i] = r.rewrite(arg); args[i] == nil {
			return nil
		}
	}
	rewritten := rebuild(t, args)
	if rewritten != nil {
		rewritten = rewritten.narrowed(t.low, t.high)
	}
	r[t] = rewritten
	return rewritten
}

// rebuild does t's operation on new arguments.
func rebuild(t *Term, args []*Term) *Term {
	switch t.op {
	case constant, input:
		return t
	case choice:
		return If(args[0], args[1], args[2])
	case wrap:
		return eachCase(args[0], func(a *Term) *Term { return wrapped(a, t.word) })
	case and, or, xor:
		return masked(t.op, args[0], args[1])
	case floatLess, floatEqual:
		return nil
	}
	a, b, f := args[0], args[1], arithmetic[t.op]
	switch {
	case b.op == constant:
		return eachCase(a, func(a *Term) *Term { return f(a, b) })
	case t.op == shiftLeft || t.op == shiftRight:
		return nil
	case a.op == constant:
		return eachCase(b, func(b *Term) *Term { return f(a, b) })
	}
	return f(a, b)
}

var arithmetic = map[op]func(a, b *Term) *Term{
	add: Add, subtract: Sub, multiply: Mul, divide: quotient, less: Less, equal: Equal,
	shiftLeft:  func(a, n *Term) *Term { return Mul(a, ShiftLeft(Int(1), n)) },
	shiftRight: func(a, n *Term) *Term { return quotient(a, ShiftLeft(Int(1), n)) },
}

// cases reports whether t has just two values, and gives the condition for the first.
func (t *Term) cases() (condition, yes, no *Term) {
	switch {
	case t.op == choice && t.args[1].op == constant && t.args[2].op == constant:
		return t.args[0], t.args[1], t.args[2]
	case new(big.Int).Sub(t.high, t.low).Cmp(one) == 0:
		return Equal(t, Constant(t.high)), Constant(t.high), Constant(t.low)
	}
	return nil, nil, nil
}

// eachCase is f(t). If t has just two values, f gets each as a constant.
func eachCase(t *Term, f func(*Term) *Term) *Term {
	if condition, yes, no := t.cases(); condition != nil {
		return If(condition, f(yes), f(no))
	}
	return f(t)
}

// quotient is Div, as a comparison if it has just two values.
func quotient(a, b *Term) *Term {
	q := Div(a, b)
	if condition, high, low := q.cases(); condition != nil && b.op == constant {
		return If(Less(a, Mul(high, b)), low, high)
	}
	return q
}

func wrapped(a *Term, w Word) *Term {
	low, high := w.bounds()
	size := Constant(power(w.Bits))
	if a.within(low, high) {
		return a
	}
	return Sub(a, Mul(size, quotient(Sub(a, Constant(low)), size))).narrowed(low, high)
}

func masked(op op, a, mask *Term) *Term {
	isMask := func(t *Term) bool {
		condition, _, _ := t.cases()
		return t.op == constant || condition != nil
	}
	if !isMask(mask) {
		if a, mask = mask, a; !isMask(mask) {
			return nil
		}
	}
	return eachCase(mask, func(mask *Term) *Term {
		return eachCase(a, func(a *Term) *Term {
			common := under(a, mask.low)
			switch op {
			case or:
				return Sub(Add(a, mask), common)
			case xor:
				return Sub(Add(a, mask), Add(common, common))
			}
			return common
		})
	})
}

// under is a & mask, as a sum over the mask's runs of ones.
func under(a *Term, mask *big.Int) *Term {
	if mask.Sign() < 0 {
		return Sub(a, under(a, new(big.Int).Not(mask)))
	}
	sum := Int(0)
	for end := range mask.BitLen() + 1 {
		// A run is the bits below its end, less those below its start.
		below := wrapped(a, Word{Bits: uint(end)})
		switch inRun := end > 0 && mask.Bit(end-1) == 1; {
		case inRun && mask.Bit(end) == 0:
			sum = Add(sum, below)
		case !inRun && mask.Bit(end) == 1 && end > 0:
			sum = Sub(sum, below)
		}
	}
	return sum
}
