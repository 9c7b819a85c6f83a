package model_test

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/model/modeltest"
	"github.com/sottodb/sotto/internal/table"
	"github.com/sottodb/sotto/internal/testkit"
)

var kinds = []model.Kind{model.Bayes, model.Linear, model.Tree, model.Forest}

func example(kind model.Kind) *model.File {
	f := &model.File{Kind: kind, Classes: []string{"no", "yes"}, Strict: []string{"x"}}
	f.Schema = table.Schema{Label: "class", Scale: table.Standard, Columns: []table.Column{
		{Name: "x", Numeric: &table.Numeric{Mean: 5, Centre: 1, Unit: 2}},
		{Name: "colour", Categories: []string{"", "red"}},
	}}
	tree := []model.Node{
		{Threshold: math.Nextafter(0.1, 1), Missing: true, Yes: 1, No: 2},
		{Scores: []float64{1, 0}},
		{Column: 1, Categories: []int{1}, Yes: 4, No: 3},
		{Scores: []float64{0.5, 0.5}},
		{Scores: []float64{0, 1}},
	}
	switch kind {
	case model.Tree:
		f.Trees = [][]model.Node{tree}
	case model.Forest:
		f.Trees = [][]model.Node{tree, {{Scores: []float64{0, 0.25}}}}
	case model.Bayes:
		f.Means, f.Variances = [][]float64{{2}, {0}}, [][]float64{{0.5 / math.Pi}, {0.5 / math.Pi}}
		fallthrough
	default:
		f.Bias, f.Weights = []float64{0, 1}, [][]float64{{0, 0, 0}, {3, 10, 20}}
	}
	return f
}

func encode(t testing.TB, f *model.File) []byte {
	t.Helper()
	data, err := f.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRoundTrip(t *testing.T) {
	for _, kind := range kinds {
		if got, err := model.Parse(encode(t, example(kind))); err != nil || !reflect.DeepEqual(got, example(kind)) {
			t.Errorf("%s: got %+v, %v", kind, got, err)
		}
	}
}

func TestPlainScores(t *testing.T) {
	for _, c := range []struct {
		kind        model.Kind
		cells, want []float64
		class       string
	}{
		{model.Linear, []float64{3, 1}, []float64{0, 24}, "yes"},
		{model.Linear, []float64{math.NaN(), -1}, []float64{0, 7}, "yes"},
		{model.Bayes, []float64{5, -1}, []float64{0, 7 - 4*math.Pi}, "no"},
		{model.Tree, []float64{math.Nextafter(0.1, 1), 1}, []float64{1, 0}, "no"},
		{model.Tree, []float64{math.NaN(), 1}, []float64{1, 0}, "no"},
		{model.Tree, []float64{1, -1}, []float64{0.5, 0.5}, "no"},
		{model.Forest, []float64{1, 1}, []float64{0, 1.25}, "yes"},
	} {
		got, class := modeltest.Scores(example(c.kind), c.cells), modeltest.Predict(example(c.kind), c.cells)
		if class != c.class || !slices.EqualFunc(got, c.want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
			t.Errorf("%s of %v: got %v and %q, want %v and %q", c.kind, c.cells, got, class, c.want, c.class)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	good := string(encode(t, example(model.Linear)))
	edited := func(before, after string) string { return strings.Replace(good, before, after, 1) }
	for _, c := range [][2]string{
		{"", "not a model"},
		{"\x80\x04\x95", "not a model"},
		{good[:len(good)/2], "not a model"},
		{good + good, "not a model"},
		{"{}", `it lacks "format"`},
		{edited(`"version":1`, `"version":2`), "needs a newer Sotto"},
		{edited(`"bias":[0,1]`, `"bias":"0"`), "the model is damaged"},
		{edited(`"unit":2`, `"unit":0`), "schema is damaged"},
		{edited(`"bias":[0,1]`, `"bias":[0]`), "the bias must be"},
	} {
		_, err := model.Parse([]byte(c[0]))
		testkit.WantError(t, err, c[1])
	}
}

func TestParseRefusesLongListsBeforeDecodingThem(t *testing.T) {
	many := func(item string) string { return strings.Repeat(item+",", 3<<20) + item }
	for _, c := range [][2]string{
		{`"trees":[[` + many("0") + `]]`, "more nodes than"},
		{`"TREES":[` + strings.Repeat("["+strings.Repeat("{},", 999)+"{}],", 4000) + `[]]`, "more nodes than"},
		{`"trees":[[` + many(`{"yes":1,"no":2}`) + `]]`, "more than 1048576 splits"},
		{`"trees":[` + many("[]") + `]`, `too many for a model, at "/trees"`},
		{`"trees":[[{"scores":[` + many("0") + `]}]]`, `at "/trees/0/0/scores"`},
		{`"schema":{"columns":[` + many("{}") + `]}`, `at "/schema/columns"`},
		{`"kind":"\ud800","kind":"tree","classes":[` + many("0") + `]`, `at "/classes"`},
	} {
		data := []byte(`{"format":"sotto-model","version":1,` + c[0] + "}")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := model.Parse(data)
		runtime.ReadMemStats(&after)
		testkit.WantError(t, err, c[1])
		if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
			t.Errorf("%.30s: took %d bytes for a file of %d", c[0], used, len(data))
		}
	}
}

func names(n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprint(i))
	}
	return all
}

