package audit

import (
	"math"
	"testing"

	"github.com/sottodb/sotto/research/projection"
)

// Sotto's keys are always fresh. Luck passes five standard deviations about once in a million runs.
func TestTheSchemeGivesUpEverythingAndTheIndexNothing(t *testing.T) {
	findings, err := Run(t.Context(), Options{Keys: 2, Known: features}, projection.NewRand(1))
	if err != nil || len(findings) != len(methods) {
		t.Fatal(findings, err)
	}
	for _, f := range findings {
		if !f.Projection.Leaks || f.Projection.Value < 0.99 || f.Sotto.Leaks || !(f.Sotto.Limit < 0.9) {
			t.Errorf("%+v", f)
		}
	}
}

// An index that lost its mask would have this shape. Only the keys would still look alike.
func TestTheMethodsSucceedOnSevenUnmaskedWords(t *testing.T) {
	rng := projection.NewRand(2)
	s := indexed(projection.Synthetic(2*rowsPerKey, features, rng), Options{Keys: 2, Known: features}, rng)
	ask := s.ask
	s.seen, s.ask = s.plain, func(query []float32, row int) ([]float32, float32, error) {
		_, distance, err := ask(query, row)
		if want := projection.Distance.Of(query, s.plain[row]); math.Abs(float64(distance)-want) > 1e-3 {
			t.Fatalf("the engine gave the distance %g, want %g", distance, want)
		}
		return query, distance, err
	}
	for _, m := range methods[1:] {
		g, err := m.guess(s, t.Context())
		if err != nil {
			t.Fatal(err)
		} else if score := g.judge(rng); !score.Leaks || score.Value < 0.99 {
			t.Errorf("%s: %+v", m.Recovers, score)
		}
	}
}

// k plaintexts give k of a key's seven dimensions.
func TestFewerPlaintextsGivePartOfAKey(t *testing.T) {
	rng := projection.NewRand(3)
	s, err := projected(t.Context(), projection.Synthetic(3*rowsPerKey, features, rng), Options{Keys: 3}, rng)
	if err != nil {
		t.Fatal(err)
	}
	for _, known := range []int{1, 3, 5, 7, 20} {
		s.Known = known
		g, err := s.decryptions(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got, want := g.judge(rng).Value, math.Sqrt(float64(min(known, features))/features); math.Abs(got-want) > 0.05 {
			t.Errorf("%d plaintexts gave a correlation of %.3f, want about %.3f", known, got, want)
		}
	}
}
