// Package durable writes files so that a crash leaves either the whole file or
// none of it, and so that a write that returned nil survives a power cut.
//
// Files get mode 0600 and folders 0700. A call that fails while syncing the
// folder has already made the file visible.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// TempPrefix starts the name of every unfinished file. A killed process leaves
// its unfinished files behind.
const TempPrefix = ".sotto-tmp-"

// WriteFile creates or replaces the file at path, and any missing parents.
func WriteFile(path string, data []byte) error {
	return writeWhole(path, data, (*File).Replace)
}

// WriteNewFile is like WriteFile, but if path exists it changes nothing and
// returns an error that matches fs.ErrExist.
func WriteNewFile(path string, data []byte) error {
	return writeWhole(path, data, (*File).Link)
}

func writeWhole(path string, data []byte, publish func(*File) error) error {
	f, err := Create(path, filepath.Dir(path))
	if err != nil {
		return err
	}
	defer f.Discard()
	if _, err := f.Write(data); err != nil {
		return err
	}
	return publish(f)
}

// A File is invisible until Replace or Link gives it its path.
type File struct {
	path     string
	temp     *os.File
	finished bool
}

// Create starts the file for path in tempDir, which must be on the same file
// system. The caller must call Discard, whatever happens.
func Create(path, tempDir string) (*File, error) {
	if err := mkdirAll(tempDir); err != nil {
		return nil, err
	}
	temp, err := os.CreateTemp(tempDir, TempPrefix)
	if err != nil {
		return nil, err
	}
	return &File{path: path, temp: temp}, nil
}

// Write appends p, without buffering.
func (f *File) Write(p []byte) (int, error) {
	if err := injected("write", f.path); err != nil {
		n, _ := f.temp.Write(p[:len(p)/2])
		return n, err
	}
	return f.temp.Write(p)
}

// Finish ends writing and syncs the contents. Replace and Link do so if need
// be; call it first to keep the slow part outside a lock.
func (f *File) Finish() error {
	if f.finished {
		return nil
	}
	if err := injected("sync", f.path); err != nil {
		return err
	}
	if err := errors.Join(f.temp.Sync(), f.temp.Close()); err != nil {
		return err
	}
	f.finished = true
	return nil
}

// Replace publishes the file, in place of any other at its path.
func (f *File) Replace() error { return f.publish("rename", rename) }

// Link publishes the file unless its path is taken, in which case the error
// matches fs.ErrExist.
func (f *File) Link() error { return f.publish("link", link) }

// Discard releases the temporary file. It does not affect a published one.
func (f *File) Discard() {
	f.temp.Close()
	os.Remove(f.temp.Name())
}

func (f *File) publish(op string, move func(from, to string) error) error {
	if err := f.Finish(); err != nil {
		return err
	}
	if err := injected(op, f.path); err != nil {
		return err
	}
	dir := filepath.Dir(f.path)
	err := move(f.temp.Name(), f.path)
	// Another process may prune the folder for as long as it is empty.
	for try := 0; errors.Is(err, fs.ErrNotExist) && try < 16; try++ {
		if err = mkdirAll(dir); err == nil {
			err = move(f.temp.Name(), f.path)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// Whoever took the path first may not have synced it yet.
	if err := SyncDir(dir); err != nil {
		return err
	}
	return err
}

// rename is patient on Windows, which cannot replace a file while it is read.
func rename(from, to string) error {
	err := os.Rename(from, to)
	for try := 0; runtime.GOOS == "windows" && errors.Is(err, fs.ErrPermission) && try < 200; try++ {
		time.Sleep(5 * time.Millisecond)
		err = os.Rename(from, to)
	}
	return err
}

// link falls back on a check and a rename where there are no hard links, as on
// exFAT. Two racing writers may then both succeed, each with a whole file.
func link(from, to string) error {
	err := os.Link(from, to)
	if !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return &fs.PathError{Op: "link", Path: to, Err: fs.ErrExist}
	}
	return rename(from, to)
}
