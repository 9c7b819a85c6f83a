// Package storage says what keeps a store's collections, and keeps them in a
// folder. A backend offers put-once, ranged get, list, delete and
// compare-and-swap, and holds no lock between calls.
//
// Callers validate collection names with wire.CheckCollection.
package storage

import (
	"context"
	"errors"
	"io"
)

// Errors that callers tell apart. They come wrapped with their subject.
var (
	ErrNotFound = errors.New("does not exist")
	ErrDamaged  = errors.New("is damaged")
	ErrLapsed   = errors.New("has lapsed")
	// ErrUnavailable says nothing about the data, nor whether a write was applied.
	ErrUnavailable = errors.New("is unavailable")
)

// A Backend keeps one store, which any number of processes may share. It is safe
// for concurrent use.
type Backend interface {
	Objects
	Leases

	// Location is the store's absolute path or URL.
	Location() string
	// Exists reports whether anything was ever written to the store.
	Exists() bool
	// Init makes the store if it does not exist. Every write does so.
	Init(ctx context.Context) error
	Close()

	// Collections names, in byte order, the collections that have a head.
	Collections(ctx context.Context) ([]string, error)
	// Occupied names those that may have objects, even if dropped or never committed.
	Occupied(ctx context.Context) ([]string, error)
	// Tidy removes the leases and unfinished files that dead processes left.
	Tidy(ctx context.Context) error
	// Prune removes what is left of a collection that has neither head nor objects.
	Prune(collection string)

	// Head is the cell that holds a collection's head. A backend may keep
	// each value as an object of the collection, which sweepers must spare.
	Head(collection string) Cell
	// HeadUnder is Head for the holder of a lease. Where the backend can tell, a
	// change that lands after the lease has ended fails with ErrLapsed.
	HeadUnder(lease Lease) Cell
	// Tokens is the cell that holds the store's access tokens.
	Tokens() Cell

	Inbox(collection string) Inbox
	// Inboxes names, in byte order, the collections that may have parcels.
	Inboxes(ctx context.Context) ([]string, error)
}

// Objects are written once and named by their hash.
type Objects interface {
	// Put stores the size bytes that fill writes, unless fill fails. It does not
	// check the name. It succeeds if the object exists, and revives it.
	Put(ctx context.Context, key Key, size int64, fill func(io.Writer) error) error
	// Mend is like Put, but is sure to replace an object that exists.
	Mend(ctx context.Context, key Key, size int64, fill func(io.Writer) error) error
	// Revive shields an object from a Delete based on an earlier List. After
	// ErrNotFound, the object has to be put again.
	Revive(ctx context.Context, key Key) error
	// Get opens part of an object. The caller closes it.
	Get(ctx context.Context, key Key, part Range) (Object, error)
	Size(ctx context.Context, key Key) (int64, error)
	// List returns the objects of a collection, apart from those in except.
	List(ctx context.Context, collection string, except map[Name]bool) ([]Entry, error)
	// Delete removes an object and reports true, unless it was put again, mended or
	// revived since it was listed: someone then has a new use for it.
	Delete(ctx context.Context, entry Entry) (deleted bool, err error)
}

// Leases tell sweepers who is using a collection.
type Leases interface {
	// Acquire opens a lease. It never creates a folder.
	Acquire(ctx context.Context, collection string) (Lease, error)
	// Renew extends a reader's lease, as well as the backend allows.
	Renew(ctx context.Context, lease Lease) error
	// Hold extends a writer's lease, and fails unless other processes can see it.
	Hold(ctx context.Context, lease Lease) error
	// Release ends a lease. If that fails, the lease runs out in time.
	Release(ctx context.Context, lease Lease)
	// Leases returns the leases on a collection that a sweeper must honour.
	Leases(ctx context.Context, collection string) ([]Lease, error)
}

// A Cell is a mutable value, changed by compare-and-swap.
type Cell interface {
	// Read returns the value, which must not be changed, or nil if there is none.
	Read(ctx context.Context) ([]byte, error)
	// Swap stores value, which is not empty, if the cell still holds old.
	Swap(ctx context.Context, old, value []byte) (swapped bool, err error)
	// Overwrite stores value whatever the cell holds, even damage.
	Overwrite(ctx context.Context, value []byte) error
	// Delete empties the cell, even a damaged one, and reports whether it held anything.
	Delete(ctx context.Context) (existed bool, err error)
	// Sync makes durable whatever Read has shown, which a writer that died or
	// failed halfway may not have done.
	Sync() error
}
