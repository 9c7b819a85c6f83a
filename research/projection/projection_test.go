package projection

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/tensor"
	"github.com/sottodb/sotto/internal/testkit"
)

var small = Params{Features: 3, Expansion: 24, SVRs: 3, Keys: 2, Examples: 300}

func train(t testing.TB, p Params) *TrustedParty {
	t.Helper()
	trusted, err := Train(t.Context(), p, NewRand(1))
	if err != nil {
		t.Fatal(err)
	}
	return trusted
}

func near(tolerance float32) func(a, b float32) bool {
	return func(a, b float32) bool { return max(a-b, b-a) <= tolerance }
}

func TestEveryUserGetsTheResults(t *testing.T) {
	for _, p := range []Params{{SVRs: 3}, {SVRs: 3, Operation: Dot}, {Basic: true}, {Basic: true, Operation: Dot}} {
		t.Run(fmt.Sprint(p.Operation, p.Basic), func(t *testing.T) {
			p.Features, p.Expansion, p.Keys, p.Examples = small.Features, small.Expansion, small.Keys, small.Examples
			trusted, rng, assigned := train(t, p), NewRand(2), map[uint8]bool{}
			vectors := append(Synthetic(20, 3, rng), 0, 0, 0, 1, 0, 0, -1, 0, 0) // and the extremes
			for range 20 {
				s := trusted.Deal(rng)
				assigned[s.User.assigned] = true
				got, err := s.Compute(t.Context(), vectors, vectors, rng)
				if want := p.Operation.All(vectors, vectors, 3); err != nil || !slices.EqualFunc(got, want, near(1e-3)) {
					t.Fatalf("got %v and %v, want %v", got, err, want)
				}
			}
			if len(assigned) != trusted.Params().SVRs {
				t.Errorf("users were assigned to %v", assigned)
			}
		})
	}
}

func TestErrorsShowTooFewExamples(t *testing.T) {
	starved, rng := small, NewRand(2)
	starved.Examples = small.Unknowns() / 2
	good, _ := train(t, small).Deal(rng).Test(t.Context(), rng)
	poor, _ := train(t, starved).Deal(rng).Test(t.Context(), rng)
	if !(0 < good.Cloud && max(good.Cloud, good.User) < 1e-7 && min(poor.Cloud, poor.User) > 1e-3) {
		t.Errorf("enough examples gave %+v, and too few %+v", good, poor)
	}
}

func TestAnswersHaveOneEnergyAndFreshNoise(t *testing.T) {
	rng := NewRand(2)
	trusted := train(t, small)
	s, width := trusted.Deal(rng), small.AnswerWidth()
	database, _ := s.Owner.Project(Synthetic(50, 3, rng), rng)
	query, _ := s.User.Project(nil, Synthetic(1, 3, rng), rng)
	answers, _ := s.Cloud.Answer(query, database, rng)
	again, _ := s.Cloud.Answer(query, database, rng)
	if len(answers) != 50*16*small.SVRs || slices.EqualFunc(answers[:width], again[:width], near(1e-3)) {
		t.Fatalf("two answers are %v and %v", answers[:width], again[:width])
	}
	for i := range small.SVRs {
		for code := range slices.Chunk((&User{psi: s.Cloud.psi(i)}).codesIn(answers), codeLength) {
			if energy := tensor.Dot(code, code); !near(1e-5)(energy, 1) {
				t.Fatalf("a code of SVR %d has the energy %g", i, energy)
			}
		}
	}
	// Another SVR's Ψ gives that SVR's reading of a key that it never met.
	right, _ := s.User.Decode(answers)
	s.User.psi = s.Cloud.psi((int(s.User.assigned) + 1) % small.SVRs)
	if wrong, _ := s.User.Decode(answers); slices.EqualFunc(wrong, right, near(0.1)) {
		t.Error("the wrong Ψ decodes too")
	}
}

func TestProjectionIsAProductWithAKeyDrawnAtRandom(t *testing.T) {
	rng := NewRand(3)
	for _, rows := range []int{0, 1, taskRows, 3*taskRows + 1} {
		p := Params{Features: 1 + rng.IntN(9), Expansion: 4 + rng.IntN(60), Keys: 4}
		owner, vectors, used := &Owner{sets: []keySet{newKeySet(p, rng)}}, Synthetic(rows, p.Features, rng), map[int]bool{}
		got := owner.sets[0].mustProject([]float32{9}, vectors, rng)
		want := []float32{9}
		for row := range rows {
			number := owner.KeyOf(0, got[1+row*p.Width():][:p.Width()])
			used[number] = true
			for column := range p.Width() {
				var sum float32
				for i, x := range vectors[row*p.Features:][:p.Features] {
					sum += x * owner.sets[0][number].Row(i)[column]
				}
				want = append(want, sum)
			}
		}
		if !slices.EqualFunc(got, want, near(1e-6)) || len(used) != min(rows, p.Keys) {
			t.Errorf("%d rows of %+v used the keys %v, or differ from the plain product", rows, p, used)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for want, p := range map[string]Params{
		"keys must be from 1 to 16, not 17":   {Keys: 17},
		"SVRs must be from 1 to 16, not -1":   {SVRs: -1},
		"expansion must be from 1 to 585":     {Expansion: math.MaxInt},
		"features must be from 1 to 64":       {Features: math.MaxInt},
		"examples must be from 1 to 16384":    {Examples: 16385},
		"unknown operation":                   {Operation: 2},
		"basic algorithm has one SVR":         {Basic: true, SVRs: 2},
		"3 keys apart at an expansion of 2":   {Keys: 3, Expansion: 2},
		"16384 examples could take over 1 Gi": {SVRs: 16, Expansion: 500, Examples: 16384},
	} {
		_, err := Train(t.Context(), p, NewRand(1))
		testkit.WantError(t, err, want)
	}
	rng := NewRand(2)
	s, good := train(t, small).Deal(rng), []float32{0, 0, 0}
	for want, vectors := range map[string][]float32{
		"not whole vectors":         {1, 0},
		"vector 2 is longer than 1": {0, 0, 0, 1, 1, 0},
		"or not finite":             {0, float32(math.NaN()), 0},
	} {
		_, err := s.Compute(t.Context(), vectors, good, rng)
		testkit.WantError(t, err, want)
		_, err = s.Compute(t.Context(), good, vectors, rng)
		testkit.WantError(t, err, want)
	}
	_, err := s.Cloud.Answer(good, nil, rng)
	testkit.WantError(t, err, "not whole ciphertexts")
	_, err = s.Cloud.Answer(nil, Database{nil, nil, make([]float32, small.Width())}, rng)
	testkit.WantError(t, err, "not projected for this cloud")
	_, err = s.User.Decode(good)
	testkit.WantError(t, err, "not whole answers")
}
