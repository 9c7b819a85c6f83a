package smt

import (
	"fmt"
	"math/big"
	"strings"
)

// An Encoding is the theory that a formula is spelled in.
type Encoding int

const (
	// Bits spells any formula, as bit vectors. A wide product or quotient is then too
	// hard for a solver.
	Bits Encoding = iota
	// Integers suits products and quotients, but spells only some bitwise operations.
	Integers
)

// A theory spells one term, given a speller for its arguments.
type theory interface {
	sort(w Word) string
	literal(x *big.Int, w Word) string
	// check is the command that decides a formula.
	check() string
	// number spells a term that is not a comparison, and comparison one that is.
	number(s *speller, t *Term) string
	comparison(s *speller, t *Term) string
}

// A Formula is a truth about some inputs, in SMT-LIB.
type Formula struct {
	// Definition defines the function "formula" of the inputs.
	Definition string
	inputs     []*Term
	theory     theory
}

// Spell returns nil if the encoding cannot express the truth.
func Spell(truth *Term, inputs []*Term, e Encoding) *Formula {
	s := &speller{theory: bitVectors{}, inputs: map[*Term]string{}, numbers: map[*Term]string{}, truths: map[*Term]string{}}
	if e == Integers {
		if s.theory, truth = (integers{}), withoutBits(truth); truth == nil {
			return nil
		}
	}
	var parameters strings.Builder
	for i, t := range inputs {
		s.inputs[t] = inputName(i)
		fmt.Fprintf(&parameters, "(%s %s)", inputName(i), s.theory.sort(t.word))
		s.number(t) // so that its bounds are stated even if it is unused
	}
	s.facts = append(s.facts, s.truth(truth))
	return &Formula{
		Definition: fmt.Sprintf("(define-fun formula (%s) Bool\n%s(and true %s)%s)\n",
			&parameters, &s.lets, strings.Join(s.facts, "\n"), strings.Repeat(")", s.depth)),
		inputs: inputs, theory: s.theory,
	}
}

// At spells the formula's value at the given inputs.
func (f *Formula) At(values []*big.Int) string {
	return f.apply(func(i int) string { return f.theory.literal(values[i], f.inputs[i].word) })
}

func (f *Formula) apply(argument func(i int) string) string {
	if len(f.inputs) == 0 {
		return "formula"
	}
	call := []string{"formula"}
	for i := range f.inputs {
		call = append(call, argument(i))
	}
	return "(" + strings.Join(call, " ") + ")"
}

func inputName(i int) string { return fmt.Sprint("x", i) }

// A speller names each term once, in a chain of lets.
type speller struct {
	theory                  theory
	inputs, numbers, truths map[*Term]string
	lets                    strings.Builder
	depth                   int
	// facts hold for all inputs in range.
	facts []string
}

func (s *speller) let(expression string) string {
	if !strings.HasPrefix(expression, "(") {
		return expression
	}
	s.depth++
	fmt.Fprintf(&s.lets, "(let ((t%d %s))\n", s.depth, expression)
	return fmt.Sprint("t", s.depth)
}

func (t *Term) isComparison() bool {
	return t.op == less || t.op == equal || t.op == floatLess || t.op == floatEqual
}

func (s *speller) number(t *Term) string {
	if _, done := s.numbers[t]; !done {
		spelled := t
		if t.isComparison() {
			spelled = If(t, Int(1), Int(0))
		}
		s.numbers[t] = s.let(s.theory.number(s, spelled))
	}
	return s.numbers[t]
}

func (s *speller) truth(t *Term) string {
	if _, done := s.truths[t]; !done {
		var spelled string
		switch {
		case t.op == constant:
			spelled = fmt.Sprint(t.Is(1))
		case t.isComparison():
			spelled = s.theory.comparison(s, t)
		case t.op == choice && t.args[1].isTruth() && t.args[2].isTruth():
			spelled = fmt.Sprintf("(ite %s %s %s)", s.truth(t.args[0]), s.truth(t.args[1]), s.truth(t.args[2]))
		default:
			spelled = s.theory.comparison(s, &Term{op: equal, args: []*Term{t, Int(1)}})
		}
		s.truths[t] = s.let(spelled)
	}
	return s.truths[t]
}
