package words

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/ssa"

	"github.com/sottodb/sotto/verify/words/internal/smt"
)

var corpus = []any{
	onInt8, onUint16, onInt32, onInt, onUint64, divisions, signedShifts, floats, libraries, exactNumbers, branches, memory,
}

func needZ3(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("z3"); err != nil {
		t.Skip("needs the z3 program")
	}
}

// A sample is one run of a compiled function. Its results are nil if that panicked.
type sample struct{ inputs, results []*big.Int }

func runCompiled(function any, inputs []*big.Int) (results []*big.Int) {
	defer func() { _ = recover() }()
	for _, v := range reflect.ValueOf(function).Call(argumentsOf(function, inputs))[0].Seq2() {
		x, _ := new(big.Int).SetString(fmt.Sprint(v), 10)
		results = append(results, x)
	}
	return results
}

// A translation is a function of the corpus, run on unknowns.
type translation struct {
	*machine
	function *ssa.Function
	inputs   []*smt.Term
	samples  []sample
}

func eachTranslation(t *testing.T, samples int, test func(t *testing.T, x translation)) {
	for _, function := range corpus {
		path, name, _ := nameOf(function)
		t.Run(name, func(t *testing.T) {
			var x translation
			var words []smt.Word
			var err error
			if x.function, err = compiled.function(t.Context(), path, name); err != nil {
				t.Fatal(err)
			}
			x.machine, err = compiled.execute(t.Context(), x.function, func(w smt.Word) *smt.Term {
				words, x.inputs = append(words, w), append(x.inputs, smt.Input(w))
				return x.inputs[len(x.inputs)-1]
			})
			if err != nil {
				t.Fatal(err)
			}
			r := rand.New(rand.NewPCG(1, 2))
			for range samples {
				inputs := guess(r, words)
				x.samples = append(x.samples, sample{inputs, runCompiled(function, inputs)})
			}
			test(t, x)
		})
	}
}

func TestConstantsFoldAsCompiledCodeRuns(t *testing.T) {
	eachTranslation(t, 200, func(t *testing.T, x translation) {
		for _, s := range x.samples {
			run, err := compiled.execute(t.Context(), x.function, constants(s.inputs))
			if err != nil {
				t.Fatal(err)
			}
			var results []*big.Int
			if len(run.faults) == 0 {
				for _, result := range run.result.(aggregate) {
					results = append(results, result.(*smt.Term).Value())
				}
			}
			if fmt.Sprint(results) != fmt.Sprint(s.results) {
				t.Fatalf("on %v: got %v, want %v", s.inputs, results, s.results)
			}
		}
	})
}

// spellAgreement spells the truth that a translation faults, or has the results, that follow
// its inputs. It leaves out, and counts, the results that the encoding cannot express.
func spellAgreement(x translation, e smt.Encoding) (f *smt.Formula, leftOut int) {
	panics, same := smt.Input(smt.Word{Bits: 1}), smt.Int(1)
	inputs := append(slices.Clone(x.inputs), panics)
	for _, result := range x.result.(aggregate) {
		want := smt.Input(smt.Word{Bits: 65, Signed: true})
		inputs = append(inputs, want)
		if equal := smt.Equal(result.(*smt.Term), want); smt.Spell(equal, inputs, e) != nil {
			same = smt.Both(equal, same)
		} else {
			leftOut++
		}
	}
	return smt.Spell(smt.Both(smt.Equal(x.faulty(), panics), smt.Either(panics, same)), inputs, e), leftOut
}

func TestFormulasEvaluateAsCompiledCodeRuns(t *testing.T) {
	needZ3(t)
	// Integers lack floats, shifts by unknowns, and bitwise operations on two wide unknowns.
	inexpressible := map[string]int{"divisions": 0, "signedShifts": 2, "floats": 5, "libraries": 2, "exactNumbers": 2, "branches": 0, "memory": 1}
	eachTranslation(t, 60, func(t *testing.T, x translation) {
		most, listed := inexpressible[x.function.Name()]
		if !listed {
			most = 6
		}
		var script strings.Builder
		for e, most := range []int{smt.Bits: 0, smt.Integers: most} {
			f, leftOut := spellAgreement(x, smt.Encoding(e))
			if f == nil || leftOut > most {
				t.Fatalf("encoding %d leaves out %d results, want at most %d", e, leftOut, most)
			}
			script.WriteString("(push)\n" + f.Definition)
			for _, s := range x.samples {
				outcome := append([]*big.Int{new(big.Int)}, s.results...)
				if s.results == nil {
					outcome = slices.Repeat([]*big.Int{big.NewInt(1)}, 1+len(x.result.(aggregate)))
				}
				fmt.Fprintf(&script, "(simplify %s)\n", f.At(slices.Concat(s.inputs, outcome)))
			}
			script.WriteString("(pop)\n")
		}
		lines, err := smt.Run(t.Context(), script.String())
		if err != nil || len(lines) != 2*len(x.samples) {
			t.Fatalf("%v: %.500q", err, lines)
		}
		for i, line := range lines {
			if s := x.samples[i%len(x.samples)]; line != "true" {
				t.Fatalf("encoding %d on %v does not give %v", i/len(x.samples), s.inputs, s.results)
			}
		}
	})
}
