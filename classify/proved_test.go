package classify

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/table"
	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/verify/proofs/vectors"
)

// A provedModel is a vector of verify/proofs/Bayes.v: a number, and then a category.
type provedModel struct {
	Squares               bool
	Bits, Shift, Headroom int
	Mean, Centre          float64
	Bias, Means           []float64
	Weights               [][]float64
	Table                 [][]*big.Int
	Rows                  []struct {
		Number, Category float64
		Missing          bool
		Inputs           []*big.Int
		Class            int
	}
}

func (v provedModel) file() *model.File {
	f := &model.File{Kind: model.Linear, Bias: v.Bias, Weights: v.Weights, Schema: table.Schema{
		Label: "class", Scale: table.Standard, Columns: []table.Column{
			{Name: "number", Numeric: &table.Numeric{Mean: v.Mean, Centre: v.Centre, Unit: 1}},
			{Name: "category", Categories: []string{"a", "b", "c"}},
		},
	}}
	for class, mean := range v.Means {
		f.Classes = append(f.Classes, fmt.Sprint(class))
		if v.Squares {
			f.Kind, f.Means, f.Variances = model.Bayes, append(f.Means, []float64{mean}), append(f.Variances, []float64{0.5})
		}
	}
	return f
}

func TestTheProvedModelGivesTheSameTablesAndClasses(t *testing.T) {
	for _, v := range vectors.Read[provedModel](t, "bayes") {
		f := v.file()
		w := newWeighted(formOf(f))
		if w.bits != v.Bits || headroom(len(f.Classes)) != v.Headroom {
			t.Errorf("%s: got %d bits and %d of headroom, want %d and %d", f.Kind, w.bits, headroom(len(f.Classes)), v.Bits, v.Headroom)
		}
		entries := func(class int) []*big.Int { return w.entries(scoreOf(f, class), f.Schema.Columns, v.Shift) }
		for later, want := range v.Table {
			leads := entries(later + 1)
			for j, first := range entries(0) {
				leads[j].Sub(leads[j], first)
			}
			if fmt.Sprint(leads) != fmt.Sprint(want) {
				t.Errorf("%s, class %d: got the entries %d, want %d", f.Kind, later+1, leads, want)
			}
		}

		var rows []Row
		var classes []string
		for _, r := range v.Rows {
			row := Row{r.Number, r.Category}
			if r.Missing {
				row[0] = math.NaN()
			}
			inputs, got := w.inputs(row), []*big.Int{}
			for i := range inputs.Len() {
				got = append(got, new(big.Int).Mod(inputs.Int(i), new(big.Int).Lsh(big.NewInt(1), uint(inputs.Bits()))))
			}
			if !slices.EqualFunc(got, r.Inputs, func(x, y *big.Int) bool { return x.Cmp(y) == 0 }) {
				t.Errorf("%s, row %v: got the inputs %d, want %d", f.Kind, row, got, r.Inputs)
			}
			rows, classes = append(rows, row), append(classes, f.Classes[r.Class])
		}
		expectClasses(t, dial(t, serve(t, testkit.Must(f.Encode()), ServiceOptions{}), Options{}), rows, classes)
	}
}
