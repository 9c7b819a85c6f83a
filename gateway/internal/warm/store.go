// Package warm keeps what the gateway's calls share: a handle on each
// collection, and the queue in which its searches meet.
package warm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sottodb/sotto"
)

// A Store is the collections of one open store. It is safe for concurrent use.
type Store struct {
	db *sotto.DB

	mu           sync.Mutex
	byName, byID map[string]*Collection
}

// A Collection is pinned to its id, so that no call reaches another that has
// taken its name. Its fields never change.
type Collection struct {
	*sotto.Collection
	Name, ID string
	Metric   sotto.Metric
	// PartlyFilterable is set if some metadata is read only with the documents.
	PartlyFilterable bool

	queue queue
}

// Described is a collection with its description, as one call found it.
type Described struct {
	*Collection
	Description sotto.Description
}

// New returns the store of db.
func New(db *sotto.DB) *Store {
	return &Store{db: db, byName: map[string]*Collection{}, byID: map[string]*Collection{}}
}

// Named asks the store which collection has a name now.
func (s *Store) Named(ctx context.Context, name string) (Described, error) {
	handle := s.db.Collection(name)
	d, err := handle.Describe(ctx)
	if err != nil {
		return Described{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[d.ID] == nil {
		c := &Collection{Collection: handle.Pin(d.ID), Name: name, ID: d.ID, Metric: d.Metric, PartlyFilterable: d.Filterable != nil}
		c.queue.search = c.Collection.SearchBatch
		s.forget(name)
		s.byName[name], s.byID[d.ID] = c, c
	}
	return Described{s.byID[d.ID], d}, nil
}

func (s *Store) forget(name string) {
	if c := s.byName[name]; c != nil {
		delete(s.byID, c.ID)
		delete(s.byName, name)
	}
}

// List returns the collections that the key opens, by name. If some of those
// fail, it returns the others with the first error.
func (s *Store) List(ctx context.Context) (all []Described, failure error) {
	names, err := s.db.Collections(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if d, err := s.Named(ctx, name); err == nil {
			all = append(all, d)
		} else if !Absent(err) && !errors.Is(err, sotto.ErrWrongKey) {
			failure = cmp.Or(failure, err)
		}
	}
	return all, failure
}

// Absent reports whether an error says that a collection is missing, and not
// that the store has lost or hidden it.
func Absent(err error) bool {
	return errors.Is(err, sotto.ErrNotFound) && !errors.Is(err, sotto.ErrRollback)
}

// WithID returns a collection that has, or lately had, an id. It asks the store
// only about an id that it does not know.
func (s *Store) WithID(ctx context.Context, id string) (*Collection, error) {
	s.mu.Lock()
	known := s.byID[id]
	s.mu.Unlock()
	if known != nil {
		return known, nil
	}
	all, err := s.List(ctx)
	for _, d := range all {
		if d.ID == id {
			return d.Collection, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("collection %s %w", id, sotto.ErrNotFound))
}

// Create makes an empty collection.
func (s *Store) Create(ctx context.Context, name string, settings sotto.Settings) error {
	return s.db.Collection(name).Create(ctx, settings)
}

// Drop deletes a collection.
func (s *Store) Drop(ctx context.Context, name string) error {
	s.mu.Lock()
	s.forget(name)
	s.mu.Unlock()
	return s.db.Collection(name).Drop(ctx)
}
