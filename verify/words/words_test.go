package words

import (
	"bytes"
	"context"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"math/big"
	"math/bits"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

const q = 3329

// reduce is Barrett's reduction. Its last step subtracts q from what exceeds the threshold.
func reduce(x, threshold uint32) uint32 {
	r := x - uint32(uint64(x)*(1<<32/q)>>32)*q
	return r - q&uint32(int32(threshold-r)>>31)
}

func reduceIsExact(x uint32) bool { return reduce(x, q-1) == x%q }

func offByOneIsExact(x uint32) bool { return reduce(x, q) == x%q }

func onlyOneInputFails(x [2]int64, flag bool, y float64) bool {
	return x[0] != -5 || x[1]^x[0] != math.MinInt64 || !flag || y != 0.75
}

func dividesByAnything(x, y uint8) bool { return x/y <= x }

func indexesPastTheEnd(x uint8) bool {
	s, end := []uint8{1, 2}, 2
	return x != 9 || s[end] == 0
}

func followsNil(x uint8) bool {
	var p *pair
	return x != 9 || firstOf(p) == 0
}

func firstOf(p *pair) uint32 { return p.first }

func carriesTooMuch(x uint64) bool {
	_, carry := bits.Add64(x, x, x&3)
	return carry <= 1
}

func carriesAtMostOnce(x, y, a, b uint64) bool {
	_, low := bits.Mul64(x, y)
	low, first := bits.Add64(low, a, 0)
	_, second := bits.Add64(low, b, 0)
	return first+second <= 1
}

func isNeverTrue() bool { panic("always") }

func TestTrueClaimsAreProved(t *testing.T) { Test(t, reduceIsExact, centreIsInRange) }

func refute(t *testing.T, claim any) *Counterexample {
	t.Helper()
	needZ3(t)
	err := Prove(t.Context(), claim)
	c, ok := errors.AsType[*Counterexample](err)
	if !ok {
		t.Fatalf("got %v, want a counterexample", err)
	}
	return c
}

func TestAnOffByOneReductionIsRefuted(t *testing.T) {
	c := refute(t, offByOneIsExact)
	if x := c.Arguments[0].(uint32); reduce(x, q) != q {
		t.Errorf("%v, but it reduces to %d", c, reduce(x, q))
	}
}

func TestCounterexamplesSayHowAClaimFails(t *testing.T) {
	for _, test := range []struct {
		claim any
		want  []string
	}{
		{onlyOneInputFails, []string{"onlyOneInputFails(x = [-5 9223372036854775803], flag = true, y = 0.75) returns false"}},
		{dividesByAnything, []string{"y = 0) panics at ", "words_test.go:", byZero}},
		{indexesPastTheEnd, []string{"(x = 9) panics at ", outOfRange}},
		{followsNil, []string{"(x = 9) panics at ", nilPointer}},
		{carriesTooMuch, []string{"is undefined at ", "carry"}},
		{carriesAtMostOnce, []string{"returns false"}},
		{isNeverTrue, []string{"isNeverTrue() panics at "}},
	} {
		expectParts(t, refute(t, test.claim), test.want...)
	}
}

func expectParts(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func centreIsInRange(x int64) bool {
	centred := kernel.NewModulus(scan.Q0).Centre(x)
	return -scan.Q0/2 <= centred && centred <= scan.Q0/2
}

func TestAFaultPlantedInTheEngineIsRefuted(t *testing.T) {
	needZ3(t)
	// With this, the conditional subtraction leaves q itself.
	const sound, planted = "r += r>>31&m.q - m.half", "r += (r-1)>>31&m.q - m.half"
	edited := &source{parse: func(files *token.FileSet, name string, text []byte) (*ast.File, error) {
		return parser.ParseFile(files, name, bytes.Replace(text, []byte(sound), []byte(planted), 1), 0)
	}}
	path, name, _ := nameOf(centreIsInRange)
	claim, err := compiled.function(t.Context(), path, name)
	if err != nil {
		t.Fatal(err)
	}
	values, found, err := edited.search(t.Context(), claim, centreIsInRange)
	if !found {
		t.Fatalf("got no counterexample and the error %v: does Centre still have %q?", err, sound)
	}
	if x := values[0].Int64(); max(x%scan.Q0, -(x%scan.Q0)) != scan.Q0/2+1 {
		t.Errorf("got %d, whose residue is not at the edge of the range", x)
	}
}

var limit = 5

func readsAVariable(x int) bool        { return x < limit }
func indexesByInput(x uint8) bool      { return [2]bool{true, true}[x&1] }
func addsFloats(x float64) bool        { return x+1 != x }
func convertsAFloat(x float64) bool    { return int64(x) != 3 }
func takesFloat32(x float32) bool      { return x < 1 }
func takesASlice(x []int) bool         { return len(x) >= 1 }
func usesAMap(x int) bool              { return !map[int]bool{1: true}[x] }
func usesAString(x int) bool           { return string(rune(x)) != "" }
func usesAnInterface(x int) bool       { return any(x) != any(3) }
func appends(x int) bool               { return len(append([]int{x}, x)) == 2 }
func callsAGeneric(x int) bool         { return slices.Contains([]int{x}, x) }
func callsOtherBigMethod(x int64) bool { return big.NewInt(x).BitLen() < 65 }
func shiftsFar(n uint) bool            { return new(big.Int).Lsh(big.NewInt(1), n).Sign() > 0 }
func recurses(x uint) bool             { return x == 0 || recurses(x-1) }

func defers(x int) (ok bool) {
	defer func() { ok = !ok }()
	return x == 0
}

func loopsByInput(n uint64) bool {
	for i := uint64(0); i < n; i++ {
		n ^= 1
	}
	return true
}

func choosesAPointer(x, y int) bool {
	p := &x
	if x > y {
		p = &y
	}
	return *p <= x
}

func TestGoThatIsNotUnderstoodIsRefused(t *testing.T) {
	for _, test := range []struct {
		claim any
		want  string
	}{
		{readsAVariable, "the variable limit"},
		{indexesByInput, "an index or a length that depends on the arguments"},
		{addsFloats, "arithmetic on floats"},
		{convertsAFloat, "a conversion from float64 to int64"},
		{takesFloat32, "type float32"},
		{takesASlice, "type []int"},
		{usesAMap, "make map"},
		{usesAString, "type string"},
		{usesAnInterface, "make any"},
		{appends, "a call of append"},
		{callsAGeneric, "another package's generic function"},
		{callsOtherBigMethod, "BitLen"},
		{shiftsFar, "bound it"},
		{recurses, "deep"},
		{defers, "defer"},
		{loopsByInput, "does a loop's bound depend on them?"},
		{choosesAPointer, "a pointer, slice or function that depends on the arguments"},
	} {
		err := Prove(t.Context(), test.claim)
		if expectParts(t, err, "words_test.go:", test.want); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%v does not match ErrUnsupported", err)
		}
	}
}

func TestOnlyClaimsAreTaken(t *testing.T) {
	expectParts(t, Prove(t.Context(), nil), "must be a function")
	expectParts(t, Prove(t.Context(), func() bool { return true }), "top-level")
	expectParts(t, Prove(t.Context(), pair.sum), "top-level")
	expectParts(t, Prove(t.Context(), reduce), "must return one bool")
}

func hasNoFactors(x, y uint64) bool {
	high, low := bits.Mul64(x, y^x)
	return high != 0x7fffffffffffffff || low != 0xffffffffffffffff
}

func TestNoVerdictIsNoProof(t *testing.T) {
	needZ3(t)
	if err := Prove(t.Context(), reduceIsExact); err != nil { // This loads the source.
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := Prove(ctx, hasNoFactors); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}

	folder := t.TempDir()
	t.Setenv("PATH", folder)
	if err := Prove(t.Context(), reduceIsExact); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v, want z3 not to be found", err)
	}
	for answer, want := range map[string]string{
		`echo unknown`:                     "no verdict",
		`echo '(error "bad")'; echo unsat`: "no verdict",
		`echo sat; echo 5`:                 "its source returns true",
	} {
		if err := os.WriteFile(filepath.Join(folder, "z3"), []byte("#!/bin/sh\n"+answer+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		expectParts(t, Prove(t.Context(), reduceIsExact), want)
	}
}
