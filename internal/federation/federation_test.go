package federation

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/sottodb/sotto/federate"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/learn"
	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/model/modeltest"
	"github.com/sottodb/sotto/internal/table"
	"github.com/sottodb/sotto/internal/testkit"
)

// read takes a table with the label last.
func read(t *testing.T, path, text string) (p Plan, rows []table.Values) {
	data := testkit.Must(input.OpenTable(path, strings.NewReader(text)))
	defer data.Close()
	schema, _, err := table.Fit(t.Context(), table.Options{Label: data.Columns()[len(data.Columns())-1]}, data)
	for row, err := range (&table.Encoder{Schema: testkit.Must(schema, err), NeedLabel: true}).Values(data) {
		rows = append(rows, testkit.Must(row, err))
	}
	return NewPlan().For(schema, rows), rows
}

// madeUp has two columns that tell the class, and one that does not.
func madeUp(t *testing.T) (Plan, []table.Values) {
	var text strings.Builder
	text.WriteString("size,colour,noise,class\n")
	for i := range 200 {
		fmt.Fprintf(&text, "%d.5,%c,%d,c%d\n", i%2*6+i%5, "rgb"[i%2+i/2%2], i/10%7, i%2)
	}
	return read(t, "-", text.String())
}

func trained(t *testing.T, p Plan, sites []*Site, encrypted bool) State {
	state := testkit.Must(p.Start())
	lead := func(ctx context.Context, sum Summer) error {
		return state.Lead(ctx, sum, func(int) error { return nil })
	}
	if encrypted {
		testkit.Must(0, Simulate(t.Context(), federate.Options{}, Answerers(sites), lead))
	} else {
		testkit.Must(0, lead(t.Context(), InTheClear(sites)))
	}
	return state
}

func accuracy(f *model.File, rows []table.Values) float64 {
	wrong := slices.DeleteFunc(slices.Clone(rows), func(row table.Values) bool { return modeltest.Predict(f, row.Cells) == row.Label })
	return 100 - 100*float64(len(wrong))/float64(len(rows))
}

func TestEncryptionChangesNoWeightAndL1DropsNoise(t *testing.T) {
	p, rows := madeUp(t)
	p.Rounds, p.L1 = 6, 0.05
	open, encrypted := trained(t, p, testkit.Must(Deal(rows, 3, 0)), false), trained(t, p, testkit.Must(Deal(rows, 3, 0)), true)
	if f := encrypted.Model(); !floats.EqualApprox(open.Weights, encrypted.Weights, 1e-4) || accuracy(f, rows) < 99 || f.Weights[0][4] != 0 {
		t.Errorf("got %v, and in the clear %v", encrypted.Weights, open.Weights)
	}
}

func TestDigitsComeCloseToCentralTraining(t *testing.T) {
	if testing.Short() {
		t.Skip("needs time")
	}
	p, rows := read(t, testkit.Data(t, "digits", "digits.csv"), "")
	var train, test []table.Values
	for part := range slices.Chunk(rows, 5) {
		test, train = append(test, part[0]), append(train, part[1:]...)
	}
	central := accuracy(testkit.Must(learn.Train(t.Context(), &p.Schema, train, learn.Options{})), test)
	for _, sites := range []int{5, 20} {
		if got := accuracy(trained(t, p, testkit.Must(Deal(train, sites, 0)), sites == 5).Model(), test); got < central-3 {
			t.Errorf("%d sites get %.1f%%, and central training %.1f%%", sites, got, central)
		}
	}
}

