package server

import (
	"context"
	"errors"
	"slices"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// pageBytes ends a page of parcels, well below what a client reads as one message.
const pageBytes = 3 << 20

func (s *service) Envelope(ctx context.Context, req *wire.EnvelopeRequest) (*wire.EnvelopeResponse, error) {
	head, err := s.headForDevice(ctx, req.Collection)
	return &wire.EnvelopeResponse{Envelope: head.GetEnvelope()}, err
}

func (s *service) headForDevice(ctx context.Context, collection string) (*wire.Head, error) {
	if err := authorize(ctx, RoleEnrol, collection); err != nil {
		return nil, err
	}
	encoded, err := s.backend.Head(collection).Read(ctx)
	if err != nil {
		return nil, err
	}
	return parseStoredHead(collection, encoded)
}

func (s *service) Deliver(ctx context.Context, req *wire.DeliverRequest) (*wire.DeliverResponse, error) {
	switch head, err := s.headForDevice(ctx, req.Collection); {
	case err != nil:
		return nil, err
	case head.Name == "":
		return nil, connect.NewError(connect.CodeFailedPrecondition, missingCollection(req.Collection).Error())
	case len(req.Parcel) == 0 || len(req.Parcel) > wire.MaxParcelBytes:
		return nil, invalid("a parcel has 1 to %d bytes, not %d", wire.MaxParcelBytes, len(req.Parcel))
	}
	err := s.backend.Inbox(req.Collection).Add(ctx, req.Parcel)
	if errors.Is(err, storage.ErrFull) {
		return nil, connect.NewError(connect.CodeResourceExhausted, err.Error())
	}
	return &wire.DeliverResponse{}, err
}

func (s *service) Waiting(ctx context.Context, _ *wire.ListRequest) (*wire.ListResponse, error) {
	names, err := s.backend.Inboxes(ctx)
	names = slices.DeleteFunc(names, func(name string) bool {
		if authorize(ctx, RoleWrite, name) != nil {
			return true
		}
		parcels, failure := s.backend.Inbox(name).Names(ctx)
		return len(parcels) == 0 && failure == nil // Collect will tell of a failure
	})
	return &wire.ListResponse{Collections: names}, err
}

func (s *service) Collect(ctx context.Context, req *wire.CollectRequest) (*wire.CollectResponse, error) {
	if err := authorize(ctx, RoleWrite, req.Collection); err != nil {
		return nil, err
	}
	page, size := new(wire.CollectResponse), 0
	err := s.backend.Inbox(req.Collection).Each(ctx, req.After, func(name string, parcel []byte) bool {
		page.Parcels, size = append(page.Parcels, &wire.Parcel{Name: name, Data: parcel}), size+len(parcel)
		return len(page.Parcels) < wire.MaxPageParcels && size < pageBytes
	})
	return page, err
}

func (s *service) Discard(ctx context.Context, req *wire.DiscardRequest) (*wire.DiscardResponse, error) {
	if err := authorize(ctx, RoleWrite, req.Collection); err != nil {
		return nil, err
	} else if len(req.Names) > wire.MaxPageParcels {
		return nil, invalid("at most %d parcels are discarded at once, not %d", wire.MaxPageParcels, len(req.Names))
	}
	return &wire.DiscardResponse{}, s.backend.Inbox(req.Collection).Remove(ctx, req.Names)
}
