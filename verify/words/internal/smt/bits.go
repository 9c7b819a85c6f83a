package smt

import (
	"fmt"
	"math/big"
)

// bitVectors spells each term as a signed vector of its Width. An operation is done at the
// width of its widest operand or result, where it cannot overflow.
type bitVectors struct{}

var vectorOperators = map[op]string{
	add: "bvadd", subtract: "bvsub", multiply: "bvmul", shiftLeft: "bvshl", shiftRight: "bvashr",
	and: "bvand", or: "bvor", xor: "bvxor", less: "bvslt", equal: "=", floatLess: "fp.lt", floatEqual: "fp.eq",
}

func (bitVectors) sort(w Word) string { return fmt.Sprintf("(_ BitVec %d)", w.Bits) }

func (bitVectors) check() string { return "(check-sat)" }

func (bitVectors) literal(x *big.Int, w Word) string {
	return fmt.Sprintf("(_ bv%d %d)", Word{Bits: w.Bits}.wrap(x), w.Bits)
}

func resize(vector string, from Word, to uint) string {
	switch {
	case to == from.Bits:
		return vector
	case to < from.Bits:
		return fmt.Sprintf("((_ extract %d 0) %s)", to-1, vector)
	case from.Signed:
		return fmt.Sprintf("((_ sign_extend %d) %s)", to-from.Bits, vector)
	}
	return fmt.Sprintf("((_ zero_extend %d) %s)", to-from.Bits, vector)
}

func (s *speller) vector(t *Term, width uint) string {
	return resize(s.number(t), Word{t.Width(), true}, width)
}

func (v bitVectors) number(s *speller, t *Term) string {
	width := t.Width()
	for _, arg := range t.args {
		width = max(width, arg.Width())
	}
	arg := func(i int) string { return s.vector(t.args[i], width) }
	var spelled string
	switch t.op {
	case constant:
		return v.literal(t.low, Word{Bits: width})
	case input:
		return resize(s.inputs[t], t.word, width)
	case wrap:
		return resize(s.vector(t.args[0], t.word.Bits), t.word, t.Width())
	case choice:
		spelled = fmt.Sprintf("(ite %s %s %s)", s.truth(t.args[0]), arg(1), arg(2))
	case divide:
		// Rounding down commutes with the complement, which makes a negative number positive.
		sign := s.let(fmt.Sprintf("(bvashr %s (_ bv%d %d))", arg(0), width-1, width))
		spelled = fmt.Sprintf("(bvxor %s (bvudiv (bvxor %[1]s %s) %s))", sign, arg(0), arg(1))
	default:
		spelled = fmt.Sprintf("(%s %s %s)", vectorOperators[t.op], arg(0), arg(1))
	}
	return resize(spelled, Word{width, true}, t.Width())
}

func (bitVectors) comparison(s *speller, t *Term) string {
	a, b := t.args[0], t.args[1]
	format, width := "(%s %s %s)", max(a.Width(), b.Width())
	if t.op == floatLess || t.op == floatEqual {
		format, width = "(%s ((_ to_fp 11 53) %s) ((_ to_fp 11 53) %s))", 64
	}
	return fmt.Sprintf(format, vectorOperators[t.op], s.vector(a, width), s.vector(b, width))
}
