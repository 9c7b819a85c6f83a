package table

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

var valuesSchema = &Schema{Label: "class", ID: "key", Scale: Standard, Columns: []Column{
	{Name: "x", Numeric: &Numeric{Mean: 5, Centre: 5, Unit: 2, Low: -10, High: 10}},
	{Name: "colour", Categories: []string{"", "3", "red"}},
}}

// allValues prints the rows only after the last is read, which shows any slice that they share.
func allValues(t *testing.T, e *Encoder, text string) (printed []string, err error) {
	t.Helper()
	var rows []Values
	for row, failure := range e.Values(open(t, text)) {
		if err = failure; err == nil {
			rows = append(rows, row)
		}
	}
	for _, row := range rows {
		printed = append(printed, fmt.Sprint(row))
	}
	return printed, err
}

func TestValuesAreRaw(t *testing.T) {
	e := &Encoder{Schema: valuesSchema}
	got, err := allValues(t, e, "Colour,class,x,key\nred,1.0,0.30000000000000004,a\n?,no,NA,b\n3.0,,1e300,c\nteal,no,-1e999,d\nRED,no,1,e")
	want := []string{"{a 1 [0.30000000000000004 2]}", "{b no [NaN 0]}", "{c  [1e+300 1]}", "{d no [-Inf -1]}", "{e no [1 2]}"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if e.Unseen.Count != 1 || e.Clamped.Count != 0 {
		t.Errorf("counted %v as unseen and %v as clamped", e.Unseen, e.Clamped)
	}
}

func TestValuesEndAtAnError(t *testing.T) {
	for _, c := range []struct {
		text, want string
		before     int
	}{
		{"x,colour,class\n1,red,no\nbig,red,no\n2,red,no", `line 3, column "x": "big" is not a number`, 1},
		{"x,colour,class\n1,red,?\n2,red,no", "the row has no label", 0},
		{"x,class\n1,no", `no column is named "colour"`, 0},
	} {
		rows, err := allValues(t, &Encoder{Schema: valuesSchema, NeedLabel: true}, c.text)
		if testkit.WantError(t, err, c.want); len(rows) != c.before {
			t.Errorf("%s: got the rows %q", c.want, rows)
		}
	}
}
