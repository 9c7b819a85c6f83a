package server

import (
	"context"
	"errors"
	"slices"

	"github.com/sottodb/sotto/internal/peers"
	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// service implements wire.StoreHandler, whose methods wire.proto describes.
type service struct {
	*Store
	// sendCopies says that a message's bytes may be reused once Send returns.
	sendCopies bool
	// node, if set, shares scans with the rest of a cluster.
	node *peers.Node
}

func (s *service) List(ctx context.Context, _ *wire.ListRequest) (*wire.ListResponse, error) {
	names, err := s.backend.Collections(ctx)
	if err != nil {
		return nil, err
	}
	hidden := func(name string) bool { return authorize(ctx, RoleRead, name) != nil }
	return &wire.ListResponse{Collections: slices.DeleteFunc(names, hidden)}, nil
}

func (s *service) Begin(ctx context.Context, req *wire.BeginRequest) (*wire.BeginResponse, error) {
	if err := authorize(ctx, RoleRead, req.Collection); err != nil {
		return nil, err
	}
	var lease storage.Lease
	head, err := s.leasedHead(ctx, req.Collection, func() (err error) {
		lease, err = s.backend.Acquire(ctx, req.Collection)
		return err
	})
	if err != nil {
		if !errors.Is(err, storage.ErrUnavailable) { // or the caller would wait twice
			s.backend.Release(context.WithoutCancel(ctx), lease)
		}
		return nil, err
	}
	return &wire.BeginResponse{Lease: lease.ID[:], Head: head}, nil
}

func (s *service) Renew(ctx context.Context, req *wire.RenewRequest) (*wire.RenewResponse, error) {
	lease, err := authorizeLease(ctx, RoleRead, req.Collection, req.Lease)
	if err != nil {
		return nil, err
	}
	head, err := s.leasedHead(ctx, req.Collection, func() error { return s.backend.Renew(ctx, lease) })
	if err != nil {
		return nil, err
	}
	return &wire.RenewResponse{Head: head}, nil
}

// leasedHead writes a lease and only then reads the head, so that a sweeper
// that misses the lease has read this head or an earlier one.
func (s *Store) leasedHead(ctx context.Context, collection string, writeLease func() error) ([]byte, error) {
	// A store that appears in between has no file for our lease: show it as empty.
	existed := s.backend.Exists()
	if err := writeLease(); err != nil || !existed {
		return nil, err
	}
	return s.backend.Head(collection).Read(ctx)
}

func (s *service) End(ctx context.Context, req *wire.EndRequest) (*wire.EndResponse, error) {
	lease, err := authorizeLease(ctx, RoleRead, req.Collection, req.Lease)
	if err != nil {
		return nil, err
	}
	s.backend.Release(ctx, lease)
	if req.Sweep {
		s.sweeper.schedule(req.Collection)
	}
	return &wire.EndResponse{}, nil
}

func (s *service) Drop(ctx context.Context, req *wire.DropRequest) (*wire.DropResponse, error) {
	if err := authorize(ctx, RoleAdmin, req.Collection); err != nil {
		return nil, err
	}
	head, lasts := s.backend.Head(req.Collection), func() error { return nil }
	if len(req.Lease) > 0 {
		lease, err := authorizeLease(ctx, RoleAdmin, req.Collection, req.Lease)
		if err != nil {
			return nil, err
		}
		head, lasts = s.backend.HeadUnder(lease), func() error { return s.backend.Renew(ctx, lease) }
	}
	if err := lasts(); err != nil {
		return nil, err
	}
	existed, err := head.Delete(ctx)
	s.sweeper.schedule(req.Collection)
	if err == nil {
		err = emptyInbox(ctx, s.backend.Inbox(req.Collection), lasts)
	}
	if err != nil {
		return nil, err
	}
	if !existed {
		return nil, missingCollection(req.Collection)
	}
	return &wire.DropResponse{}, nil
}

// emptyInbox asks whether the drop still lasts, as the parcels that it finds later may be a successor's.
func emptyInbox(ctx context.Context, inbox storage.Inbox, lasts func() error) error {
	parcels, err := inbox.Names(ctx)
	if err != nil || len(parcels) == 0 {
		return err
	}
	if err := lasts(); err != nil {
		return err
	}
	return inbox.Remove(ctx, parcels)
}

func authorizeLease(ctx context.Context, role Role, collection string, id []byte) (storage.Lease, error) {
	if err := authorize(ctx, role, collection); err != nil {
		return storage.Lease{}, err
	}
	if len(id) != storage.LeaseBytes {
		return storage.Lease{}, invalid("a lease has %d bytes, not %d", storage.LeaseBytes, len(id))
	}
	return storage.Lease{Collection: collection, ID: [storage.LeaseBytes]byte(id)}, nil
}

func checkNames(names ...[]byte) error {
	for _, name := range names {
		if len(name) != wire.NameBytes {
			return invalid("an object's name has %d bytes, not %d", wire.NameBytes, len(name))
		}
	}
	return nil
}

// keyOf needs a name that passed checkNames.
func keyOf(collection string, name []byte) storage.Key {
	return storage.Key{Collection: collection, Name: storage.Name(name)}
}
