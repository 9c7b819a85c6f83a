package table

import (
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/testkit"
)

func readTexts(t *testing.T, text string, o Options) (lines []string, _ error) {
	for row, err := range Texts(open(t, text), "note", o) {
		if err != nil {
			return nil, err
		}
		line, _ := input.AppendLine(nil, []any{row.ID, row.Document, row.Metadata})
		lines = append(lines, strings.TrimSpace(string(line)))
	}
	return lines, nil
}

func TestTextsKeepTheOtherColumnsAsMetadata(t *testing.T) {
	got, err := readTexts(t, "Case;Note;dose;zip;urgent;country;ward;kind;name\n"+
		"a;\"Two\r\nlines; one cell\";1,5;01234;TRUE;NA;3;x;Someone\n"+
		"b;;NA;12345;false;DE;4;;Another\n",
		Options{ID: "case", Label: "kind", Ignore: []string{"name"}, Categorical: []string{"ward"}})
	want := []string{
		`["a","Two\nlines; one cell",{"country":"NA","dose":1.5,"label":"x","urgent":true,"ward":"3","zip":"01234"}]`,
		`["b","",{"country":"DE","urgent":false,"ward":"4","zip":"12345"}]`,
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %s: %v", got, err)
	}
}

func TestAnOddCellLeavesTheOthersNumbers(t *testing.T) {
	got, err := readTexts(t, "note,dose,name\na,-.5,7\nb,#DIV/0!,x\nc,2.,y\n", Options{})
	want := []string{`["","a",{"dose":-0.5,"name":"7"}]`, `["","b",{"dose":"#DIV/0!","name":"x"}]`, `["","c",{"dose":2,"name":"y"}]`}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %s: %v", got, err)
	}
}

func TestTextsErrors(t *testing.T) {
	for text, want := range map[string]string{
		"id,text\n1,a\n":         `no column is named "note"`,
		"id,note\n,a\n":          `line 2, column "id": the row has no id`,
		"id,note,x,X\n1,a,b,c\n": `both named "x"`,
	} {
		_, err := readTexts(t, text, Options{ID: "id"})
		testkit.WantError(t, err, want)
	}
}
