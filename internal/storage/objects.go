package storage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sottodb/sotto/internal/durable"
)

// A Name is the SHA-256 of an object.
type Name [sha256.Size]byte

func (n Name) String() string { return hex.EncodeToString(n[:]) }

// A Key locates an object.
type Key struct {
	Collection string
	Name       Name
}

func (k Key) String() string {
	return fmt.Sprintf("object %v of collection %s", k.Name, k.Collection)
}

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

// Put stores what fill writes, unless fill fails. It does not check the name.
// If the object exists, Put keeps it and succeeds.
func (f *Folder) Put(ctx context.Context, key Key, fill func(io.Writer) error) error {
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

// Mend is like Put, but replaces an object that exists.
func (f *Folder) Mend(ctx context.Context, key Key, fill func(io.Writer) error) error {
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

// An Object reads any range of a stored object.
type Object struct {
	*io.SectionReader
	io.Closer
}

// Get opens an object. The caller closes it.
func (f *Folder) Get(key Key) (Object, error) {
	file, info, err := f.open(key)
	if err != nil {
		return Object{}, err
	}
	return Object{io.NewSectionReader(file, 0, info.Size()), file}, nil
}

func (f *Folder) open(key Key) (*os.File, fs.FileInfo, error) {
	file, err := os.Open(f.objectPath(key))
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

// CopyTo writes an object to w, and then fails if it did not hash to its name.
func (f *Folder) CopyTo(w io.Writer, key Key) (int64, error) {
	object, err := f.Get(key)
	if err != nil {
		return 0, err
	}
	defer object.Close()
	hash := sha256.New()
	n, err := io.Copy(io.MultiWriter(w, hash), object)
	if err == nil && Name(hash.Sum(nil)) != key.Name {
		err = fmt.Errorf("%v %w: it does not hash to its name", key, ErrDamaged)
	}
	return n, err
}

// Size returns the length of an object.
func (f *Folder) Size(key Key) (int64, error) {
	info, err := os.Stat(f.objectPath(key))
	if err != nil {
		return 0, key.explain(err)
	}
	return info.Size(), nil
}

// An Entry is an object as List saw it.
type Entry struct {
	Key
	modified time.Time
}

// List returns the objects of a collection, apart from those in except.
func (f *Folder) List(collection string, except map[Name]bool) ([]Entry, error) {
	files, err := readDir(f.objectsDir(collection))
	var entries []Entry
	for _, file := range files {
		name, err := hex.DecodeString(file.Name())
		if err != nil || len(name) != sha256.Size || except[Name(name)] {
			continue
		}
		if info, err := file.Info(); err == nil {
			entries = append(entries, Entry{Key{collection, Name(name)}, info.ModTime()})
		}
	}
	return entries, err
}

// Delete removes an object and reports true, unless it was put again, mended or
// revived since it was listed: someone then has a new use for it.
func (f *Folder) Delete(ctx context.Context, entry Entry) (deleted bool, err error) {
	path := f.objectPath(entry.Key)
	err = f.locked(ctx, entry.Collection, func() error {
		info, err := os.Lstat(path)
		if err != nil || !info.ModTime().Equal(entry.modified) {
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

// Revive shields an object from a Delete based on an earlier List.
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
