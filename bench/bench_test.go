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

	"github.com/sottodb/sotto/internal/hub/hubtest"
	"github.com/sottodb/sotto/internal/localcluster"
)

// The suites check their own results, against their peers' and the data that they wrote.
func TestSuitesOfMadeUpDataRunAtASmallSize(t *testing.T) {
	needPeers(t)
	folder := t.TempDir()
	check(os.Mkdir(filepath.Join(folder, "digits"), 0o700))
	writeTable(filepath.Join(folder, "digits/digits.csv"))
	o := options{
		only: []string{"384", "shapes", "documents", "newcomer", "knn", "input", "gateway", "verify", "identify", "stages", "paillier", "sums", "projection"}, shrink: 250,
		parent: folder, data: folder, plots: folder,
	}
	var out strings.Builder
	if err := run(t.Context(), &out, o); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	if verdicts := strings.Count(out.String(), ": at "); verdicts != 37 {
		t.Errorf("%d figures have targets, want 37:\n%s", verdicts, &out)
	}
	if perfect := strings.Count(out.String(), "20 of 20 right"); perfect != len(classifierNames) {
		t.Errorf("%d classifiers told two distant classes apart, want all:\n%s", perfect, &out)
	}
	picture := must(os.Open(filepath.Join(folder, "knn-sweeps.png")))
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

func TestTheClusterSuiteRunsAtASmallSize(t *testing.T) {
	if err := localcluster.Missing(); err != nil {
		t.Skip(err)
	}
	t.Parallel() // it mostly waits for SeaweedFS
	var out strings.Builder
	if err := run(t.Context(), &out, options{only: []string{"cluster"}, shrink: 250, parent: t.TempDir()}); err != nil || strings.Count(out.String(), ": at ") != 2 {
		t.Fatalf("%v\n%s", err, &out)
	}
}

func TestSuitesOnTestSetsRunAtASmallSize(t *testing.T) {
	t.Parallel()
	o := options{only: []string{"encoders", "retrieval", "autoencoder", "reduction", "classifiers", "federated"}, shrink: 250, parent: t.TempDir(), data: "../../shared/data"}
	if _, err := os.Stat(o.data); err != nil {
		t.Skip("needs the test sets in ../shared/data")
	}
	needPeers(t)
	o.models = hubtest.Client(t).CacheDir
	var out strings.Builder
	if err := run(t.Context(), &out, o); err != nil || strings.Contains(out.String(), "left out") {
		t.Fatalf("%v\n%s", err, &out)
	}
	t.Log(&out)
}

func needPeers(t *testing.T) {
	const find = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	if exec.Command("python3", "-c", find, "chromadb", "faiss", "gmpy2", "onnxruntime", "phe", "pyarrow", "sentence_transformers", "sklearn", "tenseal").Run() != nil {
		t.Skip("needs python3 with the packages in requirements.txt")
	}
}
