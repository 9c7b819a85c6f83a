package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sottodb/sotto/internal/durable"
)

const (
	collectionsDir = "collections"
	inboxesDir     = "inboxes"
	leasesDir      = "leases"
	locksDir       = "locks"
	tempDir        = "tmp"
)

// A Folder is the [Backend] on a file system.
//
//	format                              the format version
//	collections/<name>/head             the head, then its SHA-256
//	collections/<name>/objects/<hash>   objects, named by their SHA-256
//	inboxes/<name>/<time>-<random>      parcels from enrolment devices
//	leases/<id>-<name>                  empty; modified at each renewal
//	locks/<digit>                       empty; locked within a call
//	tmp/                                unfinished files
//	tokens                              the token table, then its SHA-256
//	admin.token                         the default token, if one was made
type Folder struct {
	root      string
	turns     [lockStripes]chan struct{}
	unwritten unwrittenLeases
	mappings  *mappings
}

// Open opens the store at root. A missing or empty folder is an empty store,
// and stays as it is until the first write.
func Open(root string) (*Folder, error) {
	if root == "" {
		return nil, errors.New("no store folder was named")
	}
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	f := &Folder{root: root, mappings: newMappings()}
	for i := range f.turns {
		f.turns[i] = make(chan struct{}, 1)
	}
	if err := f.checkFormat(); err != nil {
		return nil, err
	}
	return f, nil
}

// Close releases every mapping, each as soon as nobody is reading it.
func (f *Folder) Close() { f.mappings.close() }

// Location implements [Backend].
func (f *Folder) Location() string { return f.root }

// Exists implements [Backend].
func (f *Folder) Exists() bool {
	_, err := os.Stat(f.path(MarkerName))
	return err == nil
}

// Init implements [Backend].
func (f *Folder) Init(context.Context) error { return f.init() }

func (f *Folder) init() error {
	if f.Exists() {
		return nil
	}
	if err := f.checkFormat(); err != nil {
		return err
	}
	err := durable.WriteNewFile(f.path(MarkerName), []byte(Marker()))
	if errors.Is(err, fs.ErrExist) {
		return f.checkFormat()
	}
	return err
}

func (f *Folder) checkFormat() error {
	// A process that makes the store writes the marker first. So if the listing
	// shows any of its files, the marker is there when we look for it afterwards.
	entries, err := readDir(f.root)
	if err != nil {
		return err
	}
	marker, err := os.ReadFile(f.path(MarkerName))
	if errors.Is(err, fs.ErrNotExist) {
		if i := slices.IndexFunc(entries, isContent); i >= 0 {
			return fmt.Errorf("%s is not a Sotto store and is not empty (it holds %q): name a new or empty folder",
				f.root, entries[i].Name())
		}
		return nil
	} else if err != nil {
		return err
	}
	return CheckMarker(f.root, string(marker))
}

// isContent is false for what may turn up in a folder that people call empty.
func isContent(entry fs.DirEntry) bool {
	name := entry.Name()
	return name != ".DS_Store" && name != "lost+found" && !strings.HasPrefix(name, durable.TempPrefix)
}

// Tidy implements [Backend].
func (f *Folder) Tidy(context.Context) error {
	_, err := f.liveLeases()
	for _, dir := range []string{f.root, f.path(tempDir)} {
		entries, readErr := readDir(dir)
		err = errors.Join(err, readErr)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), durable.TempPrefix) {
				continue
			}
			if info, statErr := entry.Info(); statErr == nil && time.Since(info.ModTime()) > AbandonedAfter {
				err = errors.Join(err, remove(filepath.Join(dir, entry.Name())))
			}
		}
	}
	return err
}

// create starts a file that will be published at path.
func (f *Folder) create(path string) (*durable.File, error) {
	if err := f.init(); err != nil {
		return nil, err
	}
	return durable.Create(path, f.path(tempDir))
}

func (f *Folder) path(parts ...string) string {
	return filepath.Join(f.root, filepath.Join(parts...))
}

// readDir takes a missing folder for an empty one.
func readDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// remove succeeds if the file is gone, whoever removed it.
func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
