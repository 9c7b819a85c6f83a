package research

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The command and the benchmark are programs, so nothing can import this code through them.
func TestOnlyItsOwnCommandsImportIt(t *testing.T) {
	allowed, importers := []string{"../research/", "../cmd/sotto/research", "../bench/"}, 0
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != ".." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata") {
			return fs.SkipDir
		} else if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if strings.Contains(spec.Path.Value, "github.com/sottodb/sotto/research") {
				importers++
				if !slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(filepath.ToSlash(path), prefix) }) {
					t.Errorf("%s imports %s", path, spec.Path.Value)
				}
			}
		}
		return nil
	})
	if err != nil || importers == 0 {
		t.Errorf("found %d imports: %v", importers, err)
	}
}
