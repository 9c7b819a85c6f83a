package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// ErrExists is Restore's refusal to replace a collection unasked.
var ErrExists = errors.New("already exists")

// A Transfer reports the backup or restoration of one collection.
type Transfer struct {
	Collection string
	// Objects is how many the collection has, and Copied how many of them the
	// destination lacked or held damaged.
	Objects, Copied int
	// Bytes is the size of those copied.
	Bytes int64
}

// Backup copies the named collections, or all if none is named, to the store in
// the folder dest, which it makes if need be. It needs no key, copies no token,
// and may run beside writers: each collection is copied as of one commit, and
// replaces its earlier backup only once it is whole.
//
// A collection that fails does not stop the others. The transfers are those that succeeded.
func (s *Store) Backup(ctx context.Context, dest string, collections ...string) ([]Transfer, error) {
	backup, err := Open(dest)
	if err != nil {
		return nil, err
	}
	defer backup.Close()
	return transfer(ctx, s, backup, collections, mirroring)
}

// Restore is Backup the other way round, from the store in the folder source.
// Unless replace is set, it copies nothing if any of the collections exists.
// Replacing also mends a damaged head and damaged objects.
func (s *Store) Restore(ctx context.Context, source string, replace bool, collections ...string) ([]Transfer, error) {
	backup, err := Open(source)
	if err != nil {
		return nil, err
	}
	defer backup.Close()
	if replace {
		return transfer(ctx, backup, s, collections, replacing)
	}
	return transfer(ctx, backup, s, collections, adding)
}

// A copyMode says what becomes of a collection that the destination has.
type copyMode int

const (
	adding copyMode = iota
	// replacing keeps the parcels that wait there, and mirroring does not: a backup
	// must not hold the templates of people who were taken in and then erased.
	replacing
	mirroring
)

func transfer(ctx context.Context, from, to *Store, collections []string, mode copyMode) ([]Transfer, error) {
	collections, err := planTransfer(from.folder, to.folder, collections, mode != adding)
	if err != nil {
		return nil, err
	}
	if err := to.folder.Init(); err != nil {
		return nil, err
	}
	var done []Transfer
	var failures error
	for _, collection := range collections {
		t, err := copyCollection(ctx, from.folder, to.folder, collection, mode)
		if err == nil {
			done = append(done, t)
		} else {
			failures = errors.Join(failures, fmt.Errorf("copy collection %s: %w", collection, err))
			if ctx.Err() != nil {
				break // Without a sweep, so that another try can resume.
			}
		}
		to.sweeper.schedule(collection)
	}
	return done, failures
}

// planTransfer returns the collections to copy, or refuses before anything is written.
func planTransfer(from, to *storage.Folder, named []string, replace bool) ([]string, error) {
	if !from.Exists() {
		return nil, fmt.Errorf("there is no store in %s", from.Root())
	}
	if sameFolder(from.Root(), to.Root()) {
		return nil, fmt.Errorf("%s is both the source and the destination", to.Root())
	}
	available, err := from.Collections()
	if err != nil {
		return nil, err
	}
	existing, err := to.Collections()
	if err != nil {
		return nil, err
	}
	if len(named) == 0 {
		named = available
	}
	for _, name := range named {
		if err := wire.CheckCollection(name); err != nil {
			return nil, err
		}
		if !slices.Contains(available, name) {
			return nil, fmt.Errorf("%w in %s", missingCollection(name), from.Root())
		}
		if !replace && slices.Contains(existing, name) {
			return nil, fmt.Errorf("collection %s %w in %s", name, ErrExists, to.Root())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(named))), nil
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func copyCollection(ctx context.Context, from, to *storage.Folder, collection string, mode copyMode) (Transfer, error) {
	t := Transfer{Collection: collection}
	_, endReading := keepLease(from, collection)
	defer endReading()
	writing, endWriting := keepLease(to, collection)
	defer endWriting()
	if err := to.Hold(writing); err != nil {
		return t, err
	}

	// A parcel that leaves the inbox after this is in the head that is read next.
	gone, err := from.Inbox(collection).CopyTo(to.Inbox(collection))
	if err != nil {
		return t, err
	}
	head, err := from.Head(collection).Read()
	if err != nil {
		return t, err
	} else if head == nil {
		return t, missingCollection(collection)
	}
	objects, err := referenced(from, collection, head)
	if err != nil {
		return t, err
	}
	t.Objects = len(objects)
	// Our lease covers these. If the destination is damaged, there are none.
	replaced, _ := to.Head(collection).Read()
	covered, _ := referenced(to, collection, replaced)
	for name := range objects {
		key := storage.Key{Collection: collection, Name: name}
		if err := t.copyObject(ctx, from, to, key, covered[name]); err != nil {
			return t, err
		}
	}

	if err := to.Hold(writing); err != nil {
		return t, err
	}
	if mode != adding {
		if err = to.Head(collection).Overwrite(ctx, head); err == nil && mode == mirroring {
			err = to.Inbox(collection).Remove(gone)
		}
		return t, err
	}
	swapped, err := to.Head(collection).Swap(ctx, nil, head)
	if err == nil && !swapped {
		err = fmt.Errorf("it %w in %s", ErrExists, to.Root())
	}
	return t, err
}

// copyObject leaves an intact object in place, and never publishes a damaged one.
func (t *Transfer) copyObject(ctx context.Context, from, to *storage.Folder, key storage.Key, covered bool) error {
	err := ctx.Err()
	if err == nil && !covered {
		// A leftover of an earlier version may be about to be swept.
		err = to.Revive(ctx, key)
	}
	if err == nil {
		_, err = to.CopyTo(io.Discard, key)
	}
	if !isLost(err) {
		return err
	}
	return to.Mend(ctx, key, func(w io.Writer) error {
		n, err := from.CopyTo(w, key)
		t.Copied++
		t.Bytes += n
		return err
	})
}

// keepLease opens a lease and renews it until end is called.
func keepLease(folder *storage.Folder, collection string) (lease storage.Lease, end func()) {
	lease = folder.Acquire(collection)
	stop := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		// A lapse shows later, as a missing object or a refused Hold.
		for folder.Renew(lease) == nil {
			select {
			case <-time.After(wire.LeaseTerm / 6):
			case <-stop:
				return
			}
		}
	})
	return lease, func() {
		close(stop)
		renewing.Wait()
		folder.Release(lease)
	}
}
