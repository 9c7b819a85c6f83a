package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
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

// Backup copies the named collections, or all if none is named, to another store.
// It needs no key, copies no token, and may run beside writers: each collection is
// copied as of one commit, and replaces its earlier backup only once it is whole.
//
// A collection that fails does not stop the others. The transfers are those that succeeded.
func (s *Store) Backup(ctx context.Context, backup *Store, collections ...string) ([]Transfer, error) {
	return transfer(ctx, s, backup, collections, mirroring)
}

// Restore is Backup the other way round. Unless replace is set, it copies nothing if
// any of the collections exists. Replacing also mends a damaged head and damaged objects.
func (s *Store) Restore(ctx context.Context, backup *Store, replace bool, collections ...string) ([]Transfer, error) {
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
	collections, err := planTransfer(ctx, from.backend, to.backend, collections, mode != adding)
	if err != nil {
		return nil, err
	}
	if err := to.backend.Init(ctx); err != nil {
		return nil, err
	}
	var done []Transfer
	var failures error
	for _, collection := range collections {
		t, err := copyCollection(ctx, from.backend, to.backend, collection, mode)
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
func planTransfer(ctx context.Context, from, to storage.Backend, named []string, replace bool) ([]string, error) {
	if !from.Exists() {
		return nil, fmt.Errorf("there is no store in %s", from.Location())
	}
	if from.Location() == to.Location() || sameFolder(from.Location(), to.Location()) {
		return nil, fmt.Errorf("%s is both the source and the destination", to.Location())
	}
	available, err := from.Collections(ctx)
	if err != nil {
		return nil, err
	}
	existing, err := to.Collections(ctx)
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
			return nil, fmt.Errorf("%w in %s", missingCollection(name), from.Location())
		}
		if !replace && slices.Contains(existing, name) {
			return nil, fmt.Errorf("collection %s %w in %s", name, ErrExists, to.Location())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(named))), nil
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func copyCollection(ctx context.Context, from, to storage.Backend, collection string, mode copyMode) (Transfer, error) {
	t := Transfer{Collection: collection}
	// A source that cannot be written can still be read. If it is swept meanwhile, the copy fails.
	_, endReading, _ := keepLease(ctx, from, collection)
	defer endReading()
	writing, endWriting, err := keepLease(ctx, to, collection)
	defer endWriting()
	if err != nil {
		return t, err
	}
	if err := to.Hold(ctx, writing); err != nil {
		return t, err
	}

	// A parcel that leaves the inbox after this is in the head that is read next.
	gone, err := from.Inbox(collection).CopyTo(ctx, to.Inbox(collection))
	if err != nil {
		return t, err
	}
	head, err := from.Head(collection).Read(ctx)
	if err != nil {
		return t, err
	} else if head == nil {
		return t, missingCollection(collection)
	}
	objects, err := referenced(ctx, from, collection, head)
	if err != nil {
		return t, err
	}
	t.Objects = len(objects)
	// Our lease covers these. If the destination is damaged, there are none.
	replaced, _ := to.Head(collection).Read(ctx)
	covered, _ := referenced(ctx, to, collection, replaced)
	var counting sync.Mutex
	err = inParallel(ctx, maps.Keys(objects), func(ctx context.Context, name storage.Name) error {
		size, copied, err := copyObject(ctx, from, to, storage.Key{Collection: collection, Name: name}, covered[name])
		if copied {
			counting.Lock()
			defer counting.Unlock()
			t.Copied, t.Bytes = t.Copied+1, t.Bytes+size
		}
		return err
	})
	if err != nil {
		return t, err
	}

	if err := to.Hold(ctx, writing); err != nil {
		return t, err
	}
	if mode != adding {
		if err = to.HeadUnder(writing).Overwrite(ctx, head); err == nil && mode == mirroring {
			err = to.Inbox(collection).Remove(ctx, gone)
		}
		return t, err
	}
	swapped, err := to.HeadUnder(writing).Swap(ctx, nil, head)
	if err == nil && !swapped {
		err = fmt.Errorf("it %w in %s", ErrExists, to.Location())
	}
	return t, err
}

// copyObject leaves an intact object in place, and never publishes a damaged one.
func copyObject(ctx context.Context, from, to storage.Objects, key storage.Key, covered bool) (size int64, copied bool, err error) {
	if !covered {
		// A leftover of an earlier version may be about to be swept.
		err = to.Revive(ctx, key)
	}
	if err == nil {
		err = storage.Copy(ctx, io.Discard, to, key)
	}
	if !isLost(err) {
		return 0, false, err
	}
	if size, err = from.Size(ctx, key); err != nil {
		return 0, false, err
	}
	err = to.Mend(ctx, key, size, func(w io.Writer) error { return storage.Copy(ctx, w, from, key) })
	return size, err == nil, err
}

// keepLease opens a lease and renews it until end is called, which is due even after an error.
func keepLease(ctx context.Context, leases storage.Leases, collection string) (_ storage.Lease, end func(), _ error) {
	lease, err := leases.Acquire(ctx, collection)
	if err != nil {
		return lease, func() {}, err
	}
	renewals, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for ticks := time.Tick(wire.LeaseTerm / 6); ; {
			select {
			case <-ticks:
				_ = leases.Renew(ctx, lease) // a lapse shows later, as a missing object or a refused Hold
			case <-renewals.Done():
				return
			}
		}
	})
	return lease, func() {
		stop()
		renewing.Wait()
		leases.Release(context.WithoutCancel(ctx), lease)
	}, nil
}
