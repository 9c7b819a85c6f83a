// Package corpus turns users' folders and texts into the records of a collection.
// docs/encoders.md describes their ids and metadata.
package corpus

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sottodb/sotto/internal/document"
	"github.com/sottodb/sotto/internal/picture"
)

// A File is a document or a picture. Its path is absolute, so that it is the same
// from any working folder, and two folders of one name stay apart.
type File struct {
	Path string
	Size int64
}

// A Listing is what some paths hold.
type Listing struct {
	Documents, Pictures []File
	// Others are the paths of files of other kinds.
	Others []string
	// Empty are the folders given that hold no document or picture.
	Empty []string
	// Unreadable says why a file or folder could not be looked at.
	Unreadable []error

	folders []string
	seen    map[string]bool
}

// Takes reports whether a path is a folder, a document or a picture.
func Takes(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() || document.Supported(path) || picture.Supported(path)
}

// Find lists files, and folders to any depth. Inside a folder it passes over names
// that start with a dot, and follows links to files but not to folders.
func Find(ctx context.Context, paths []string) (*Listing, error) {
	l := &Listing{seen: map[string]bool{}}
	for _, given := range paths {
		path, err := filepath.Abs(given)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, named(given, err)
		}
		if !info.IsDir() {
			l.add(path, info)
		} else if err := l.walk(ctx, path); err != nil {
			return nil, named(given, err)
		}
	}
	return l, nil
}

func (l *Listing) walk(ctx context.Context, folder string) error {
	// The final separator also makes the walk enter a folder that is itself a link.
	folder = strings.TrimSuffix(folder, string(filepath.Separator)) + string(filepath.Separator)
	var holds bool
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == folder:
			return err
		case strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case err != nil:
			l.Unreadable = append(l.Unreadable, named(path, err))
		case !entry.IsDir():
			if info, err := os.Stat(path); err != nil {
				l.Unreadable = append(l.Unreadable, named(path, err))
			} else {
				l.add(path, info)
				holds = holds || document.Supported(path) || picture.Supported(path)
			}
		}
		return context.Cause(ctx)
	})
	// One that holds nothing may be on a disk that is not mounted, and so loses nothing.
	if holds {
		l.folders = append(l.folders, folder)
	} else {
		l.Empty = append(l.Empty, folder)
	}
	return err
}

func (l *Listing) add(path string, info fs.FileInfo) {
	switch {
	case l.seen[path]:
	case info.IsDir():
		l.Unreadable = append(l.Unreadable, named(path, errors.New("a link to a folder is followed only if it is named")))
	case !info.Mode().IsRegular():
		l.Unreadable = append(l.Unreadable, named(path, errors.New("it is not a regular file")))
	case document.Supported(path):
		l.Documents = append(l.Documents, File{path, info.Size()})
	case picture.Supported(path):
		l.Pictures = append(l.Pictures, File{path, info.Size()})
	default:
		l.Others = append(l.Others, path)
	}
	l.seen[path] = true
}

// lost reports whether a path lies in one of the folders, and is not there. A file
// that merely cannot be looked at is not lost.
func (l *Listing) lost(path string) bool {
	for _, folder := range l.folders {
		if strings.HasPrefix(path, folder) && !l.seen[path] {
			info, err := os.Lstat(path)
			return err == nil && info.IsDir() || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
		}
	}
	return false
}

// named puts a path before an error, once.
func named(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
