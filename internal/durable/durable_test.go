package durable_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sottodb/sotto/internal/durable"
)

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestStepsComeInADurableOrder(t *testing.T) {
	root := t.TempDir()
	var steps []string
	defer durable.SetFault(func(op, path string) error {
		steps = append(steps, op+" ."+filepath.ToSlash(strings.TrimPrefix(path, root)))
		return nil
	})()
	path := filepath.Join(root, "a", "b", "file")
	if err := durable.WriteFile(path, []byte("data")); err != nil {
		t.Fatal(err)
	}
	want := []string{"sync .", "sync ./a", "write ./a/b/file", "sync ./a/b/file", "rename ./a/b/file", "sync ./a/b"}
	if !slices.Equal(steps, want) {
		t.Errorf("steps are %q, want %q", steps, want)
	}
	if runtime.GOOS == "windows" {
		return
	}
	for path, want := range map[string]fs.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want mode %v", path, info, err, want)
		}
	}
}

func TestAFailedWriteLeavesAWholeFile(t *testing.T) {
	for step, want := range []string{"old", "old", "old", "new"} {
		path := filepath.Join(t.TempDir(), "file")
		if err := durable.WriteFile(path, []byte("old")); err != nil {
			t.Fatal(err)
		}
		calls := 0
		restore := durable.SetFault(func(string, string) error {
			if calls++; calls == step+1 {
				return syscall.ENOSPC
			}
			return nil
		})
		err := durable.WriteFile(path, []byte("new"))
		restore()
		entries, _ := os.ReadDir(filepath.Dir(path))
		if got := contents(t, path); !errors.Is(err, syscall.ENOSPC) || got != want || len(entries) != 1 {
			t.Errorf("step %d: error %v, contents %q, %d files; want ENOSPC, %q, 1", step, err, got, len(entries), want)
		}
	}
}

func TestAnInjectedWriteIsShort(t *testing.T) {
	dir := t.TempDir()
	f, err := durable.Create(filepath.Join(dir, "file"), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Discard()
	defer durable.SetFault(func(string, string) error { return syscall.ENOSPC })()
	if n, err := f.Write(make([]byte, 10)); n != 5 || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Write = %d, %v", n, err)
	}
}

func TestWriteNewFileKeepsTheFirst(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := durable.WriteNewFile(path, []byte("first")); err != nil {
		t.Fatal(err)
	}
	err := durable.WriteNewFile(path, []byte("second"))
	if got := contents(t, path); !errors.Is(err, fs.ErrExist) || got != "first" {
		t.Errorf("error %v, contents %q", err, got)
	}
}

func TestPublishingOutlastsAPrunedFolder(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "dir")
	f, err := durable.Create(filepath.Join(dir, "file"), root)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Discard()
	pruned := 0
	defer durable.SetFault(func(string, string) error {
		if pruned < 3 && os.Remove(dir) == nil {
			pruned++
		}
		return nil
	})()
	if err := f.Link(); err != nil || pruned != 3 {
		t.Errorf("Link = %v after %d prunings", err, pruned)
	}
}
