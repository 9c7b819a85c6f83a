package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sottodb/sotto/internal/durable"
)

func (f *Folder) objectsDir(collection string) string {
	return filepath.Join(f.collectionDir(collection), "objects")
}

func (f *Folder) objectPath(key Key) string {
	return filepath.Join(f.objectsDir(key.Collection), key.Name.String())
}

// explain names the object if err says that its file is missing.
func (k Key) explain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%v %w", k, ErrNotFound)
	}
	return err
}

// Put implements [Backend].
func (f *Folder) Put(ctx context.Context, key Key, _ int64, fill func(io.Writer) error) error {
	return f.writeObject(key, fill, func(file *durable.File) error {
		for {
			if err := file.Link(); !errors.Is(err, fs.ErrExist) {
				return err
			}
			if err := f.Revive(ctx, key); !errors.Is(err, ErrNotFound) {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	})
}

// Mend implements [Backend].
func (f *Folder) Mend(ctx context.Context, key Key, _ int64, fill func(io.Writer) error) error {
	return f.writeObject(key, fill, func(file *durable.File) error {
		return f.locked(ctx, key.Collection, func() error {
			f.mappings.forget(key)
			return file.Replace()
		})
	})
}

func (f *Folder) writeObject(key Key, fill func(io.Writer) error, publish func(*durable.File) error) error {
	file, err := f.create(f.objectPath(key))
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := fill(file); err != nil {
		return err
	}
	if err := file.Finish(); err != nil {
		return err
	}
	return publish(file)
}

// Get implements [Backend].
func (f *Folder) Get(_ context.Context, key Key, part Range) (Object, error) {
	file, info, err := openObject(key, f.objectPath(key))
	if err != nil {
		return Object{}, err
	}
	length, err := part.In(key, info.Size())
	if err != nil {
		file.Close()
		return Object{}, err
	}
	return Object{io.NewSectionReader(file, int64(part.Offset), length), file, length}, nil
}

func openObject(key Key, path string) (*os.File, fs.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, key.explain(err)
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// Size implements [Backend].
func (f *Folder) Size(_ context.Context, key Key) (int64, error) {
	info, err := os.Stat(f.objectPath(key))
	if err != nil {
		return 0, key.explain(err)
	}
	return info.Size(), nil
}

func stamp(info fs.FileInfo) string { return strconv.FormatInt(info.ModTime().UnixNano(), 36) }

// List implements [Backend].
func (f *Folder) List(_ context.Context, collection string, except map[Name]bool) ([]Entry, error) {
	files, err := readDir(f.objectsDir(collection))
	var entries []Entry
	for _, file := range files {
		name, ok := ParseName(file.Name())
		if !ok || except[name] {
			continue
		}
		if info, err := file.Info(); err == nil {
			entries = append(entries, Entry{Key{collection, name}, stamp(info)})
		}
	}
	return entries, err
}

// Delete implements [Backend].
func (f *Folder) Delete(ctx context.Context, entry Entry) (deleted bool, err error) {
	path := f.objectPath(entry.Key)
	err = f.locked(ctx, entry.Collection, func() error {
		info, err := os.Lstat(path)
		if err != nil || stamp(info) != entry.Stamp {
			return err
		}
		f.mappings.forget(entry.Key)
		err = os.Remove(path)
		deleted = err == nil
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return deleted, err
}

// Revive implements [Backend].
func (f *Folder) Revive(ctx context.Context, key Key) error {
	const coarsestClock = 2 * time.Second // FAT's
	path := f.objectPath(key)
	return key.explain(f.locked(ctx, key.Collection, func() error {
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		return os.Chtimes(path, time.Time{}, info.ModTime().Add(coarsestClock))
	}))
}
