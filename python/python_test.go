// Package python_test runs the tests of the Python package, on an installed wheel.
package python_test

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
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

func TestPython(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix's signals and fork")
	}
	if exec.Command("python3", append([]string{"-c", findModules}, modules...)...).Run() != nil {
		t.Skip("needs python3 with python/requirements-test.txt")
	}
	testkit.DependOnSources(t)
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
			if name == "export_sets" {
				testkit.Data(t)
			}
			t.Parallel()
			t.Log(run(t, filepath.Join(environment, "bin", "python"), "-m", "pytest", "--quiet", "--basetemp", t.TempDir(), file))
		})
	}
}
