package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Inbox implements [Backend].
func (f *Folder) Inbox(collection string) Inbox {
	return NewInbox(collection, folderTray{f, f.path(inboxesDir, escape(collection))})
}

// Inboxes implements [Backend].
func (f *Folder) Inboxes(context.Context) ([]string, error) { return f.namesIn(inboxesDir) }

type folderTray struct {
	folder *Folder
	dir    string
}

func (t folderTray) Names(context.Context) (names []string, _ error) {
	entries, err := readDir(t.dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (t folderTray) Read(_ context.Context, name string) ([]byte, error) {
	parcel, err := os.ReadFile(filepath.Join(t.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotFound
	}
	return parcel, err
}

func (t folderTray) Write(_ context.Context, name string, parcel []byte) error {
	file, err := t.folder.create(filepath.Join(t.dir, name))
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(parcel); err != nil {
		return err
	}
	return file.Replace()
}

func (t folderTray) Remove(_ context.Context, name string) error {
	return remove(filepath.Join(t.dir, name))
}
