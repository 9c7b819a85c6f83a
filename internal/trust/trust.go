// Package trust remembers the latest state of each collection that a client has
// seen, so that a store cannot show it an earlier one, or another collection.
package trust

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/sottodb/sotto/internal/durable"
)

// ErrRollback reports a collection that is not a continuation of the one seen before.
var ErrRollback = errors.New("the store's collection is not the one last seen")

// A State identifies one version of a collection. The zero State is no collection.
type State struct {
	ID    string `json:"id,omitempty"`
	Owner string `json:"owner,omitempty"`
	Epoch uint64 `json:"epoch,omitempty"`
	// Key is the key's commitment. An epoch does not identify a key: a store that
	// turns a rekey down keeps a signed envelope, and the next has the same epoch.
	Key     []byte `json:"key,omitempty"`
	Version uint64 `json:"version,omitempty"`
	Digest  []byte `json:"digest,omitempty"`
}

// precedes reports whether s can be an earlier version of other.
func (s State) precedes(other State) bool {
	return s.ID == other.ID && s.Version < other.Version &&
		(s.Epoch < other.Epoch || s.Epoch == other.Epoch && bytes.Equal(s.Key, other.Key))
}

// A Memory is what a client knows of one name in one store.
type Memory struct {
	State
	// Gone holds the ids of collections that had this name before.
	Gone []string `json:"gone,omitempty"`
	// Written and Replaced are the times of the last change and the last Replace, which overrules
	// what other copies knew until then.
	Written  int64 `json:"written,omitempty"`
	Replaced int64 `json:"replaced,omitempty"`
}

// next is the time, unless the clock has gone back.
func (m Memory) next() int64 { return max(m.Written+1, m.Replaced, time.Now().UnixMicro()) }

// Check refuses seen unless it continues the remembered state. History holds
// the digests of the versions before seen, newest first.
func (m Memory) Check(seen State, history [][]byte) error {
	refuse := func(format string, args ...any) error {
		return fmt.Errorf("%w: %s; if that is deliberate, as after a restore, accept it with `sotto accept`",
			ErrRollback, fmt.Sprintf(format, args...))
	}
	switch {
	case slices.Contains(m.Gone, seen.ID):
		return refuse("it was dropped or replaced, and has come back")
	case m.ID == "":
		return nil
	case seen.ID == "":
		return refuse("it has disappeared")
	case seen.ID != m.ID || seen.Owner != m.Owner:
		return refuse("another collection has taken its name")
	case seen.Epoch < m.Epoch:
		return refuse("it is back under key %d after key %d, so anyone removed since can read and forge it", seen.Epoch, m.Epoch)
	case seen.Epoch == m.Epoch && !bytes.Equal(seen.Key, m.Key):
		return refuse("its key %d is a different one, which someone who was removed may hold", m.Epoch)
	case seen.Version < m.Version:
		return refuse("it went back from version %d to %d", m.Version, seen.Version)
	}
	digests := append([][]byte{seen.Digest}, history...)
	if since := seen.Version - m.Version; since < uint64(len(digests)) && !bytes.Equal(digests[since], m.Digest) {
		return refuse("its version %d is a different one", m.Version)
	}
	return nil
}

// Files hold one Memory, for any number of processes. There is a copy for each address
// of the store, in one folder, so that a change in their list forgets nothing.
type Files []string

// Read returns the memory, which is empty at first. It brings copies that lag up to date.
func (f Files) Read() (Memory, error) {
	m, alike, err := f.merge()
	if err == nil && !alike {
		err = f.update(func(latest *Memory) (bool, error) {
			m = *latest
			return true, nil
		})
	}
	return m, err
}

// disputed is no collection's id. It stands for copies that name different ones, until one is accepted.
const disputed = "disputed"

// merge returns the most that any copy knows.
func (f Files) merge() (all Memory, alike bool, _ error) {
	copies := make([]Memory, len(f))
	for i, path := range f {
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return all, false, err
		}
		if err := json.Unmarshal(data, &copies[i]); err != nil {
			return all, false, fmt.Errorf("the state file %s is damaged, and deleting it trusts the store anew: %w", path, err)
		}
		all.Written, all.Replaced = max(all.Written, copies[i].Written), max(all.Replaced, copies[i].Replaced)
	}
	alike = true
	for _, m := range copies {
		if alike = alike && m.Written == all.Written; m.Written < all.Replaced {
			continue
		}
		for _, id := range m.Gone {
			if !slices.Contains(all.Gone, id) {
				all.Gone = append(all.Gone, id)
			}
		}
		switch {
		case all.ID != "" && m.ID != "" && m.ID != all.ID:
			all.State = State{ID: disputed}
		case all.ID == "" || m.ID != "" && cmp.Or(cmp.Compare(m.Epoch, all.Epoch), cmp.Compare(m.Version, all.Version)) > 0:
			all.State = m.State
		}
	}
	return all, alike, nil
}

// Advance remembers a state that passed Check, unless a later one is known by now.
// It checks again, since a store can delay one call until another has taught the
// memory something that contradicts it.
func (f Files) Advance(seen State, history [][]byte) error {
	return f.update(func(m *Memory) (bool, error) {
		if slices.Contains(m.Gone, seen.ID) || seen.precedes(m.State) {
			return false, nil
		}
		if err := m.Check(seen, history); err != nil {
			return false, err
		}
		later := seen.Version > m.Version
		m.State = seen
		return later, nil
	})
}

// Replace remembers a state whatever came before, and that any other collection is gone.
func (f Files) Replace(seen State) error {
	return f.update(func(m *Memory) (bool, error) {
		if m.ID != "" {
			m.Gone = append(m.Gone, m.ID)
		}
		m.Replaced = m.next()
		m.State, m.Gone = seen, slices.DeleteFunc(m.Gone, func(id string) bool { return id == seen.ID })
		return true, nil
	})
}

func (f Files) update(change func(*Memory) (changed bool, err error)) error {
	folder := filepath.Dir(f[0])
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return fmt.Errorf("make the state folder: %w", err)
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock the state folder: %w", err)
	}
	defer lock.Close()
	m, _, err := f.merge()
	if err != nil {
		return err
	}
	if changed, err := change(&m); !changed {
		return err
	}
	m.Written = m.next()
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	for _, path := range f {
		err = errors.Join(err, durable.WriteFile(path, data))
	}
	return err
}
