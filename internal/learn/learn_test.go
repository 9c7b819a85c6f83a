package learn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/model/modeltest"
	"github.com/sottodb/sotto/internal/table"
	"github.com/sottodb/sotto/internal/testkit"
)

var kinds = []model.Kind{model.Bayes, model.Linear, model.Tree, model.Forest}

// read fits a schema to a table whose label is "class", and returns the rows.
func read(t testing.TB, o table.Options, text string) (*table.Schema, []table.Values) {
	t.Helper()
	o.Label = "class"
	schema, _, err := table.Fit(t.Context(), o, open(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return schema, values(t, schema, text)
}

func open(t testing.TB, text string) *input.Table {
	t.Helper()
	opened, err := input.OpenTable("-", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opened.Close)
	return opened
}

func values(t testing.TB, schema *table.Schema, text string) (rows []table.Values) {
	t.Helper()
	for row, err := range (&table.Encoder{Schema: schema}).Values(open(t, text)) {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func train(t testing.TB, schema *table.Schema, rows []table.Values, o Options) *model.File {
	t.Helper()
	f, err := Train(t.Context(), schema, rows, o)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func accuracy(f *model.File, rows []table.Values) float64 {
	right := 0
	for _, row := range rows {
		if modeltest.Predict(f, row.Cells) == row.Label {
			right++
		}
	}
	return float64(right) / float64(len(rows))
}

// noisy returns a mixed table with gaps, in which each column says a little of the class.
func noisy(rows, classes int) string {
	random := rand.New(rand.NewPCG(1, 2))
	lines := []string{"small,colour,large,gappy,shape,class"}
	for range rows {
		class := random.IntN(classes)
		near := func(centre int) float64 { return float64(centre) + random.NormFloat64() }
		gappy := fmt.Sprintf("%.3f", near(class/2))
		if random.IntN(3+4*class) == 0 {
			gappy = "?"
		}
		lines = append(lines, fmt.Sprintf("%.5f,%s,%.0f,%s,s%d,c%d", near(class)/50, []string{"red", "", "blue"}[random.IntN(2+class)%3],
			5000+300*near(class%2), gappy, class+random.IntN(6), class))
	}
	return strings.Join(lines, "\n")
}

func TestAccuracy(t *testing.T) {
	for set, floors := range map[string][]float64{ // in the order of kinds
		"breast-cancer-original":   {0.95, 0.96, 0.92, 0.94},
		"breast-cancer-diagnostic": {0.90, 0.95, 0.90, 0.94},
		"credit-approval":          {0.77, 0.81, 0.77, 0.83},
		"nursery":                  {0.89, 0.91, 0.94, 0.94},
		"audiology":                {0.69, 0.84, 0.74, 0.70},
	} {
		data := testkit.Need(os.ReadFile(testkit.Data(t, set, set+".csv")))(t)
		header, rest, _ := strings.Cut(string(data), "\n")
		training, test := []string{header}, []string{header}
		for i, line := range strings.Split(rest, "\n") {
			if i%5 == 0 {
				test = append(test, line)
			} else {
				training = append(training, line)
			}
		}
		schema, rows := read(t, table.Options{}, strings.Join(training, "\n"))
		held := values(t, schema, strings.Join(test, "\n"))
		for i, kind := range kinds {
			f, splits := train(t, schema, rows, Options{Kind: kind}), 0
			for _, nodes := range f.Trees {
				splits = max(splits, len(nodes)/2)
			}
			got := accuracy(f, held)
			if t.Logf("%s, %s: %.4f, with at most %d splits in a tree", set, kind, got, splits); got < floors[i] {
				t.Errorf("%s, %s: the accuracy is below %g", set, kind, floors[i])
			}
		}
	}
}

func TestSameOnAnyCores(t *testing.T) {
	schema, rows := read(t, table.Options{}, noisy(2000, 3))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, kind := range kinds {
		runtime.GOMAXPROCS(1)
		alone := train(t, schema, rows, Options{Kind: kind})
		runtime.GOMAXPROCS(5)
		if !reflect.DeepEqual(alone, train(t, schema, rows, Options{Kind: kind})) {
			t.Errorf("%s depends on the cores", kind)
		}
	}
}

func TestConstantColumns(t *testing.T) {
	for _, kind := range kinds {
		schema, rows := read(t, table.Options{}, "same,x,class\n7,1,b\n7,2,b\n7,2.5,b\n7,8,B\n7,9,B\n7,9.5,B")
		f := train(t, schema, rows, Options{Kind: kind})
		if got := accuracy(f, values(t, schema, "same,x,class\n1e5,1.5,b\n1e5,9,B")); got != 1 || !slices.Equal(f.Classes, []string{"B", "b"}) {
			t.Errorf("%s: accuracy %g, classes %q", kind, got, f.Classes)
		}
		schema, rows = read(t, table.Options{}, "same,word,class\n7,w,a"+strings.Repeat("\n7,w,b", 5))
		if got := modeltest.Predict(train(t, schema, rows, Options{Kind: kind}), rows[0].Cells); got != "b" {
			t.Errorf("%s: got %q from no evidence, not the commoner class", kind, got)
		}
	}
}

func TestOneSplit(t *testing.T) {
	for name, c := range map[string]struct{ training, later string }{
		"a set of categories":     {"p,a q,b r,a s,b t,b", "unseen,b"},
		"unseen joins the larger": {"p,a q,b r,a s,b t,a", "unseen,a"},
		"three classes":           {"p,a p,a q,b q,b r,c r,c", ""},
		"neighbours in float64":   {"1.0000000000000002,a 1.0000000000000004,b", ""},
		"midway":                  {"1,a 2,a 4,b", "3,a 3.01,b ?,a"},
		"missing and low":         {"1,a ?,a 3,b 4,b 5,b", ""},
		"missing and high":        {"1,a 2,a 3,a ?,b 5,b", ""},
		"missing alone":           {"1,a ?,b 3,a", "1e300,a"},
	} {
		lines := func(rows string) string { return "x,class\n" + strings.ReplaceAll(rows, " ", "\n") }
		schema, rows := read(t, table.Options{}, lines(c.training))
		f := train(t, schema, rows, Options{Kind: model.Tree})
		if got := accuracy(f, values(t, schema, lines(c.training+" "+c.later))); got != 1 || len(f.Trees[0]) != 2*len(f.Classes)-1 {
			t.Errorf("%s: accuracy %g from %+v", name, got, f.Trees[0])
		}
	}
}

func TestDepth(t *testing.T) {
	// No first split of an exclusive or gains anything.
	schema, rows := read(t, table.Options{}, "x,y,class\n0,0,a\n0,1,b\n1,0,b\n1,1,a")
	for depth, nodes := range map[int]int{1: 1, 2: 7} {
		if got := train(t, schema, rows, Options{Kind: model.Tree, MaxDepth: depth}).Trees[0]; len(got) != nodes {
			t.Errorf("depth %d: got %+v", depth, got)
		}
	}
}

// labelled returns a row for each of n classes, in a column of some categories.
func labelled(format string, n, categories int) (*table.Schema, []table.Values) {
	c := table.Column{Name: "x"}
	for i := range categories {
		c.Categories = append(c.Categories, fmt.Sprint(i))
	}
	rows := make([]table.Values, n)
	for i := range rows {
		rows[i] = table.Values{Label: fmt.Sprintf(format, i), Cells: []float64{float64(i % categories)}}
	}
	return &table.Schema{Label: "class", Columns: []table.Column{c}}, rows
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		want, labels        string
		classes, categories int
		Options
	}{
		{"no rows", "%d", 0, 2, Options{}},
		{"row 0 has no label", "%.0d", 2, 2, Options{}},
		{`every row has the label "0"`, "%d", 1, 2, Options{}},
		{"looks like a measurement", "%d.5", 1001, 2, Options{}},
		{"merge the rare classes", "c%d", 1001, 2, Options{}},
		{"weights", "%d", 1000, 1049, Options{}},
		{"unknown kind", "%d", 2, 2, Options{Kind: "network"}},
		{"the depth", "%d", 2, 2, Options{MaxDepth: 128}},
		{"trees, not -1", "%d", 2, 2, Options{Trees: -1}},
		{"regularisation", "%d", 2, 2, Options{Regularisation: math.NaN()}},
	} {
		schema, rows := labelled(c.labels, c.classes, c.categories)
		if _, err := Train(t.Context(), schema, rows, c.Options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestSplitLimit(t *testing.T) {
	s, err := newSample(labelled("%d", 10, 10))
	if err != nil {
		t.Fatal(err)
	}
	for limit, refused := range map[int64]bool{8: true, 9: false} {
		if _, err := growTrees(t.Context(), s, Options{Kind: model.Tree, MaxDepth: 9}, limit); (err != nil) != refused {
			t.Errorf("9 splits under a limit of %d: got %v", limit, err)
		}
	}
}

func TestStops(t *testing.T) {
	schema, rows := read(t, table.Options{}, noisy(5000, 200))
	for kind, after := range map[model.Kind]time.Duration{model.Bayes: 0, model.Tree: 0, model.Linear: 20, model.Forest: 20} {
		ctx, cancel := context.WithTimeout(t.Context(), after*time.Millisecond)
		if _, err := Train(ctx, schema, rows, Options{Kind: kind, Trees: model.MaxTrees}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", kind, err)
		}
		cancel()
	}
}

// BenchmarkTrain has 20 columns of numbers, 10 of 12 categories, and 3 classes.
func BenchmarkTrain(b *testing.B) {
	schema, _ := labelled("", 0, 12)
	categories := schema.Columns[0].Categories
	schema.Columns = make([]table.Column, 30)
	for i := range schema.Columns {
		if schema.Columns[i].Name = fmt.Sprint("x", i); i < 20 {
			schema.Columns[i].Numeric = &table.Numeric{Unit: 1}
		} else {
			schema.Columns[i].Categories = categories
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([]table.Values, 1_000_000)
	for i := range rows {
		rows[i] = table.Values{Label: categories[i%3], Cells: make([]float64, 30)}
		for j := range 30 {
			if rows[i].Cells[j] = random.NormFloat64() + float64((i+j)%3)/4; j >= 20 {
				rows[i].Cells[j] = float64(random.IntN(10) + (i+j)%3)
			}
		}
	}
	for _, n := range []int{len(rows) / 10, len(rows)} {
		for _, kind := range kinds {
			b.Run(fmt.Sprint(kind, "/", n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					train(b, schema, rows[:n], Options{Kind: kind})
				}
			})
		}
	}
}
