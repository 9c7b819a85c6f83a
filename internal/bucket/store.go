// Package bucket keeps a store in S3. What never changes is an object there, and
// the rest is in a [Ledger]: the bucket itself, or etcd.
//
//	format                              the format version, and which etcd has the ledger
//	objects/<name>/<hash>               objects and heads, then 16 random bytes
//	collections/<name>                  empty; says that etcd should have a head
//	inboxes/<name>/<time>-<random>      parcels from enrolment devices
//
// The ledger has these keys:
//
//	heads/<name>                        the hash of the head
//	leases/<name>/<id>                  empty; written at each renewal
//	tokens                              the token table
package bucket

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

const (
	objectsPrefix   = "objects/"
	inboxesPrefix   = "inboxes/"
	witnessesPrefix = "collections/"
	headsPrefix     = "heads/"
	leasesPrefix    = "leases/"

	// openTimeout refuses a wrong address quickly.
	openTimeout = 10 * time.Second
)

// An Outside ledger is not in the bucket, and so could be mistaken for another. A store
// beside an empty ledger would seem to be all litter, and be swept away.
type Outside interface {
	Ledger
	// Identify returns the ledger's random name, or nothing if it has none and create is false.
	// From then on, calls fail if the ledger has lost that name.
	Identify(ctx context.Context, create bool) (string, error)
	Close()
}

// A Store is the [storage.Backend] on a bucket.
type Store struct {
	client  *Client
	ledger  Ledger
	outside Outside // may be nil
	exists  atomic.Bool
	uploads *semaphore.Weighted
	heads   sync.Map // from a collection to its last head
}

// Open opens the store under a client's prefix, and owns outside, which may be nil.
// An empty prefix is an empty store, and stays as it is until the first write.
func Open(ctx context.Context, client *Client, outside Outside) (*Store, error) {
	s := &Store{client: client, ledger: ownLedger{client}, outside: outside, uploads: semaphore.NewWeighted(uploadMemory)}
	if outside != nil {
		s.ledger = outside
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if err := s.check(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// check reads the marker, and makes sure that it belongs with our ledger.
func (s *Store) check(ctx context.Context) error {
	// Whoever makes the store writes the marker first, so it is there if the listing showed anything of theirs.
	names, err := s.client.names(ctx, "")
	if err != nil {
		return err
	}
	marker, _, err := s.client.read(ctx, storage.MarkerName)
	if errors.Is(err, storage.ErrNotFound) {
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, probePrefix) })
		if len(names) > 0 {
			return fmt.Errorf("%s is not a Sotto store and is not empty (it holds %q): name a new prefix", s.Location(), names[0])
		}
		return nil
	} else if err != nil {
		return err
	}
	version, ledger, _ := strings.Cut(string(marker), "\n")
	if err := storage.CheckMarker(s.Location(), version); err != nil {
		return err
	}
	ours, err := s.ledgerLine(ctx, false)
	switch {
	case err != nil:
		return err
	case ledger == ours:
		s.exists.Store(true)
		return nil
	case ours == "":
		return fmt.Errorf("%s %w", s.Location(), ErrNeedsEtcd)
	case ledger == "":
		return fmt.Errorf("%s was made without etcd: open it without, or restore from it into a new prefix", s.Location())
	}
	return fmt.Errorf("%s belongs with another etcd, or this one has lost its data", s.Location())
}

// ErrNeedsEtcd refuses to open a cluster's bucket on its own.
var ErrNeedsEtcd = errors.New("belongs to a cluster, and needs its etcd")

// ledgerLine is the second line of the marker.
func (s *Store) ledgerLine(ctx context.Context, create bool) (string, error) {
	if s.outside == nil {
		return "", nil
	}
	id, err := s.outside.Identify(ctx, create)
	return "etcd " + id + "\n", err
}

// Init implements [storage.Backend].
func (s *Store) Init(ctx context.Context) error {
	if s.Exists() {
		return nil
	}
	if s.outside == nil {
		if err := s.client.checkConditions(ctx); err != nil {
			return err
		}
	}
	ledger, err := s.ledgerLine(ctx, true)
	if err != nil {
		return err
	}
	heads, err := s.ledger.Keys(ctx, headsPrefix)
	if err != nil {
		return err
	}
	if len(heads) == 0 {
		if _, err := s.client.putIf(ctx, storage.MarkerName, "", []byte(storage.Marker()+ledger)); err != nil {
			return err
		}
	}
	if err := s.check(ctx); err != nil || s.Exists() {
		return err
	}
	return fmt.Errorf("etcd has collections for %s, which is empty: check the S3 endpoint, or name a new prefix", s.Location())
}

// Exists implements [storage.Backend], as of Open or Init.
func (s *Store) Exists() bool { return s.exists.Load() }

// Location implements [storage.Backend].
func (s *Store) Location() string { return s.client.url() }

// Close implements [storage.Backend].
func (s *Store) Close() {
	if s.outside != nil {
		s.outside.Close()
	}
}

// Collections implements [storage.Backend].
func (s *Store) Collections(ctx context.Context) ([]string, error) {
	if !s.Exists() {
		return nil, nil
	}
	return collectionsAmong(s.ledger.Keys(ctx, headsPrefix))
}

// Occupied implements [storage.Backend].
func (s *Store) Occupied(ctx context.Context) ([]string, error) {
	return collectionsAmong(s.client.names(ctx, objectsPrefix))
}

func collectionsAmong(names []string, err error) ([]string, error) {
	return slices.DeleteFunc(names, func(name string) bool { return wire.CheckCollection(name) != nil }), err
}

// Prune implements [storage.Backend]. A prefix goes with its last object.
func (s *Store) Prune(collection string) { s.heads.Delete(collection) }

// Inboxes implements [storage.Backend].
func (s *Store) Inboxes(ctx context.Context) ([]string, error) {
	return collectionsAmong(s.client.names(ctx, inboxesPrefix))
}

// Inbox implements [storage.Backend].
func (s *Store) Inbox(collection string) storage.Inbox {
	return storage.NewInbox(collection, tray{s.client, inboxesPrefix + collection + "/"})
}

type tray struct {
	client *Client
	prefix string
}

func (t tray) Names(ctx context.Context) ([]string, error) { return t.client.names(ctx, t.prefix) }

func (t tray) Read(ctx context.Context, name string) ([]byte, error) {
	parcel, _, err := t.client.read(ctx, t.prefix+name)
	return parcel, err
}

func (t tray) Write(ctx context.Context, name string, parcel []byte) error {
	return t.client.put(ctx, t.prefix+name, parcel)
}

func (t tray) Remove(ctx context.Context, name string) error {
	return t.client.remove(ctx, t.prefix+name, nil)
}
