package corpus

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestWhichFilesAreLost(t *testing.T) {
	full, empty := t.TempDir(), t.TempDir()
	in := func(name string) string { return filepath.Join(full, name) }
	err := errors.Join(os.WriteFile(in("here.txt"), nil, 0o600), os.WriteFile(in(".named.txt"), nil, 0o600), os.Mkdir(in("folder.txt"), 0o700))
	if err != nil {
		t.Fatal(err)
	}
	l, err := Find(t.Context(), []string{in("here.txt"), full, empty})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{
		in("here.txt"): false, in(".named.txt"): false, in("gone.txt"): true, in("folder.txt"): true,
		filepath.Join(empty, "unmounted.txt"): false,
	} {
		if l.lost(path) != want {
			t.Errorf("lost(%s) is %v", path, !want)
		}
	}
}
