package classify

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/learn"
	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/model/modeltest"
	"github.com/sottodb/sotto/internal/table"
	"github.com/sottodb/sotto/internal/testkit"
)

func plainClasses(f *model.File, rows []Row) (classes []string) {
	for _, row := range rows {
		classes = append(classes, modeltest.Predict(f, row))
	}
	return classes
}

// expectPlain holds both the owner's and a client's classes to those of float64.
func expectPlain(t *testing.T, f *model.File, o ServiceOptions, rows []Row) *Client {
	t.Helper()
	file, want := testkit.Must(f.Encode()), plainClasses(f, rows)
	if got := testkit.Must(testkit.Must(Parse(file)).Predict(rows...)); !slices.Equal(got, want) {
		t.Fatalf("in the clear, got %v, want %v", got, want)
	}
	c := dial(t, serve(t, file, o), Options{})
	expectClasses(t, c, rows, want)
	return c
}

func TestMadeUpModelsMatchPlainArithmetic(t *testing.T) {
	for seed := range uint64(60) {
		m, kind := newMaker(seed), kinds[seed%4]
		t.Run(fmt.Sprint(kind, seed), func(t *testing.T) { expectPlain(t, m.model(kind), ServiceOptions{}, m.rows(40)) })
	}
}

func TestThePapersSchemesGiveTheSameClasses(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for _, kind := range kinds {
		m := maker{rand.New(rand.NewPCG(1, 2)), 1, 1, 3, 2, 2}
		t.Run(string(kind), func(t *testing.T) {
			expectPlain(t, m.model(kind), ServiceOptions{Scheme: Paillier, KeyBits: 2048}, m.rows(2))
		})
	}
}

func TestTheSetsOfBost(t *testing.T) {
	if testing.Short() {
		t.Skip("needs time")
	}
	for _, set := range []string{"breast-cancer-original", "breast-cancer-diagnostic", "credit-approval", "nursery", "audiology"} {
		data := testkit.Must(input.OpenTable(testkit.Data(t, set, set+".csv"), nil))
		defer data.Close()
		schema, _, err := table.Fit(t.Context(), table.Options{Label: data.Columns()[len(data.Columns())-1]}, data)
		if err != nil {
			t.Fatal(err)
		}
		var train []table.Values
		var test []Row
		for row, err := range (&table.Encoder{Schema: schema, NeedLabel: true}).Values(data) {
			if row = testkit.Must(row, err); (len(train)+len(test))%5 == 0 {
				test = append(test, row.Cells)
			} else {
				train = append(train, row)
			}
		}
		for _, kind := range kinds {
			t.Run(set+"/"+string(kind), func(t *testing.T) {
				expectPlain(t, testkit.Must(learn.Train(t.Context(), schema, train, learn.Options{Kind: kind, Trees: 2})), ServiceOptions{}, test)
			})
		}
	}
}

func TestLargeAndDeepTreesAreCutIntoPieces(t *testing.T) {
	m := maker{rand.New(rand.NewPCG(3, 4)), 3, 1, 4, 5, 11}
	for _, kind := range kinds[2:] {
		c := expectPlain(t, m.model(kind), ServiceOptions{}, m.rows(walkSize+1))
		if want := map[model.Kind]int{model.Tree: 2, model.Forest: c.circuit.(*trees).piecesAtOnce(1) + 1}[kind]; c.terms.Pieces < want {
			t.Errorf("the %s has %d pieces, and the test needs %d", kind, c.terms.Pieces, want)
		}
	}

	// A ladder of the greatest depth, where a row can take a wrong turn at every split.
	m.numeric, m.categorical = 1, 0
	f, rows := m.model(model.Tree), []Row{{model.MaxDepth}}
	leaf := func(class int) model.Node {
		scores := make([]float64, m.classes)
		scores[class%m.classes] = 1
		return model.Node{Scores: scores}
	}
	f.Trees[0] = nil
	for step := range model.MaxDepth {
		f.Trees[0] = append(f.Trees[0], model.Node{Threshold: float64(step), Yes: 2*step + 1, No: 2*step + 2}, leaf(step))
		rows = append(rows, Row{float64(step)})
	}
	f.Trees[0] = append(f.Trees[0], leaf(model.MaxDepth))
	expectPlain(t, f, ServiceOptions{}, rows)
}

