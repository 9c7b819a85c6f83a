package verify_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The tutorial's code and its faults must do as it says, in a module outside ours.
func TestTutorial(t *testing.T) {
	if _, err := exec.LookPath("z3"); err != nil {
		t.Skip("needs z3")
	}
	read := func(path string) string { return string(must(os.ReadFile(path))) }
	page, code, tests := read("../docs/tutorial.md"), read("../examples/dose/dose.go"), read("../examples/dose/dose_test.go")
	for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if !strings.Contains(code+tests, block[1]) {
			t.Errorf("the example lacks\n%s", block[1])
		}
	}

	module, ours := t.TempDir(), must(filepath.Abs(".."))
	write := func(name, text string) { must(0, os.WriteFile(filepath.Join(module, name), []byte(text), 0o600)) }
	run := func(folder string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = folder, append(os.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" -mod=mod")
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	succeed := func(folder string, args ...string) {
		if output, err := run(folder, args...); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, output)
		}
	}
	tool := filepath.Join(t.TempDir(), "secretflow")
	write("dose.go", code)
	write("dose_test.go", tests)
	write("go.sum", read("../go.sum")) // in place of go mod tidy, which would need the network
	succeed(ours, "build", "-o", tool, "./cmd/secretflow")
	succeed(module, "mod", "init", "example.org/dose")
	succeed(module, "mod", "edit", "-replace", "github.com/sottodb/sotto="+ours, "-require", "github.com/sottodb/sotto@v0.0.0")
	succeed(module, "test")
	succeed(module, "vet", "-vettool="+tool, "./...")

	for _, fault := range []struct {
		old, planted, report string
		args                 []string
	}{
		{"p.Less(doses, limits)", "p.Reveal(mpc.Client, p.Less(doses, limits))",
			"the client, with 1, tells {0 1} from {2 3}: its views are at distance 1", []string{"test", "-run", "Leaks"}},
		{"safe Range) {", "safe Range) {\nif safe.Low > safe.High { return }",
			"secret reaches a branch: it comes from type Range", []string{"vet", "-vettool=" + tool, "./..."}},
	} {
		write("dose.go", strings.Replace(code, fault.old, fault.planted, 1))
		if output, err := run(module, fault.args...); err == nil || !strings.Contains(output, fault.report) || !strings.Contains(page, fault.report) {
			t.Errorf("got %v, want %q as in the tutorial:\n%s", err, fault.report, output)
		}
	}
}
