package storage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sottodb/sotto/internal/durable"
)

// A Cell is a mutable value, changed by compare-and-swap. Its file ends with
// the value's SHA-256, so that damage is noticed without a key.
type Cell struct {
	folder  *Folder
	path    string
	lock    string
	subject string
}

// Head is the cell that holds a collection's head.
func (f *Folder) Head(collection string) Cell {
	path := filepath.Join(f.collectionDir(collection), "head")
	return Cell{f, path, collection, "the head of collection " + collection}
}

// Tokens is the cell that holds the store's access tokens.
func (f *Folder) Tokens() Cell {
	return Cell{f, f.path("tokens"), "tokens", "the token table"}
}

// Read returns the value, or nil if there is none.
func (c Cell) Read() ([]byte, error) {
	file, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	n := len(file) - sha256.Size
	if n <= 0 || sha256.Sum256(file[:n]) != [sha256.Size]byte(file[n:]) {
		return nil, fmt.Errorf("%s %w: it fails its checksum", c.subject, ErrDamaged)
	}
	return file[:n:n], nil
}

// Swap stores value, which is not empty, if the cell still holds old.
func (c Cell) Swap(ctx context.Context, old, value []byte) (swapped bool, err error) {
	err = c.write(ctx, value, func() (bool, error) {
		current, err := c.Read()
		swapped = err == nil && bytes.Equal(current, old)
		return swapped, err
	})
	if err == nil && swapped && old == nil {
		err = c.syncParents()
	}
	return swapped && err == nil, err
}

// Overwrite stores value whatever the cell holds, even damage.
func (c Cell) Overwrite(ctx context.Context, value []byte) error {
	if err := c.write(ctx, value, func() (bool, error) { return true, nil }); err != nil {
		return err
	}
	return c.syncParents()
}

func (c Cell) write(ctx context.Context, value []byte, proceed func() (bool, error)) error {
	file, err := c.folder.create(c.path)
	if err != nil {
		return err
	}
	defer file.Discard()
	sum := sha256.Sum256(value)
	if _, err := file.Write(append(value[:len(value):len(value)], sum[:]...)); err != nil {
		return err
	}
	if err := file.Finish(); err != nil {
		return err
	}
	return c.folder.locked(ctx, c.lock, func() error {
		if ok, err := proceed(); !ok {
			return err
		}
		return file.Replace()
	})
}

// syncParents covers a process that made our folders and died before it synced them.
func (c Cell) syncParents() error {
	for dir := filepath.Dir(c.path); dir != c.folder.root; {
		dir = filepath.Dir(dir)
		if err := durable.SyncDir(dir); err != nil {
			return err
		}
	}
	return nil
}

// Delete empties the cell, even a damaged one, and reports whether it held anything.
func (c Cell) Delete(ctx context.Context) (existed bool, err error) {
	if !c.folder.Exists() {
		return false, nil
	}
	err = c.folder.locked(ctx, c.lock, func() error {
		if err := os.Remove(c.path); err != nil {
			return err
		}
		existed = true
		return c.Sync()
	})
	if errors.Is(err, fs.ErrNotExist) {
		return existed, nil
	}
	return existed, err
}

// Sync makes durable whatever Read has shown, which a writer that died or
// failed halfway may not have done.
func (c Cell) Sync() error {
	err := durable.SyncDir(filepath.Dir(c.path))
	if errors.Is(err, fs.ErrNotExist) {
		// The folder was pruned as soon as it was empty.
		return durable.SyncDir(filepath.Dir(filepath.Dir(c.path)))
	}
	return err
}
