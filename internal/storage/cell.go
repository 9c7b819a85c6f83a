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

// A fileCell's file ends with the value's SHA-256, so that damage is noticed without a key.
type fileCell struct {
	folder  *Folder
	path    string
	lock    string
	subject string
}

// Head implements [Backend].
func (f *Folder) Head(collection string) Cell {
	return fileCell{f, f.headPath(collection), collection, "the head of collection " + collection}
}

// HeadUnder implements [Backend].
func (f *Folder) HeadUnder(lease Lease) Cell { return f.Head(lease.Collection) }

// Tokens implements [Backend].
func (f *Folder) Tokens() Cell {
	return fileCell{f, f.path("tokens"), "tokens", "the token table"}
}

func (c fileCell) Read(context.Context) ([]byte, error) {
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

func (c fileCell) Swap(ctx context.Context, old, value []byte) (swapped bool, err error) {
	err = c.write(ctx, value, func() (bool, error) {
		current, err := c.Read(ctx)
		swapped = err == nil && bytes.Equal(current, old)
		return swapped, err
	})
	if err == nil && swapped && old == nil {
		err = c.syncParents()
	}
	return swapped && err == nil, err
}

func (c fileCell) Overwrite(ctx context.Context, value []byte) error {
	if err := c.write(ctx, value, func() (bool, error) { return true, nil }); err != nil {
		return err
	}
	return c.syncParents()
}

func (c fileCell) write(ctx context.Context, value []byte, proceed func() (bool, error)) error {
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
func (c fileCell) syncParents() error {
	for dir := filepath.Dir(c.path); dir != c.folder.root; {
		dir = filepath.Dir(dir)
		if err := durable.SyncDir(dir); err != nil {
			return err
		}
	}
	return nil
}

func (c fileCell) Delete(ctx context.Context) (existed bool, err error) {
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

func (c fileCell) Sync() error {
	err := durable.SyncDir(filepath.Dir(c.path))
	if errors.Is(err, fs.ErrNotExist) {
		// The folder was pruned as soon as it was empty.
		return durable.SyncDir(filepath.Dir(filepath.Dir(c.path)))
	}
	return err
}
