package input

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

func TestParseVector(t *testing.T) {
	for _, text := range []string{"1,-2,0.5", " [1, -2, 5e-1]\n", "[ 1. -2.\n .5]", "(+1, -2, 0.5)"} {
		if got, err := ParseVector(text); !slices.Equal(got, []float32{1, -2, 0.5}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"": "dimension 0", "1,,2": "vector[1] is empty", "1,5 2,5": `"5 2", not a number`,
		"1,nan": "vector[1] is NaN", "[1,2": "vector[0]", strings.Repeat("1 ", maxDim+1): "dimension 8193",
	} {
		_, err := ParseVector(text)
		testkit.WantError(t, err, want)
	}
}

func TestInfinityIsFoundAnywhere(t *testing.T) {
	for i := range 9 {
		vector := make([]float32, 9)
		vector[i] = float32(math.Inf(-1))
		testkit.WantError(t, checkVector(vector), "vector["+strconv.Itoa(i)+"] is infinite")
	}
}

func checkDecimal(t *testing.T, text string) (taken bool) {
	got, n := plainDecimal(text)
	if n == 0 {
		return false
	}
	want, err := strconv.ParseFloat(strings.TrimSpace(text[:n-1]), 32)
	if err != nil || math.Float32bits(got) != math.Float32bits(float32(want)) {
		t.Fatalf("%q: got %v, want %v, %v", text, got, want, err)
	}
	return true
}

// The hard cases lie almost halfway between two float32 values.
func TestPlainDecimalRoundsAsStrconv(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for range 100_000 {
		low := float32(random.NormFloat64() * math.Pow10(random.IntN(20)-8))
		halfway := (float64(low) + float64(math.Nextafter32(low, math.MaxFloat32))) / 2
		if checkDecimal(t, strconv.FormatFloat(halfway, 'f', random.IntN(25), 64)+",") {
			taken++
		}
	}
	if taken < 30_000 {
		t.Errorf("the fast path took only %d numbers", taken)
	}
}

func FuzzPlainDecimal(f *testing.F) {
	for _, text := range []string{" -0.125,", "-0,", "16777217.000000001,", "1.2.3,", "-,", "99999999999999999999,"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkDecimal(t, text) })
}
