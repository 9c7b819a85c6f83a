// Package words proves claims about small functions on machine words, for all inputs. It
// translates their Go source to SMT-LIB and asks the z3 program, which must be on the PATH.
//
// A claim is a top-level function that returns bool. It holds if it returns true, and does
// not panic, whatever its arguments are:
//
//	func reduceIsExact(x uint32) bool { return x >= 2*q || reduce(x) == x%q }
//
//	func TestWords(t *testing.T) { words.Test(t, reduceIsExact) }
//
// # The Go that is understood
//
// A claim's parameters are integers, bools, float64s and arrays of them. It and the
// functions that it calls may also use structs, pointers, slices and closures, and:
//
//   - every operator and conversion on integers, and min, max, len, cap, copy and clear;
//   - comparisons and negation of float64s, math.Float64bits and math.Float64frombits;
//   - math/bits's Add64, Sub64, Mul64 and Len64, and crypto/subtle's functions on ints;
//   - for exact arithmetic, math/big's NewInt, and Int's Set, SetInt64, SetUint64, Add, Sub,
//     Mul, Mod, Neg, Abs, Lsh, Rsh, Cmp and Sign.
//
// Loops are unrolled, so their bounds must be known, and so must each index and length.
// Anything else that an input might reach, such as a package's variable, an interface or
// assembly, is an error that gives its position.
package words

import (
	"context"
	"fmt"
	"math/big"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/words/internal/smt"
)

// A Counterexample is the error for a claim that is false.
type Counterexample struct {
	// Arguments make the claim fail.
	Arguments []any
	// Reason says how: it returns false, or where it panics or does something undefined.
	Reason string

	call      string
	undefined bool
}

func (c *Counterexample) Error() string { return c.call + " " + c.Reason }

// Test proves each claim in a subtest, with two minutes for each. It skips if z3 is missing.
func Test(t *testing.T, claims ...any) {
	t.Helper()
	if _, err := exec.LookPath("z3"); err != nil {
		t.Skip("the proofs need the z3 program")
	}
	for _, claim := range claims {
		_, name, err := nameOf(claim)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			if err := Prove(ctx, claim); err != nil {
				t.Error(err)
			}
		})
	}
}

// Prove returns nil only if the claim holds for all arguments. If it is false, the error
// is a [*Counterexample], which has been tried on the compiled claim. Go that is not
// understood gives an error that matches [errors.ErrUnsupported].
//
// The go command finds the source, so the working directory must be in the claim's module,
// as it is in a test.
func Prove(ctx context.Context, claim any) error {
	path, name, err := nameOf(claim)
	if err != nil {
		return err
	}
	f, err := compiled.function(ctx, path, name)
	if err != nil {
		return err
	}
	values, found, err := compiled.search(ctx, f, claim)
	if err != nil || !found {
		return err
	}
	c, err := compiled.explain(ctx, f, claim, values)
	if err != nil {
		return err
	}
	if !c.undefined && holds(claim, values) {
		return fmt.Errorf("by its source %s, but the compiled claim returns true: has the source changed?", c.Error())
	}
	return c
}

// search looks for the words of arguments on which a claim fails, given its source f.
func (s *source) search(ctx context.Context, f *ssa.Function, claim any) (values []*big.Int, found bool, err error) {
	if signature := reflect.TypeOf(claim); signature.NumOut() != 1 || signature.Out(0).Kind() != reflect.Bool {
		return nil, false, fmt.Errorf("the claim %s must return one bool", f.Name())
	}
	var words []smt.Word
	var inputs []*smt.Term
	run, err := s.execute(ctx, f, func(w smt.Word) *smt.Term {
		words, inputs = append(words, w), append(inputs, smt.Input(w))
		return inputs[len(inputs)-1]
	})
	if err != nil {
		return nil, false, err
	}
	fails := run.fails()
	if fails.MultipliesUnknowns() {
		if values, found = guessCounterexample(claim, words); found {
			return values, true, nil
		}
	}
	var formula *smt.Formula
	if fails.Multiplies() {
		formula = smt.Spell(fails, inputs, smt.Integers)
	}
	if formula == nil {
		formula = smt.Spell(fails, inputs, smt.Bits)
	}
	if values, found, err = formula.Solve(ctx); err != nil {
		err = fmt.Errorf("%s is neither proved nor refuted: %w", f.Name(), err)
	}
	return values, found, err
}

// explain runs a claim's source on the values that were found, to see how it fails.
func (s *source) explain(ctx context.Context, f *ssa.Function, claim any, values []*big.Int) (*Counterexample, error) {
	c := &Counterexample{Reason: "returns false"}
	var named []string
	for i, argument := range argumentsOf(claim, values) {
		c.Arguments, named = append(c.Arguments, argument.Interface()), append(named, fmt.Sprintf("%s = %v", f.Params[i].Name(), argument))
	}
	c.call = f.Name() + "(" + strings.Join(named, ", ") + ")"

	run, err := s.execute(ctx, f, constants(values))
	switch {
	case err != nil:
		return nil, err
	case len(run.faults) > 0:
		c.Reason, c.undefined = run.faults[0].reason, run.faults[0].undefined
	case !run.fails().Is(1):
		return nil, fmt.Errorf("%s was found to fail, but its source returns true: this is a bug in package words or in z3", c.call)
	}
	return c, nil
}