// chain returns a tree of one long path.
func chain(depth int) (nodes []model.Node) {
	leaf := model.Node{Scores: []float64{1, 0}}
	for i := range depth {
		nodes = append(nodes, model.Node{Yes: 2*i + 1, No: 2*i + 2}, leaf)
	}
	return append(nodes, leaf)
}

// bush returns a tree as shallow as its splits allow.
func bush(splits int) []model.Node {
	nodes := slices.Repeat([]model.Node{{Scores: []float64{1, 0}}}, 2*splits+1)
	for i := range splits {
		nodes[i] = model.Node{Yes: 2*i + 1, No: 2*i + 2}
	}
	return nodes
}

func TestCheckRefuses(t *testing.T) {
	type file = *model.File
	for _, c := range []struct {
		kind model.Kind
		want string
		harm func(file)
	}{
		{model.Linear, "unknown kind", func(f file) { f.Kind = "network" }},
		{model.Linear, "and this has 1", func(f file) { f.Classes = names(1) }},
		{model.Linear, "and this has 1001", func(f file) { f.Classes = names(model.MaxClasses + 1) }},
		{model.Linear, "no schema", func(f file) { f.Schema = table.Schema{} }},
		{model.Linear, `two classes named "no"`, func(f file) { f.Classes[1] = "no" }},
		{model.Linear, `the category "red" twice`, func(f file) { f.Schema.Columns[1].Categories[0] = "red" }},
		{model.Linear, `two columns named "X"`, func(f file) { f.Schema.Columns[1].Name = "X" }},
		{model.Linear, `strict column "y"`, func(f file) { f.Strict[0] = "y" }},
		{model.Linear, "has no trees", func(f file) { f.Trees = example(model.Tree).Trees }},
		{model.Linear, "make more than", func(f file) { f.Classes, f.Schema.Columns[1].Categories = names(1000), names(1048) }},
		{model.Linear, "the bias", func(f file) { f.Bias = nil }},
		{model.Linear, "the bias", func(f file) { f.Bias[0] = math.NaN() }},
		{model.Linear, "the weights", func(f file) { f.Weights = f.Weights[:1] }},
		{model.Linear, "the weights", func(f file) { f.Weights[1] = f.Weights[1][:2] }},
		{model.Linear, "the weights", func(f file) { f.Weights[1][2] = math.Inf(-1) }},
		{model.Bayes, "must be 0 finite numbers", func(f file) { f.Kind = model.Linear }},
		{model.Bayes, "the means", func(f file) { f.Means = nil }},
		{model.Bayes, "the means and the variances", func(f file) { f.Variances[1] = nil }},
		{model.Bayes, "above 0", func(f file) { f.Variances[1][0] = 0 }},
		{model.Tree, "has no bias", func(f file) { f.Bias = []float64{0, 0} }},
		{model.Forest, "needs one tree", func(f file) { f.Kind = model.Tree }},
		{model.Forest, "and this has 0", func(f file) { f.Trees = nil }},
		{model.Forest, "and this has 4097", func(f file) { f.Trees = slices.Repeat(f.Trees[1:], model.MaxTrees+1) }},
		{model.Forest, "splits", func(f file) { f.Trees = slices.Repeat([][]model.Node{bush(1024)}, model.MaxSplits/1024+1) }},
		{model.Forest, "tree 1: it has no nodes", func(f file) { f.Trees[1] = nil }},
		{model.Tree, "127 deep", func(f file) { f.Trees[0] = chain(model.MaxDepth + 1) }},
		{model.Tree, "node 5 is the child of no node", func(f file) { f.Trees[0] = append(f.Trees[0], f.Trees[0][1]) }},
		{model.Tree, "scores of node 1", func(f file) { f.Trees[0][1].Scores = []float64{1} }},
		{model.Tree, "scores of node 1", func(f file) { f.Trees[0][1].Scores[0] = math.Inf(1) }},
		{model.Tree, "node 0 fits no column", func(f file) { f.Trees[0][0].Column = -1 }},
		{model.Tree, "node 0 fits no column", func(f file) { f.Trees[0][0].Column = 2 }},
		{model.Tree, "node 0 fits no column", func(f file) { f.Trees[0][0].Threshold = math.NaN() }},
		{model.Tree, "node 0 fits no column", func(f file) { f.Trees[0][0].Categories = []int{0} }},
		{model.Tree, "node 2 fits no column", func(f file) { f.Trees[0][2].Threshold = 1 }},
		{model.Tree, "node 2 fits no column", func(f file) { f.Trees[0][2].Missing = true }},
		{model.Tree, "node 2 fits no column", func(f file) { f.Trees[0][2].Categories[0] = -1 }},
		{model.Tree, "node 2 fits no column", func(f file) { f.Trees[0][2].Categories[0] = 2 }},
		{model.Tree, "children of node 2", func(f file) { f.Trees[0][2].Yes = 0 }},
		{model.Tree, "children of node 2", func(f file) { f.Trees[0][2].Yes = 3 }},
		{model.Tree, "children of node 2", func(f file) { f.Trees[0][2].Yes = 5 }},
	} {
		f := example(c.kind)
		c.harm(f)
		testkit.WantError(t, f.Check(), c.want)
		_, err := f.Encode()
		testkit.WantError(t, err, c.want)
	}
}

