package bucket

import (
	"context"
	"encoding/hex"
	"errors"

	"github.com/sottodb/sotto/internal/storage"
)

func leaseKey(lease storage.Lease) string {
	return leasesPrefix + lease.Collection + "/" + hex.EncodeToString(lease.ID[:])
}

// explainLapse names the lease in the ledger's refusal.
func explainLapse(lease storage.Lease, err error) error {
	if errors.Is(err, storage.ErrLapsed) {
		return lease.Lapsed()
	}
	return err
}

// Acquire implements [storage.Leases].
func (s *Store) Acquire(ctx context.Context, collection string) (storage.Lease, error) {
	lease := storage.NewLease(collection)
	if err := s.Init(ctx); err != nil {
		return lease, err
	}
	return lease, s.ledger.Lease(ctx, leaseKey(lease))
}

// Renew implements [storage.Leases].
func (s *Store) Renew(ctx context.Context, lease storage.Lease) error {
	return explainLapse(lease, s.ledger.Extend(ctx, leaseKey(lease)))
}

// Hold implements [storage.Leases].
func (s *Store) Hold(ctx context.Context, lease storage.Lease) error { return s.Renew(ctx, lease) }

// Release implements [storage.Leases].
func (s *Store) Release(ctx context.Context, lease storage.Lease) {
	_ = s.ledger.Release(ctx, leaseKey(lease))
}

// Leases implements [storage.Leases].
func (s *Store) Leases(ctx context.Context, collection string) (leases []storage.Lease, _ error) {
	ids, err := s.ledger.Leases(ctx, leasesPrefix+collection+"/")
	for _, id := range ids {
		if lease, ok := storage.ParseLease(collection, id); ok {
			leases = append(leases, lease)
		}
	}
	return leases, err
}

// Tidy implements [storage.Backend].
func (s *Store) Tidy(ctx context.Context) (err error) {
	if s.Exists() {
		_, err = s.ledger.Leases(ctx, leasesPrefix)
	}
	return err
}
