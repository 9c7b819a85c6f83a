package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// A Ledger holds small values that change. A read sees every write that returned before it.
//
// Some calls take the key of a lease, or else an empty one. If the ledger can tell that
// the lease has ended, they change nothing and fail with [storage.ErrLapsed].
type Ledger interface {
	// Get returns a value and its version, or neither.
	Get(ctx context.Context, key string) (value []byte, version string, err error)
	// Swap sets a key if it still has the version.
	Swap(ctx context.Context, key, version string, value []byte, lease string) (bool, error)
	Delete(ctx context.Context, key, lease string) (existed bool, err error)
	// Keys lists those under a prefix, without it and in byte order.
	Keys(ctx context.Context, prefix string) ([]string, error)

	// Lease makes a key that lasts for [storage.AbandonedAfter].
	Lease(ctx context.Context, key string) error
	// Extend starts that time again, or fails with storage.ErrLapsed.
	Extend(ctx context.Context, key string) error
	Release(ctx context.Context, key string) error
	// Leases is Keys for the leases that last.
	Leases(ctx context.Context, prefix string) ([]string, error)
}

// ownLedger is the bucket itself, by conditional writes. It cannot make one key depend on
// another, so its leases lapse for their holders long before sweepers stop honouring them.
type ownLedger struct{ client *Client }

func (l ownLedger) Get(ctx context.Context, key string) ([]byte, string, error) {
	value, etag, err := l.client.read(ctx, key)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, "", nil
	}
	return value, etag, err
}

func (l ownLedger) Swap(ctx context.Context, key, version string, value []byte, _ string) (bool, error) {
	return l.client.putIf(ctx, key, version, value)
}

func (l ownLedger) Delete(ctx context.Context, key, _ string) (bool, error) {
	if _, err := l.client.stat(ctx, key); err != nil {
		return applied(err)
	}
	return true, l.client.remove(ctx, key, nil)
}

func (l ownLedger) Keys(ctx context.Context, prefix string) ([]string, error) {
	return l.client.names(ctx, prefix)
}

func (l ownLedger) Lease(ctx context.Context, key string) error { return l.client.put(ctx, key, nil) }

func (l ownLedger) Extend(ctx context.Context, key string) error {
	lease, err := l.client.stat(ctx, key)
	switch {
	case errors.Is(err, storage.ErrNotFound) || lease.age > wire.LeaseTerm:
		return storage.ErrLapsed
	case err != nil || lease.age < wire.LeaseTerm/12: // a writer holds its lease for every object
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, wire.LeaseTerm/2)
	defer cancel()
	return l.Lease(ctx, key)
}

func (l ownLedger) Release(ctx context.Context, key string) error {
	return l.client.remove(ctx, key, nil)
}

func (l ownLedger) Leases(ctx context.Context, prefix string) (keys []string, _ error) {
	leases, err := l.client.list(ctx, prefix, false)
	for _, lease := range leases {
		if lease.age <= storage.AbandonedAfter {
			keys = append(keys, lease.name)
		} else if err == nil {
			err = l.Release(ctx, prefix+lease.name)
		}
	}
	return keys, err
}

// checkConditions refuses a store that ignores them, as writers there would overwrite each other.
func (c *Client) checkConditions(ctx context.Context) error {
	key := probePrefix + rand.Text()
	defer c.remove(ctx, key, nil) //nolint:errcheck // a stray probe harms nothing
	for _, try := range []struct {
		etag string
		wins bool
	}{{"", true}, {"", false}, {`"0"`, false}} {
		if won, err := c.putIf(ctx, key, try.etag, []byte{0}); err != nil {
			return err
		} else if won != try.wins {
			return fmt.Errorf("%s ignores conditional writes, so a store there needs etcd", c.url())
		}
	}
	return nil
}

const probePrefix = ".sotto-probe-"