func TestTreesCompareAnyFiniteNumberExactly(t *testing.T) {
	m := maker{rand.New(rand.NewPCG(5, 6)), 1, 0, 2, 1, 1}
	edges := []float64{0, math.Copysign(0, -1), 0.1, -0.1, 5e-324, -5e-324, 1e300, math.MaxFloat64, -math.MaxFloat64}
	rows := []Row{{math.NaN()}}
	for _, x := range edges {
		rows = append(rows, Row{x}, Row{math.Nextafter(x, math.MaxFloat64)}, Row{math.Nextafter(x, -math.MaxFloat64)})
	}
	for i, threshold := range slices.Concat(edges, edges) {
		f := m.model(model.Tree)
		f.Trees[0] = []model.Node{{Threshold: threshold, Missing: i < len(edges), Yes: 1, No: 2}, {Scores: []float64{1, 0}}, {Scores: []float64{0, 1}}}
		expectPlain(t, f, ServiceOptions{}, rows)
	}
}

func TestTheWidestNumbersDoNotWrapAround(t *testing.T) {
	m, edge := maker{rand.New(rand.NewPCG(7, 8)), 3, 0, 7, 0, 0}, math.Nextafter(largest, 0)
	for _, kind := range kinds[:2] {
		f := m.model(kind)
		for _, weights := range f.Weights {
			copy(weights, m.numbers(m.numeric, m.NormFloat64))
		}
		var rows []Row
		for range 40 {
			rows = append(rows, append(m.numbers(2, func() float64 { return []float64{edge, -edge, 1e-300}[m.IntN(3)] }), math.Copysign(edge, m.NormFloat64())))
		}
		expectPlain(t, f, ServiceOptions{}, rows)
	}
}

func TestBadRowsAreRefusedBeforeAnythingIsSent(t *testing.T) {
	m := maker{rand.New(rand.NewPCG(1, 1)), 2, 2, 2, 0, 0}
	f := m.model(model.Linear)
	f.Strict = []string{"x1", "x3"}
	file := testkit.Must(f.Encode())
	c := dial(t, serve(t, file, ServiceOptions{}), Options{})
	for want, row := range map[string]Row{
		"has 3 values":               {0, 0, 0},
		`"x0": the number is beyond`: {largest, 0, 0, 0},
		`"x1": the number is beyond`: {0, -1e300, 0, 0},
		"infinite":                   {math.Inf(1), 0, 0, 0},
		"is missing":                 {0, math.NaN(), 0, 0},
		`"x2": the value is not -1`:  {0, 0, 3, 0},
		"is not -1 or the place":     {0, 0, 0.5, 0},
		"place of one of":            {0, 0, math.NaN(), 0},
		"trained on":                 {0, 0, 0, -1},
	} {
		_, private := c.Classify(t.Context(), Row{0, 0, 0, 0}, row)
		_, open := testkit.Must(Parse(file)).Predict(row)
		if !strings.Contains(fmt.Sprint(private), want) || !strings.Contains(fmt.Sprint(open), want) {
			t.Errorf("%v gave %v and %v, want %q", row, private, open, want)
		}
	}
	if sent := c.Traffic().Sent; sent != 0 {
		t.Errorf("%d bytes were sent", sent)
	}
}

func TestModelsBeyondFixedPointAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(linear, forest *model.File){
		`"x0" turns on differences`: func(f, _ *model.File) { f.Schema.Columns[0].Numeric.Unit = 1e-14 },
		`"x0" has values beyond`:    func(f, _ *model.File) { f.Schema.Columns[0].Numeric.Centre = 1e15 },
		`"x1" has parameters`:       func(f, _ *model.File) { f.Weights[0][2] = -1e18 },
		"it has parameters":         func(f, _ *model.File) { f.Bias[1] = 1e18 },
		"overflow":                  func(f, _ *model.File) { f.Weights[0][0] = 1e308 },
		"leaves":                    func(_, f *model.File) { f.Trees[0][1].Scores[0] = -1e18 },
	} {
		m := maker{rand.New(rand.NewPCG(1, 1)), 1, 1, 2, 3, 1}
		linear, forest := m.model(model.Linear), m.model(model.Forest)
		linear.Weights[0][0] = 1
		spoil(linear, forest)
		_, first := Parse(testkit.Must(linear.Encode()))
		_, second := Parse(testkit.Must(forest.Encode()))
		if !strings.Contains(fmt.Sprint(first, second), want) {
			t.Errorf("got %v and %v, want %q", first, second, want)
		}
	}
}