func TestNoiseMeetsItsBudget(t *testing.T) {
	// δ is integrated from the two densities, with none of the closed form.
	for _, epsilon := range []float64{0.1, 1, 8} {
		const rounds, width = 9, 1e-4
		mu, delta := math.Sqrt(rounds)/noiseFor(epsilon, rounds), 0.0
		for x := -10.0; x < 20; x += width {
			delta += width * max(0, math.Exp(-(x-mu)*(x-mu)/2)-math.Exp(epsilon-x*x/2)) / math.Sqrt(2*math.Pi)
		}
		if math.Abs(delta/Delta-1) > 1e-3 {
			t.Errorf("ε = %v has δ = %v", epsilon, delta)
		}
	}

	p, rows := madeUp(t)
	s, weights := testkit.Must(Deal(rows, 1, 2))[0], make([]float64, p.size())
	testkit.Must(0, s.load(t.Context(), p))
	var samples []float64
	for range 2000 {
		gradient := make([]float64, len(weights))
		s.privateGradient(gradient, weights)
		samples = append(samples, gradient[0])
	}
	if got, want := stat.StdDev(samples, nil), 2*s.privateClip()*noiseFor(2, p.Rounds); math.Abs(got/want-1) > 0.1 { // six deviations
		t.Errorf("the noise has deviation %v, want %v", got, want)
	}
	for _, extreme := range []float64{1e300, -1e300, math.NaN(), 0} {
		gradient := make([]float64, len(weights))
		s.rows[0].Cells[0], weights[0] = extreme, maxWeight
		if s.addGradient(gradient, weights, 0, s.privateClip()); !(floats.Norm(gradient, 2) <= s.privateClip()*(1+1e-12)) {
			t.Errorf("a row with %v adds %v", extreme, gradient)
		}
	}
}

func TestASiteSpendsNoMoreThanItsPlan(t *testing.T) {
	p, rows := madeUp(t)
	s := testkit.Must(Deal(rows, 1, 1))[0]
	ask := func(change func(*State)) ([]float64, error) {
		state := testkit.Must(p.Start())
		state.Round = 1
		change(&state)
		return s.Answer(t.Context(), testkit.Must(json.Marshal(state)))
	}
	first := slices.Clone(testkit.Must(ask(func(*State) {})))
	if again := testkit.Must(ask(func(s *State) { s.Weights[0] = 1 })); !slices.Equal(first, again) {
		t.Error("a repeated round got new noise")
	}
	for want, change := range map[string]func(*State){
		"another training:":  func(s *State) { s.Round = 0 },
		"another training":   func(s *State) { s.Plan.Rounds++ },
		"more rounds":        func(s *State) { s.Round = s.Plan.Rounds },
		"weights, where 12":  func(s *State) { s.Weights = nil },
		"penalties must be ": func(s *State) { s.Plan.L1 = -1 },
	} {
		if _, err := ask(change); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASampleOnAnotherScaleIsRefused(t *testing.T) {
	for factor, refused := range map[float64]bool{3: false, 0.2: false, 300: true, 1e-4: true} {
		p, rows := madeUp(t)
		for i, row := range rows {
			row.Cells[0] = (row.Cells[0] + float64(i)/200) * factor
		}
		if err := testkit.Must(Deal(rows, 1, 0))[0].load(t.Context(), p); strings.Contains(fmt.Sprint(err), `"size" is on another scale`) != refused {
			t.Errorf("numbers times %v gave %v", factor, err)
		}
	}
}

func FuzzQuestion(f *testing.F) {
	f.Add([]byte(`{"plan": {"schema": {"version": 1, "scale": "standard", "columns": [{"name": "x", "numeric": {"unit": 1}}]},
		"classes": ["a", "b"], "rounds": 2}, "weights": [0, 0, 0, 0]}`))
	f.Fuzz(func(t *testing.T, question []byte) {
		s := Site{Rows: func(_ context.Context, schema *table.Schema) ([]table.Values, error) {
			return []table.Values{{Label: "a", Cells: make([]float64, len(schema.Columns))}}, nil
		}}
		if answer, err := s.Answer(t.Context(), question); err == nil && len(answer) != s.plan.size()+1 {
			t.Errorf("got %v", answer)
		}
	})
}
