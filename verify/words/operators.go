package words

import (
	"go/token"
	"go/types"

	"github.com/sottodb/sotto/verify/words/internal/smt"
)

// binary is x op y, where x has type t.
func (m *machine) binary(op token.Token, t types.Type, x, y *smt.Term) *smt.Term {
	less, equal := smt.Less, smt.Equal
	if kindOf(t) == types.Float64 {
		less, equal = smt.FloatLess, smt.FloatEqual
	}
	switch op {
	case token.EQL:
		return equal(x, y)
	case token.NEQ:
		return smt.Not(equal(x, y))
	case token.LSS:
		return less(x, y)
	case token.GTR:
		return less(y, x)
	}
	switch isFloat := kindOf(t) == types.Float64; {
	case op == token.GEQ:
		return m.binary(token.LEQ, t, y, x)
	case op == token.LEQ && isFloat:
		return smt.Either(less(x, y), equal(x, y))
	case op == token.LEQ:
		return smt.Not(less(y, x))
	case isFloat:
		panic(m.refusal("arithmetic on floats"))
	}
	w := m.word(t)
	return smt.Wrap(m.unwrapped(op, w, x, y), w)
}

// unwrapped is congruent to x op y, modulo the size of the word.
func (m *machine) unwrapped(op token.Token, w smt.Word, x, y *smt.Term) *smt.Term {
	switch op {
	case token.ADD:
		return smt.Add(x, y)
	case token.SUB:
		return smt.Sub(x, y)
	case token.MUL:
		return smt.Mul(x, y)
	case token.QUO:
		m.panicsIf(smt.Equal(y, smt.Int(0)), byZero)
		return withSign(y, withSign(x, smt.Div(smt.Abs(x), smt.Abs(y))))
	case token.REM:
		m.panicsIf(smt.Equal(y, smt.Int(0)), byZero)
		return withSign(x, smt.Mod(smt.Abs(x), smt.Abs(y)))
	case token.AND:
		return smt.And(x, y)
	case token.OR:
		return smt.Or(x, y)
	case token.XOR:
		return smt.Xor(x, y)
	case token.AND_NOT:
		return smt.And(x, complement(y))
	case token.SHL:
		m.panicsIf(isNegative(y), negativeShift)
		return smt.ShiftLeft(x, smt.Min(y, smt.Int(int64(w.Bits))))
	case token.SHR:
		m.panicsIf(isNegative(y), negativeShift)
		return smt.ShiftRight(x, y)
	}
	panic(m.refusal("the operator %s", op))
}

const (
	byZero        = "it divides by zero"
	negativeShift = "it shifts by a negative count"
)

func isNegative(x *smt.Term) *smt.Term { return smt.Less(x, smt.Int(0)) }

// withSign negates x where sign is negative.
func withSign(sign, x *smt.Term) *smt.Term { return smt.If(isNegative(sign), smt.Neg(x), x) }

func complement(x *smt.Term) *smt.Term { return smt.Sub(smt.Int(-1), x) }

func (m *machine) unary(op token.Token, t types.Type, x *smt.Term) *smt.Term {
	switch {
	case op == token.NOT:
		return smt.Not(x)
	case op == token.SUB && kindOf(t) == types.Float64:
		return smt.Xor(x, smt.ShiftLeft(smt.Int(1), smt.Int(63)))
	case op == token.SUB:
		return smt.Wrap(smt.Neg(x), m.word(t))
	case op == token.XOR:
		return smt.Wrap(complement(x), m.word(t))
	}
	panic(m.refusal("the operator %s", op))
}

func (m *machine) convert(from, to types.Type, x *smt.Term) *smt.Term {
	if (kindOf(from) == types.Float64) != (kindOf(to) == types.Float64) {
		panic(m.refusal("a conversion from %s to %s", from, to))
	}
	return smt.Wrap(x, m.word(to))
}
