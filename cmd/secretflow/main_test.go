package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

// uncovered are left out: the leak checker computes on made-up secrets in the clear, and a
// federation's schemes do not run in constant time.
var uncovered = []string{"github.com/sottodb/sotto/verify", "github.com/sottodb/sotto/federate"}

// A fault replaces some text of a file, and must cause a report.
type fault struct{ name, file, old, planted, report string }

var faults = []fault{
	{
		"a logged key", "internal/seal/keys.go",
		"return k, nil\n", "log.Printf(\"opened %x\", k.key)\nreturn k, nil\n",
		`keys.go:.* a log, by log.Printf: it comes from field key`,
	},
	{
		"a branch on a secret", "internal/lattice/read.go",
		"wanted := (int32(c^column) - 1) >> 31", "var wanted int32\nif c == column {\nwanted = -1\n}",
		`read.go:.* a branch: it comes from column of Read`,
	},
	{
		"a branch on a ring element", "internal/lattice/ring.go",
		"x -= (modulus/2 - x) >> 63 & modulus", "if x > modulus/2 {\nx -= modulus\n}",
		`ring.go:.* a branch: it comes from`,
	},
	{
		"a tag that is stored unsealed", "internal/segment/writer.go",
		"w.put(part, tag.Bytes(), seal.SlotsFor(tag.Size()))", "w.upload(tag.Bytes())",
		`writer.go:.* the outside, by connect\..* it comes from type Tag`,
	},
	{
		"a table that is read at a secret place", "internal/modular/power.go",
		"tables[i].read(factor, p.Exponent.gather(at, min(size, p.Width-at), 1))", "copy(factor, tables[i][p.Exponent.gather(at, min(size, p.Width-at), 1)])",
		`paillier.go:.* an index at \w+/power.go:\d+: it comes from weights of Dot`,
	},
	{
		"a decryption in variable time", "mpc/gm/gm.go",
		"prime.Jacobi(", "prime.JacobiVarTime(",
		`gm.go:.* variable-time JacobiVarTime: it comes from field [pPQ] `,
	},
	{
		"a share in an error", "mpc/argmax.go",
		"first = x.Slice(0, n)\n", "first = x.Slice(0, n)\n_ = fmt.Errorf(\"%v\", first)\n",
		`argmax.go:.* an error, by fmt.Errorf: it comes from`,
	},
	{
		"a row in an error", "classify/form.go",
		`errors.New("the number is infinite")`, `fmt.Errorf("%g is infinite", x)`,
		`form.go:.* an error, by fmt.Errorf: it comes from type Row`,
	},
	{
		"a printed model", "classify/weighted.go",
		"return p.Dot(s, w.table)", "log.Print(w)\nreturn p.Dot(s, w.table)",
		`weighted.go:.* a log, by log.Print: it comes from field table`,
	},
}

func TestSotto(t *testing.T) {
	t.Chdir("../..")
	testkit.DependOnSources(t)
	tool := filepath.Join(t.TempDir(), "secretflow")
	succeed(t, "build", "-buildvcs=false", "-o", tool, "./cmd/secretflow") // A stamp would void go vet's cache.

	t.Run("has no leak", func(t *testing.T) {
		packages := slices.DeleteFunc(strings.Fields(succeed(t, "list", "./...")), func(p string) bool { return slices.Contains(uncovered, p) })
		if reports := succeed(t, append([]string{"vet", "-vettool=" + tool}, packages...)...); reports != "" {
			t.Error(reports)
		}
	})

	t.Run("shows planted faults", func(t *testing.T) {
		reports, err := goCommand(t, "vet", "-vettool="+tool, "-overlay="+plant(t),
			"./internal/seal", "./internal/lattice", "./internal/segment", "./mpc/...", "./classify")
		if err == nil {
			t.Error("go vet succeeded")
		}
		for _, f := range faults {
			if !regexp.MustCompile(f.report).MatchString(reports) {
				t.Errorf("%s is not reported: want %s", f.name, f.report)
			}
		}
		t.Log(reports)
	})

	t.Run("does not link the analyser", func(t *testing.T) {
		if strings.Contains(succeed(t, "list", "-deps", "./cmd/sotto"), "golang.org/x/tools/go/") {
			t.Error("sotto imports the analysis packages of golang.org/x/tools")
		}
	})
}

// plant returns an overlay with all the faults.
func plant(t *testing.T) string {
	dir, replace := t.TempDir(), map[string]string{}
	write := func(path string, data []byte) string {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, f := range faults {
		source, err := os.ReadFile(f.file)
		if n := strings.Count(string(source), f.old); err != nil || n != 1 {
			t.Fatalf("%s has %d places for %s: %v", f.file, n, f.name, err)
		}
		text := strings.Replace(string(source), f.old, f.planted, 1)
		if strings.Contains(f.planted, "log.") {
			text = strings.Replace(text, "import (", `import ("log"`, 1)
		}
		replace[f.file] = write(filepath.Join(dir, f.file), []byte(text))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		t.Fatal(err)
	}
	return write(filepath.Join(dir, "overlay.json"), overlay)
}

func goCommand(t *testing.T, args ...string) (string, error) {
	output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(output), err
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	output, err := goCommand(t, args...)
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return output
}
