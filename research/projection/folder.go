package projection

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sottodb/sotto/internal/durable"
)

// CheckNewFolder reports why [Save] would refuse a folder.
func CheckNewFolder(folder string) error {
	_, err := os.Lstat(folder)
	if err == nil {
		return fmt.Errorf("%s exists, and keys are never overwritten: name a new folder", folder)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Save makes a folder with a file for each role, readable by its owner alone, or makes nothing.
func Save(folder string, t *TrustedParty, s System) error {
	if err := CheckNewFolder(folder); err != nil {
		return err
	}
	folder = filepath.Clean(folder)
	parent := filepath.Dir(folder)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(parent, durable.TempPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	for _, r := range []Role{t, s.User, s.Owner, s.Cloud} {
		if err := durable.WriteFile(filepath.Join(draft, r.name()), Marshal(r)); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, folder); err != nil {
		return err
	}
	return durable.SyncDir(parent)
}

// Load reads the three roles from a folder that [Save] made. It leaves the trusted party's file alone.
func Load(folder string) (System, error) {
	s := System{new(User), new(Owner), new(Cloud)}
	for _, r := range []Role{s.User, s.Owner, s.Cloud} {
		path := filepath.Join(folder, r.name())
		if info, err := os.Stat(path); err != nil {
			return System{}, err
		} else if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
			return System{}, fmt.Errorf("%s is not a plain file of at most %d MiB", path, maxFileBytes>>20)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return System{}, err
		}
		if err := Unmarshal(data, r); err != nil {
			return System{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	if s.User.setup != s.Cloud.setup || s.Owner.setup != s.Cloud.setup {
		return System{}, fmt.Errorf("the files in %s come from different trainings", folder)
	}
	return s, nil
}