func TestCheckAcceptsTheLimits(t *testing.T) {
	f := example(model.Forest)
	for _, f.Trees = range [][][]model.Node{
		{chain(model.MaxDepth)},
		slices.Repeat([][]model.Node{bush(model.MaxSplits / model.MaxTrees)}, model.MaxTrees),
	} {
		if err := model.CheckLengths(encode(t, f)); err != nil {
			t.Error(err)
		}
	}
	f = example(model.Linear)
	f.Schema.Columns[1].Categories = names(table.MaxFeatures - 1)
	f.Weights = slices.Repeat([][]float64{make([]float64, table.MaxFeatures)}, len(f.Classes))
	if _, err := model.Parse(encode(t, f)); err != nil {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	for _, kind := range kinds {
		f.Add(encode(f, example(kind)), 0.1, uint8(2))
	}
	f.Fuzz(func(t *testing.T, data []byte, number float64, category uint8) {
		parsed, err := model.Parse(data)
		if err != nil {
			return
		}
		var cells []float64
		for _, c := range parsed.Schema.Columns {
			if c.Numeric != nil {
				cells = append(cells, number)
			} else {
				cells = append(cells, float64(int(category)%(len(c.Categories)+1)-1))
			}
		}
		again, err := model.Parse(encode(t, parsed))
		if err != nil {
			t.Fatal(err)
		}
		// Compare takes NaNs for equal, as it does 0 and -0.
		if before, after := modeltest.Scores(parsed, cells), modeltest.Scores(again, cells); slices.Compare(before, after) != 0 {
			t.Errorf("the scores were %v, and %v once written and read", before, after)
		}
	})
}
