// Package testkit has what the tests of many packages need. Only tests import it.
package testkit

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Must panics on an error. It serves where there is no test to fail, as in a package's variables.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Need ends a test on an error. The test comes last, so that a call can supply both arguments:
//
//	file := testkit.Need(os.Open(path))(t)
func Need[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// WantError fails a test unless there is an error, with text in its message.
func WantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// Data returns the path of a test set that is kept beside the module, or skips the test.
func Data(t testing.TB, name ...string) string {
	t.Helper()
	path := filepath.Join(moduleRoot(t), "..", "shared", "data", filepath.Join(name...))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs the test set %s", path)
	}
	return path
}

// DependOnSources lists the module's folders, so that go test forgets its result when a file
// changes. A test needs it if it builds or reads code that it does not import.
func DependOnSources(t testing.TB) {
	t.Helper()
	root := moduleRoot(t)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.ContainsAny(entry.Name()[:1], "._") {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func moduleRoot(t testing.TB) string {
	t.Helper()
	for folder := Need(os.Getwd())(t); ; folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
		if folder == filepath.Dir(folder) {
			t.Fatal("the test is not running inside the module")
		}
	}
}
