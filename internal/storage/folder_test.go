package storage

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/durable"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, root string) *Folder {
	t.Helper()
	f, err := Open(root)
	check(t, err)
	t.Cleanup(f.Close)
	return f
}

func writing(data string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, data)
		return err
	}
}

func put(t *testing.T, f *Folder, data string) Key {
	t.Helper()
	key := Key{"c", sha256.Sum256([]byte(data))}
	check(t, f.Put(t.Context(), key, int64(len(data)), writing(data)))
	return key
}

func age(t *testing.T, path string, by time.Duration) {
	t.Helper()
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-by)))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func TestOpenJudgesTheFolder(t *testing.T) {
	for _, test := range []struct{ file, contents, refusal string }{
		{".DS_Store", "", ""},
		{"lost+found/x", "", ""},
		{durable.TempPrefix + "1", "", ""},
		{"format", "sotto store 1\n", ""},
		{"format", "sotto store 2\n", "upgrade Sotto"},
		{"format", "sotto store 0\n", "damaged"},
		{"format", "sotto stove 1\n", "damaged"},
		{"thesis.tex", "", "not a Sotto store"},
	} {
		root := t.TempDir()
		check(t, durable.WriteFile(filepath.Join(root, test.file), []byte(test.contents)))
		_, err := Open(root)
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestManyInitialiseAtOnce(t *testing.T) {
	for range 10 {
		root := filepath.Join(t.TempDir(), "a", "store")
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() {
				f, err := Open(root)
				if err == nil {
					err = f.Put(t.Context(), Key{Collection: "c"}, 1, writing("x"))
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
	}
}

func TestNamesSuitEveryFileSystem(t *testing.T) {
	f := open(t, t.TempDir())
	names := []string{"CON", "Docs", "a.b", "com1.txt", "con", "console", "dOcs", "docs", "nul"}
	names = append(names, strings.Repeat("Z", 100))
	slices.Sort(names)
	for _, name := range names {
		check(t, f.Head(name).Overwrite(t.Context(), []byte(name)))
		check(t, f.Hold(t.Context(), acquire(t, f, name)))
		if file := escape(name); file != strings.ToLower(file) || windowsDevice.MatchString(file) {
			t.Errorf("%s is stored as %s", name, file)
		}
	}
	check(t, durable.WriteFile(f.path(collectionsDir, "+1", "head"), nil))
	check(t, durable.WriteFile(f.path(collectionsDir, "notes.txt"), nil))
	if got, err := f.Collections(t.Context()); err != nil || !slices.Equal(got, names) {
		t.Errorf("Collections = %q, %v", got, err)
	}
}

func TestTidyRemovesOnlyWhatWasAbandoned(t *testing.T) {
	f := open(t, t.TempDir())
	put(t, f, "x")
	stale := []string{f.path(tempDir, durable.TempPrefix+"1"), f.path(durable.TempPrefix + "2"), f.leasePath(acquire(t, f, "c"))}
	fresh := []string{f.path(tempDir, durable.TempPrefix+"3"), f.leasePath(acquire(t, f, "c"))}
	for _, path := range slices.Concat(stale, fresh) {
		check(t, os.WriteFile(path, nil, 0o600))
		age(t, path, AbandonedAfter-time.Minute)
	}
	for _, path := range append(stale, f.path(MarkerName)) {
		age(t, path, AbandonedAfter+time.Second)
	}
	check(t, f.Tidy(t.Context()))
	if slices.ContainsFunc(stale, exists) || !exists(fresh[0]) || !exists(fresh[1]) || !f.Exists() {
		t.Error("Tidy kept an abandoned file or removed another")
	}
}

func TestPutKeepsTheFirstAndGetReadsRanges(t *testing.T) {
	f := open(t, t.TempDir())
	key := put(t, f, "0123456789")
	check(t, f.Put(t.Context(), key, 5, writing("other")))
	object, err := f.Get(t.Context(), key, Range{4, 3})
	check(t, err)
	defer object.Close()
	if part, err := io.ReadAll(object); err != nil || string(part) != "456" {
		t.Errorf("Get = %q, %v", part, err)
	}
}

func TestDeleteSparesWhatWasPutAgain(t *testing.T) {
	f := open(t, t.TempDir())
	put(t, f, "garbage")
	wanted := put(t, f, "wanted")
	entries, err := f.List(t.Context(), "c", nil)
	check(t, err)
	put(t, f, "wanted")
	for _, entry := range entries {
		_, err := f.Delete(t.Context(), entry)
		check(t, err)
	}
	if left, err := f.List(t.Context(), "c", nil); err != nil || len(left) != 1 || left[0].Key != wanted {
		t.Errorf("List = %v, %v", left, err)
	}
}
