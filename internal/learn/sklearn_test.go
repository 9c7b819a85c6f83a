package learn

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/model/modeltest"
	"github.com/sottodb/sotto/internal/table"
)

// A comparison is a table in the form that testdata/sklearn_scores.py reads.
type comparison struct {
	Options Options
	Labels  []string
	Numbers [][]*float64 // nil is missing
	Places  [][]float64
	schema  *table.Schema
	rows    []table.Values
}

func newComparison(t *testing.T, o Options, scale table.Scale, classes int) (c comparison) {
	options := table.Options{Scale: scale}
	if o.Kind == model.Tree { // scikit-learn's have no sets of categories
		options.Ignore = []string{"colour", "shape"}
	}
	c.Options = o
	c.schema, c.rows = read(t, options, noisy(1500, classes))
	for _, row := range c.rows {
		var numbers []*float64
		var places []float64
		for i, cell := range row.Cells {
			switch column := (column{Column: c.schema.Columns[i]}); {
			case column.Numeric == nil:
				places = append(places, cell)
			case o.Kind == model.Tree && math.IsNaN(cell):
				numbers = append(numbers, nil)
			default:
				numbers = append(numbers, new(column.Numeric.Scaled(cell)))
			}
		}
		c.Labels, c.Numbers, c.Places = append(c.Labels, row.Label), append(c.Numbers, numbers), append(c.Places, append([]float64{}, places...))
	}
	return c
}

func TestAgreesWithScikitLearn(t *testing.T) {
	if exec.Command("python3", "-c", "import importlib.util as u; assert u.find_spec('sklearn')").Run() != nil {
		t.Skip("needs python3 with scikit-learn")
	}
	var cases []comparison
	for _, classes := range []int{2, 4} {
		for _, scale := range []table.Scale{table.Standard, table.None} {
			for _, o := range []Options{
				{Kind: model.Bayes}, {Kind: model.Tree, MaxDepth: 4},
				{Kind: model.Linear, Regularisation: 1}, {Kind: model.Linear, Regularisation: 300},
			} {
				cases = append(cases, newComparison(t, o, scale, classes))
			}
		}
	}
	request, err := json.Marshal(cases)
	if err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), "python3", "testdata/sklearn_scores.py")
	python.Stdin, python.Stderr = bytes.NewReader(request), os.Stderr
	python.Env = append(os.Environ(), "OMP_NUM_THREADS=1")
	output, err := python.Output()
	var theirs [][][]float64
	if err != nil || json.Unmarshal(output, &theirs) != nil {
		t.Fatalf("%v: %.200s", err, output)
	}
	for i, c := range cases {
		f, worst := train(t, c.schema, c.rows, c.Options), 0.0
		for j, row := range c.rows {
			got, want := modeltest.Scores(f, row.Cells), theirs[i][j]
			if f.Kind == model.Tree { // pruning keeps only the winner
				got, want = []float64{want[floats.MaxIdx(got)]}, []float64{slices.Max(want)}
			}
			worst = max(worst, floats.Distance(got, want, math.Inf(1)))
		}
		if tolerance := map[model.Kind]float64{model.Bayes: 1e-9, model.Linear: 1e-3}[f.Kind]; !(worst <= tolerance) {
			t.Errorf("%+v, %d classes, scale %s: scores differ by %g", c.Options, len(f.Classes), c.schema.Scale, worst)
		}
	}
}