func TestTiesThatRoundingWouldBreakGoToTheFirstClass(t *testing.T) {
	m := maker{rand.New(rand.NewPCG(8, 8)), 2, 0, 3, 10, 0}
	f := m.model(model.Linear)
	for _, c := range f.Schema.Columns {
		*c.Numeric = table.Numeric{Unit: 1}
	}
	f.Bias, f.Weights = []float64{-1000, 0, 0}, [][]float64{{0, 0}, {0, 2}, {1, 0}}
	var rows []Row
	for tenths := range 30 {
		x := float64(tenths-15) / 10
		rows = append(rows, Row{2 * x, x}, Row{2*x + 1e-9, x})
	}
	c := expectPlain(t, f, ServiceOptions{}, rows)
	if _, err := c.Classify(t.Context(), Row{2e-16, 0}); !strings.Contains(fmt.Sprint(err), "too small") {
		t.Errorf("a row below the step gave %v", err)
	}

	// Two classes get the same total of sixths, in other parts.
	for range 200 {
		f = m.model(model.Forest)
		for tree := 0; tree < m.trees; tree += 2 {
			total := m.IntN(7)
			a, b := m.IntN(total+1), m.IntN(total+1)
			f.Trees[tree][0].Scores = []float64{0, float64(a) / 6, float64(b) / 6}
			f.Trees[tree+1][0].Scores = []float64{-1, float64(total-a) / 6, float64(total-b) / 6}
		}
		if got := testkit.Must(testkit.Must(Parse(testkit.Must(f.Encode()))).Predict(Row{0, 0})); got[0] != "c1" {
			t.Fatalf("%v gave %s", f.Trees, got[0])
		}
	}
}

func TestFixedPointMatchesBigNumbers(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		x := math.Ldexp(2*r.Float64()-1, wholeBits-r.IntN(120))
		want := new(big.Int).Add(scaled(x, fractionBits), scaled(largest, fractionBits))
		w0, w1, w2 := square(fixed(x))
		squared, _ := new(big.Int).SetString(fmt.Sprintf("%016x%016x%016x", w2, w1, w0), 16)
		if fixedInt(x).Cmp(want) != 0 || squared.Cmp(new(big.Int).Mul(want, want)) != 0 {
			t.Fatalf("%g became %v and %v, want %v and its square", x, fixedInt(x), squared, want)
		}
	}
}

// What crosses the network may depend on the terms and the number of rows alone.
func TestTrafficTellsNothingOfRowsOrWeights(t *testing.T) {
	for _, kind := range kinds {
		seen := map[Traffic]bool{}
		for seed := range uint64(3) {
			m := maker{rand.New(rand.NewPCG(seed, 1)), 2, 1, 3, 2, 2}
			seen[expectPlain(t, m.model(kind), ServiceOptions{}, m.rows(5)).Traffic()] = true
		}
		if len(seen) != 1 {
			t.Errorf("%s models of one size made %v", kind, seen)
		}
	}
}

func TestOneClientServesManyGoroutinesAndBatches(t *testing.T) {
	m := maker{rand.New(rand.NewPCG(4, 4)), 1, 1, 3, 0, 0}
	f := m.model(model.Linear)
	c := dial(t, serve(t, testkit.Must(f.Encode()), ServiceOptions{}), Options{})
	// These want more sessions than the server gives the token.
	many := m.rows(12*c.terms.batchRows(c.circuit) + 1)
	expectClasses(t, c, many, plainClasses(f, many))
	var wait sync.WaitGroup
	for _, n := range []int{0, 1, 7} {
		rows := m.rows(n)
		wait.Go(func() {
			for range 2 {
				if got, err := c.Classify(t.Context(), rows...); err != nil || !slices.Equal(got, plainClasses(f, rows)) {
					t.Errorf("%d rows got other classes, or %v", n, err)
				}
			}
		})
	}
	wait.Wait()
}

func BenchmarkClassify(b *testing.B) {
	for _, kind := range kinds {
		b.Run(string(kind), func(b *testing.B) {
			m := maker{rand.New(rand.NewPCG(1, 1)), 30, 2, 3, 16, 7}
			c, rows := dial(b, serve(b, testkit.Must(m.model(kind).Encode()), ServiceOptions{Quota: 1 << 30}), Options{}), m.rows(64)
			for b.Loop() {
				testkit.Must(c.Classify(b.Context(), rows...))
			}
		})
	}
}
