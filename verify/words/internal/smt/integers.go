package smt

import (
	"fmt"
	"math/big"
)

// integers spells what withoutBits leaves.
type integers struct{}

var integerOperators = map[op]string{add: "+", subtract: "-", multiply: "*", divide: "div", less: "<", equal: "="}

func (integers) sort(Word) string { return "Int" }

// z3's default strategy stalls on a Barrett reduction.
func (integers) check() string { return "(check-sat-using (then simplify smt))" }

func (integers) literal(x *big.Int, _ Word) string { return numeral(x) }

func numeral(x *big.Int) string {
	if x.Sign() < 0 {
		return fmt.Sprintf("(- %d)", new(big.Int).Neg(x))
	}
	return x.String()
}

func (n integers) number(s *speller, t *Term) string {
	var spelled string
	switch t.op {
	case constant:
		return numeral(t.low)
	case choice:
		return fmt.Sprintf("(ite %s %s %s)", s.truth(t.args[0]), s.number(t.args[1]), s.number(t.args[2]))
	case input:
		spelled = s.inputs[t]
	default:
		spelled = s.let(n.comparison(s, t))
	}
	// With the bounds of a product of unknowns, linear reasoning is often enough.
	if t.op == input || t.isProductOfUnknowns() {
		s.facts = append(s.facts, fmt.Sprintf("(<= %s %s %s)", numeral(t.low), spelled, numeral(t.high)))
	}
	return spelled
}

func (integers) comparison(s *speller, t *Term) string {
	return fmt.Sprintf("(%s %s %s)", integerOperators[t.op], s.number(t.args[0]), s.number(t.args[1]))
}
