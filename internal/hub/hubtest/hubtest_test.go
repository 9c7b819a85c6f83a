package hubtest

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
)

// The cache is empty, so that the real hub has to answer.
func TestRealHub(t *testing.T) {
	client := Client(t)
	client.CacheDir = t.TempDir()
	source, err := client.Resolve(t.Context(), "sentence-transformers/all-MiniLM-L6-v2")
	if err != nil {
		t.Fatal(err)
	}
	path, err := client.Path(t.Context(), source, "1_Pooling/config.json")
	if data, _ := os.ReadFile(path); !strings.Contains(string(data), "384") {
		t.Errorf("got %q, %v", data, err)
	}
	if _, err := client.Path(t.Context(), source, "absent.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	source.Revision = strings.Repeat("1", 40)
	if _, err := client.Path(t.Context(), source, "config.json"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing commit gave %v", err)
	}
}
