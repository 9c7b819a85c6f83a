package storage

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sottodb/sotto/internal/wire"
)

// AbandonedAfter is when others stop honouring a lease. It is a whole term
// after its holder last could have used it, which absorbs pauses and clock skew.
const AbandonedAfter = 2 * wire.LeaseTerm

// LeaseBytes is the length of a lease's ID.
const LeaseBytes = 16

// A Lease tells sweepers that someone is using a collection. In a folder it is an
// empty file that is never synced, since a power cut also ends what it protected or
// makes its holder's next renewal fail.
type Lease struct {
	Collection string
	ID         [LeaseBytes]byte
}

// NewLease returns a lease that no backend knows yet.
func NewLease(collection string) Lease {
	lease := Lease{Collection: collection}
	rand.Read(lease.ID[:])
	return lease
}

// ParseLease reads an ID in hexadecimal.
func ParseLease(collection, digits string) (Lease, bool) {
	id, err := hex.DecodeString(digits)
	if err != nil || len(id) != LeaseBytes {
		return Lease{}, false
	}
	return Lease{collection, [LeaseBytes]byte(id)}, true
}

// unwrittenLeases holds the leases that have no file, because the store did not
// exist yet or could not be written. Other processes do not see them.
type unwrittenLeases struct {
	sync.Mutex
	renewed map[Lease]time.Time
}

// Acquire implements [Backend].
func (f *Folder) Acquire(_ context.Context, collection string) (Lease, error) {
	lease := NewLease(collection)
	if f.writeLease(lease) != nil {
		f.unwritten.Lock()
		defer f.unwritten.Unlock()
		if f.unwritten.renewed == nil {
			f.unwritten.renewed = map[Lease]time.Time{}
		}
		f.unwritten.renewed[lease] = time.Now()
	}
	return lease, nil
}

// Renew implements [Backend].
func (f *Folder) Renew(_ context.Context, lease Lease) error {
	if err := f.renew(lease, false); errors.Is(err, ErrLapsed) {
		return err
	}
	return nil
}

// Hold implements [Backend].
func (f *Folder) Hold(_ context.Context, lease Lease) error { return f.renew(lease, true) }

func (f *Folder) renew(lease Lease, createStore bool) error {
	if unwritten, err := f.renewUnwritten(lease, createStore); unwritten {
		return err
	}
	path := f.leasePath(lease)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && time.Since(info.ModTime()) > wire.LeaseTerm {
		return lease.Lapsed()
	} else if err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, time.Now())
}

// renewUnwritten moves the lease from memory to a file if it now can.
func (f *Folder) renewUnwritten(lease Lease, createStore bool) (unwritten bool, err error) {
	f.unwritten.Lock()
	defer f.unwritten.Unlock()
	renewed, ok := f.unwritten.renewed[lease]
	if !ok {
		return false, nil
	}
	if time.Since(renewed) > wire.LeaseTerm {
		return true, lease.Lapsed()
	}
	f.unwritten.renewed[lease] = time.Now()
	if createStore {
		if err := f.init(); err != nil {
			return true, err
		}
	}
	if err := f.writeLease(lease); err != nil {
		return true, err
	}
	delete(f.unwritten.renewed, lease)
	return true, nil
}

// Release implements [Backend].
func (f *Folder) Release(_ context.Context, lease Lease) { f.release(lease) }

func (f *Folder) release(lease Lease) {
	f.unwritten.Lock()
	delete(f.unwritten.renewed, lease)
	f.unwritten.Unlock()
	os.Remove(f.leasePath(lease))
}

// Leases implements [Backend].
func (f *Folder) Leases(_ context.Context, collection string) ([]Lease, error) {
	leases, err := f.liveLeases()
	return slices.DeleteFunc(leases, func(l Lease) bool { return l.Collection != collection }), err
}

// liveLeases removes the abandoned leases and returns the others.
func (f *Folder) liveLeases() ([]Lease, error) {
	// Memory comes first, because leases move from there to files.
	f.unwritten.Lock()
	maps.DeleteFunc(f.unwritten.renewed, func(_ Lease, t time.Time) bool { return time.Since(t) > AbandonedAfter })
	leases := slices.Collect(maps.Keys(f.unwritten.renewed))
	f.unwritten.Unlock()

	files, err := readDir(f.path(leasesDir))
	for _, file := range files {
		lease, ok := parseLeaseFile(file.Name())
		if !ok {
			continue
		}
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > AbandonedAfter {
			f.release(lease)
		} else {
			leases = append(leases, lease)
		}
	}
	return leases, err
}

func (f *Folder) writeLease(lease Lease) error {
	path := f.leasePath(lease)
	err := os.WriteFile(path, nil, 0o600)
	if errors.Is(err, fs.ErrNotExist) && f.Exists() {
		if err = os.MkdirAll(f.path(leasesDir), 0o700); err == nil {
			err = os.WriteFile(path, nil, 0o600)
		}
	}
	return err
}

func (f *Folder) leasePath(lease Lease) string {
	return f.path(leasesDir, hex.EncodeToString(lease.ID[:])+"-"+escape(lease.Collection))
}

func parseLeaseFile(file string) (Lease, bool) {
	digits, escaped, _ := strings.Cut(file, "-")
	collection, named := unescape(escaped)
	lease, ok := ParseLease(collection, digits)
	return lease, named && ok
}

// Lapsed is the error for a lease that no longer holds.
func (l Lease) Lapsed() error {
	return fmt.Errorf("the lease on collection %s %w: it was ended, or not renewed for %v",
		l.Collection, ErrLapsed, wire.LeaseTerm)
}
