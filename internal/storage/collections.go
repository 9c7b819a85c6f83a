package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sottodb/sotto/internal/wire"
)

// Collections implements [Backend].
func (f *Folder) Collections(ctx context.Context) ([]string, error) {
	names, err := f.Occupied(ctx)
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := os.Stat(f.headPath(name))
		return errors.Is(err, fs.ErrNotExist)
	}), err
}

// Occupied implements [Backend].
func (f *Folder) Occupied(context.Context) ([]string, error) { return f.namesIn(collectionsDir) }

func (f *Folder) namesIn(dir string) ([]string, error) {
	entries, err := readDir(f.path(dir))
	var names []string
	for _, entry := range entries {
		if name, ok := unescape(entry.Name()); ok && !entry.Type().IsRegular() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// Prune implements [Backend].
func (f *Folder) Prune(collection string) {
	for _, dir := range []string{f.objectsDir(collection), f.collectionDir(collection)} {
		// A link to another disk would be removed even though its target is not empty.
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			os.Remove(dir)
		}
	}
}

func (f *Folder) collectionDir(collection string) string {
	return f.path(collectionsDir, escape(collection))
}

func (f *Folder) headPath(collection string) string {
	return filepath.Join(f.collectionDir(collection), "head")
}

var windowsDevice = regexp.MustCompile(`^(con|prn|aux|nul|com[0-9]|lpt[0-9])(\.|$)`)

// escape gives each collection a file name of its own on any file system:
// "Docs" becomes "+docs" and "con" becomes "_con".
func escape(collection string) string {
	var b strings.Builder
	if windowsDevice.MatchString(collection) {
		b.WriteByte('_')
	}
	for _, r := range collection {
		if unicode.IsUpper(r) {
			b.WriteByte('+')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

var escapedCapital = regexp.MustCompile(`\+[a-z]`)

// unescape reports false for a file name that escape does not produce.
func unescape(file string) (string, bool) {
	name := escapedCapital.ReplaceAllStringFunc(strings.TrimPrefix(file, "_"), func(pair string) string {
		return strings.ToUpper(pair[1:])
	})
	return name, wire.CheckCollection(name) == nil && escape(name) == file
}
