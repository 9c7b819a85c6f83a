package storage

import (
	"errors"
	"io/fs"
	"os"

	"github.com/sottodb/sotto/internal/durable"
)

// AdminToken returns the contents and the path of the default token's file. If
// there is no such file, it first writes fresh to it.
func (f *Folder) AdminToken(fresh []byte) (contents []byte, path string, err error) {
	path = f.path("admin.token")
	if contents, err = os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return contents, path, err
	}
	if err := f.init(); err != nil {
		return nil, path, err
	}
	if err := durable.WriteNewFile(path, fresh); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, path, err
	}
	contents, err = os.ReadFile(path)
	return contents, path, err
}
