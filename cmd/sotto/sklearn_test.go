package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func decodeAll[T any](t *testing.T, cmd *exec.Cmd) (values []T) {
	t.Helper()
	var messages bytes.Buffer
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, &messages)
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		values = append(values, *new(T))
		if err := decoder.Decode(&values[len(values)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return values
}

func near(a, b any) bool {
	if x, ok := a.(float64); ok {
		return math.Abs(x-b.(float64)) <= 1e-3*math.Abs(x)
	}
	return a == b
}

func TestPredictionsEqualScikitLearns(t *testing.T) {
	const data = "../../../shared/data"
	if _, err := os.Stat(data); err != nil {
		t.Skip("needs the test sets in ../shared/data")
	}
	if exec.Command("python3", "-c", "import pandas, sklearn").Run() != nil {
		t.Skip("needs python3 with pandas and scikit-learn")
	}
	for _, c := range []struct {
		set, scale, weights, task string
		correct                   float64 // the published figure, if there is one
	}{
		{"digits", "none", "uniform", "classify", 355},
		{"breast-cancer-diagnostic", "none", "uniform", "classify", 107},
		{"breast-cancer-diagnostic", "standard", "distance", "classify", 0},
		{"diabetes", "standard", "uniform", "regress", 0},
		{"diabetes", "standard", "distance", "regress", 0},
		{"credit-approval", "standard", "uniform", "classify", 0},
		{"nursery", "standard", "uniform", "classify", 0},
	} {
		t.Run(strings.Join([]string{c.set, c.scale, c.weights}, " "), func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			want := decodeAll[struct {
				Label       string
				Predictions []any
				Acceptable  [][]any
				Scores      map[string]float64
			}](t, exec.Command("python3", "testdata/sklearn_knn.py", filepath.Join(data, c.set, c.set+".csv"), home, c.scale, c.weights, c.task))[0]

			env := append(homeIn(home), "SOTTO_TOKEN="+testToken)
			server, url := startServer(t, env, "--data", filepath.Join(home, "store"))
			defer server.kill()
			sotto := func(args ...string) []map[string]any {
				return decodeAll[map[string]any](t, command(env, append(args, "--store", url)...).Cmd)
			}
			sotto("add", "c", filepath.Join(home, "train.csv"), "--label", want.Label, "--scale", c.scale)
			sotto("compact", "c")
			if info := sotto("info", "c", "--json")[0]; info["indexed"] != info["count"] {
				t.Fatalf("the server's scan does not cover every row: %v", info)
			}
			flags := []string{"c", filepath.Join(home, "test.csv"), "--json", "--weights", c.weights}
			if c.task == "regress" {
				flags = append(flags, "--regress")
			}

			got, differing, compared := sotto(append([]string{"predict"}, flags...)...), 0.0, 0
			if len(got) != len(want.Predictions) {
				t.Fatalf("%d predictions, want %d", len(got), len(want.Predictions))
			}
			for row, line := range got {
				matches := func(want any) bool { return near(want, line["prediction"]) }
				if !matches(want.Predictions[row]) {
					differing++
				}
				if want.Acceptable[row] == nil {
					continue
				}
				if compared++; !slices.ContainsFunc(want.Acceptable[row], matches) || line["row"] != float64(row) {
					t.Errorf("row %d: got %v, want one of %v", row, line, want.Acceptable[row])
				}
			}
			t.Logf("%v of %d rows differ through ties", differing, len(got))
			if compared < len(got)*9/10 {
				t.Errorf("only %d rows were compared", compared)
			}
			if c.set == "nursery" {
				return // its ties leave no score to compare
			}

			report := sotto(append([]string{"eval"}, flags...)...)[0]
			if c.correct > 0 && math.Abs(report["correct"].(float64)-c.correct) > differing {
				t.Errorf("%v correct, want %v", report["correct"], c.correct)
			}
			for name, score := range want.Scores {
				if differing == 0 && !near(score, report[name]) {
					t.Errorf("%s is %v, want %v", name, report[name], score)
				}
			}
		})
	}
}
