// Package python_test runs the tests of the Python package, on an installed wheel.
package python_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// findModules imports nothing, since some of these take seconds.
const findModules = `
import importlib.util, sys
sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))`

var modules = []string{
	"build", "chromadb", "hatchling", "langchain_chroma", "langchain_tests",
	"llama_index.vector_stores.chroma", "pandas", "pip", "pytest", "pytest_asyncio", "sklearn",
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

// dependOnSources lists the module's folders, so that go test forgets its result when a file changes.
func dependOnSources(t *testing.T) {
	t.Helper()
	err := filepath.WalkDir("..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() != ".." && strings.ContainsAny(entry.Name()[:1], "._") {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestPython(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix's signals and fork")
	}
	if exec.Command("python3", append([]string{"-c", findModules}, modules...)...).Run() != nil {
		t.Skip("needs python3 with python/requirements-test.txt")
	}
	dependOnSources(t)
	environment := t.TempDir()
	run(t, "python3", "tests/environments.py", environment)

	files, err := filepath.Glob("tests/test_*.py")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no tests: %v", err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), "test_"), ".py")
		t.Run(name, func(t *testing.T) {
			if name == "javascript" && exec.Command("node", "-e", "require.resolve('chromadb')").Run() != nil {
				t.Skip("needs node, with chromadb on NODE_PATH")
			}
			if _, err := os.Stat("../../shared/data"); name == "export_sets" && err != nil {
				t.Skip("needs the test sets in ../shared/data")
			}
			t.Parallel()
			t.Log(run(t, filepath.Join(environment, "bin", "python"), "-m", "pytest", "--quiet", "--basetemp", t.TempDir(), file))
		})
	}
}
