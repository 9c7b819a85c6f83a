package main

import (
	"bufio"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The suites check their own results, against their peers' and the data that they wrote.
func TestEverySuiteRunsAtASmallSize(t *testing.T) {
	if exec.Command("python3", "-c", "import faiss, pyarrow, sklearn, tenseal").Run() != nil {
		t.Skip("needs python3 with the packages in requirements.txt")
	}
	folder := t.TempDir()
	check(os.Mkdir(filepath.Join(folder, "digits"), 0o700))
	writeTable(filepath.Join(folder, "digits/digits.csv"))
	o := options{
		only: []string{"384", "documents", "newcomer", "knn", "input"}, shrink: 250,
		parent: folder, data: folder, plot: filepath.Join(folder, "sweeps.png"),
	}
	var out strings.Builder
	if err := run(t.Context(), &out, o); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	if verdicts := strings.Count(out.String(), ": at "); verdicts != 17 {
		t.Errorf("%d figures have targets, want 17:\n%s", verdicts, &out)
	}
	if perfect := strings.Count(out.String(), "20 of 20 right"); perfect != len(classifierNames) {
		t.Errorf("%d classifiers told two distant classes apart, want all:\n%s", perfect, &out)
	}
	picture := must(os.Open(o.plot))
	defer picture.Close()
	if _, err := png.Decode(picture); err != nil {
		t.Errorf("the plot: %v", err)
	}
}

// writeTable stands in for the digits, with 100 rows of two classes.
func writeTable(path string) {
	writeFile(path, func(w *bufio.Writer) {
		fmt.Fprintln(w, "x,y,z,label")
		for row := range 100 {
			fmt.Fprintf(w, "%d,%d,%d,%d\n", row%2*16, row%3, row%7, row%2)
		}
	})
}
