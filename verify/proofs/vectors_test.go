package proofs

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var field = regexp.MustCompile(`(?:\w+\.)*(\w+) :=`)

// asJSON rewrites a list of records, as Coq prints it, with a line for each record.
func asJSON(printed string) string {
	list, _, _ := strings.CutLast(strings.TrimLeft(printed, " ="), ": list")
	list = field.ReplaceAllString(strings.Join(strings.Fields(list), " "), `"$1":`)
	var text strings.Builder
	depth := 0
	for _, c := range strings.NewReplacer("{|", "{", "|}", "}", ";", ",", " ", "").Replace(list) {
		switch text.WriteRune(c); c {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if c == ',' && depth == 1 || depth == 0 {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// expectVectors compares the stored vectors with those that Coq wrote to a folder.
func expectVectors(t *testing.T, folder string) {
	printed, _ := filepath.Glob(filepath.Join(folder, "*.out"))
	for _, name := range printed {
		stored, want := filepath.Join("vectors", strings.TrimSuffix(filepath.Base(name), ".out")+".json"), asJSON(readFile(t, name))
		if *update {
			writeFile(t, stored, want)
		}
		if readFile(t, stored) != want {
			t.Errorf("the model no longer gives %s: if that is intended, run this test with -update", stored)
		}
	}
	if stored, _ := filepath.Glob("vectors/*.json"); len(stored) != len(printed) {
		t.Errorf("the model gives %d sets of vectors, and %d are stored", len(printed), len(stored))
	}
}
