package server

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

func (s *service) Commit(ctx context.Context, req *wire.CommitRequest) (*wire.CommitResponse, error) {
	lease, err := authorizeLease(ctx, RoleWrite, req.Collection, req.Lease)
	if err != nil {
		return nil, err
	}
	if n := len(req.Previous); n != 0 && n != sha256.Size {
		return nil, invalid("the hash of the previous head has %d bytes, not %d", sha256.Size, n)
	}
	next, err := parseHead(req.Collection, req.Head)
	if err != nil {
		return nil, invalid("the new head of collection %s is invalid: %v", req.Collection, err)
	}
	if err := s.backend.Hold(ctx, lease); err != nil {
		return nil, err
	}

	cell := s.backend.HeadUnder(lease)
	stored, err := cell.Read(ctx)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(req.Previous, headHash(stored)) {
		return &wire.CommitResponse{}, nil
	}
	current, err := parseStoredHead(req.Collection, stored)
	if err != nil {
		return nil, err
	}
	if stored != nil && !bytes.Equal(current.Envelope, next.Envelope) && authorize(ctx, RoleAdmin, req.Collection) != nil {
		return nil, connect.Errorf(connect.CodePermissionDenied,
			"changing the keys or recipients of collection %s needs the admin role", req.Collection)
	}
	if err := s.checkAdditions(ctx, current, next); isLost(err) {
		return nil, invalid("the new head cannot be committed: %v", err)
	} else if err != nil {
		return nil, err
	}

	// The checks take time, and the swap must start well inside the lease.
	ctx, cancel := context.WithTimeout(ctx, wire.LeaseTerm)
	defer cancel()
	if err := s.backend.Hold(ctx, lease); err != nil {
		return nil, err
	}
	swapped, err := cell.Swap(ctx, stored, req.Head)
	if err != nil {
		return nil, fmt.Errorf("commit to collection %s: %w", req.Collection, err)
	}
	return &wire.CommitResponse{Swapped: swapped}, nil
}

// headHash is empty for no head.
func headHash(encoded []byte) []byte {
	if encoded == nil {
		return nil
	}
	sum := sha256.Sum256(encoded)
	return sum[:]
}

// checkAdditions makes sure that the objects that next adds to current exist.
// It does not open the lists that both have, so its cost follows the change.
func (s *Store) checkAdditions(ctx context.Context, current, next *wire.Head) error {
	added, opened := nameSet{}.add(next.Objects), nameSet{}.add(current.Lists)
	for _, list := range next.Lists {
		if opened[storage.Name(list)] {
			continue
		}
		opened[storage.Name(list)] = true
		names, err := readList(ctx, s.backend, keyOf(next.Name, list))
		if err != nil {
			return err
		}
		added.add(names)
	}
	for _, name := range current.Objects {
		delete(added, storage.Name(name))
	}
	return inParallel(ctx, maps.Keys(added), func(ctx context.Context, name storage.Name) error {
		_, err := s.backend.Size(ctx, storage.Key{Collection: next.Name, Name: name})
		return err
	})
}
