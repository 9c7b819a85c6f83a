package table

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/testkit"
)

func open(t *testing.T, text string) *input.Table {
	t.Helper()
	table, err := input.OpenTable("-", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(table.Close)
	return table
}

func mustFit(t *testing.T, o Options, text string) (*Schema, string) {
	t.Helper()
	s, notes, err := Fit(t.Context(), o, open(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return s, strings.Join(notes, "\n")
}

func encode(e *Encoder, table *input.Table) (rows []string, err error) {
	for row, err := range e.Rows(table) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(row.ID, row.Vector, row.Metadata["label"])))
	}
	return rows, nil
}

func wantEncoded(t *testing.T, e *Encoder, text string, want ...string) {
	t.Helper()
	if got, err := encode(e, open(t, text)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

// repeat makes a table whose rows come from their numbers.
func repeat(header string, n int, row func(i int) string) string {
	lines := []string{header}
	for i := range n {
		lines = append(lines, row(i))
	}
	return strings.Join(lines, "\n")
}

// With its gaps filled by the mean 5, x has the deviation 2.
const training = `key,x,colour,same,class
a,1,red,7,+
b,9,blue,7,-
c,?,NA,7,1.0
d,5,red,7,None
e,5,red,7,+
f,5,red,7,+
g,5,red,7,+
h,,red,7,+`

// Collections hold this form: change it only with a new version.
const stored = `{"version":1,"label":"class","id":"key","scale":"standard","columns":[` +
	`{"name":"x","numeric":{"mean":5,"centre":5,"unit":2,"low":-1999,"high":2009}},` +
	`{"name":"colour","categories":["","blue","red"]},` +
	`{"name":"same","numeric":{"mean":7,"centre":7,"unit":1,"low":-993,"high":1007}}]}`

func storedSchema(t *testing.T) (s *Schema) {
	if err := json.Unmarshal([]byte(stored), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestKnownAnswer(t *testing.T) {
	s, notes := mustFit(t, Options{Label: "class", ID: "key"}, training)
	if got, err := json.Marshal(s); string(got) != stored || notes != "" {
		t.Errorf("got %s, %v, with notes %q", got, err, notes)
	}
	if !reflect.DeepEqual(s, storedSchema(t)) {
		t.Error("the schema changed in storage")
	}
	firstRows, _, _ := strings.Cut(training, "e,5")
	wantEncoded(t, &Encoder{Schema: s, NeedLabel: true}, firstRows,
		"a [-2 0 0 1 0] +", "b [2 0 1 0 0] -", "c [0 1 0 0 0] 1", "d [0 0 0 1 0] None")
}

func TestDamagedSchema(t *testing.T) {
	for _, c := range [][3]string{
		{`"version":1`, `"version":2`, "newer Sotto"}, {`"version":1,`, ``, "damaged"}, {`"unit":2`, `"unit":0`, "damaged"},
		{`"","blue","red"`, ``, "damaged"}, {`"mean":5`, `"mean":1e99`, "damaged"}, {`standard`, `log`, "damaged"},
	} {
		testkit.WantError(t, json.Unmarshal([]byte(strings.Replace(stored, c[0], c[1], 1)), new(Schema)), c[2])
	}
}

func TestLaterFiles(t *testing.T) {
	e := &Encoder{Schema: storedSchema(t)}
	wantEncoded(t, e, "SAME;other; Colour ;X\n8;1.234;teal;1e39\n7;;RED;-1e999\n7;;blue;5,5",
		"[1002 0 0 0 1] <nil>", "[-1002 0 0 1 0] <nil>", "[0.25 0 1 0 0] <nil>")
	if want := (Tally{1, `standard input, line 2, column "colour": "teal"`}); e.Unseen != want || e.Clamped.Count != 2 {
		t.Errorf("unseen %v, clamped %v", e.Unseen, e.Clamped)
	}
	e.NeedLabel, e.NeedID = true, true
	for text, want := range map[string]string{
		"key,x,same,class\na,1,7,+":              `no column is named "colour"`,
		"key,x,colour,same\na,1,red,7":           `no column is named "class"`,
		"x,colour,same,class\n1,red,7,+":         `no column is named "key"`,
		"key,x,X,colour,same,class\n":            `columns 2 and 3 are both named "x"`,
		"key,x,colour,same,class\na,inf,red,7,+": `line 2, column "x": "inf" is not a number`,
		"key,x,colour,same,class\na,1,red,7,?":   `line 2, column "class": the row has no label`,
		"key,x,colour,same,class\n,1,red,7,+":    `the row has no id`,
	} {
		_, err := encode(e, open(t, text))
		testkit.WantError(t, err, want)
	}
}

func TestUnscaled(t *testing.T) {
	const text = "time,rare,y\n1700000000001,0,a\n1700000000003,0.002,b"
	s, _ := mustFit(t, Options{Label: "y", Scale: None}, text)
	wantEncoded(t, &Encoder{Schema: s}, text+"\n1700000000002,16.001,c", "[-1 -0.001] a", "[1 0.001] b", "[0 16] c")
	s, notes := mustFit(t, Options{Label: "y", Scale: None, KeepOrigin: true}, text)
	wantEncoded(t, &Encoder{Schema: s}, text, "[1.7e+12 0] a", "[1.7e+12 0.002] b")
	if !strings.Contains(notes, `"time" lies far from 0`) || strings.Contains(notes, "rare") {
		t.Errorf("notes %q", notes)
	}
}

func TestWhichColumnsAreFeatures(t *testing.T) {
	text := repeat(",PatientId,n,name,empty,time,acid,kids,zip,y", 40, func(i int) string {
		return fmt.Sprintf("%d,%d,%d,p%d,,%d,%d,%s,%d,%s", i*7%40, i*i, i+i/4, i, 1_700_000_000+i, i*7%41,
			[]string{"1", "2", "3", "more"}[i%4], 10001+i%2, []string{"yes", "Yes"}[i%2])
	})
	for want, o := range map[string]Options{
		"time 1 acid 1 kids 4 zip 1":           {},
		"PatientId 1 n 1 name 40 kids 4 zip 2": {Keep: []string{"patientid", "N", "name"}, Ignore: []string{"time", "acid"}, Categorical: []string{"zip"}},
	} {
		o.Label = "y"
		s, notes := mustFit(t, o, text)
		var got []string
		for _, c := range s.Columns {
			got = append(got, fmt.Sprint(c.Name, " ", c.features()))
		}
		if strings.Join(got, " ") != want || strings.Count(notes, "Left out") != 5-len(o.Keep) || !strings.Contains(notes, `both "Yes" and "yes"`) {
			t.Errorf("got %q, want %q, with notes:\n%s", got, want, notes)
		}
	}
}

func TestSeveralTables(t *testing.T) {
	s, _, err := Fit(t.Context(), Options{Label: "y"}, open(t, "x,y\n1,a"), open(t, `{"Y": "b", "x": 5}`))
	if err != nil || s.Columns[0].Numeric.Mean != 3 {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestFitErrors(t *testing.T) {
	censored := repeat("x,y", 60, func(i int) string { return []string{"<1", fmt.Sprint(i), fmt.Sprint(i)}[i%3] + ",a" })
	wide := repeat("p,q,y", 10_000, func(i int) string { return fmt.Sprintf("p%d,q%d,a", i/2, i%4000) })
	many := repeat("p,y", 20_000, func(i int) string { return fmt.Sprintf("p%d,a", i/2) })
	for _, c := range []struct {
		o          Options
		text, want string
	}{
		{Options{}, "x,z\n1,a", `--label: standard input: no column is named "y": the header has "x", "z"`},
		{Options{Ignore: []string{"w"}}, "x,y\n1,a", `--ignore: standard input: no column is named "w"`},
		{Options{Keep: []string{"Y"}}, "x,y\n1,a", "both --label and --keep"},
		{Options{Scale: "log"}, "x,y\n1,a", "unknown scale"},
		{Options{}, "x,y", "no rows"},
		{Options{}, "id,y\n1,a", `no features without "id"`},
		{Options{}, "x,y\n1,a\n2,", `line 3, column "y": the row has no label`},
		{Options{}, "x,y\n1,a\n2,a\nabout 3,a", `line 4, column "x": "about 3" is not a number, unlike 2 of`},
		{Options{}, censored, `line 2, column "x": "<1" is not a number`},
		{Options{}, "x,y\n1e39,a", "1e39 is beyond"},
		{Options{}, "x;y\n1.234;a", "could mean 1.234 or 1234"},
		{Options{}, wide, `9000 features, and the limit is 8192: leave out columns with --ignore ("p" makes 5000)`},
		{Options{}, many, `column "p" has too many categories`},
	} {
		c.o.Label = "y"
		_, _, err := Fit(t.Context(), c.o, open(t, c.text))
		testkit.WantError(t, err, c.want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Fit(ctx, Options{Label: "class"}, open(t, training)); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}
