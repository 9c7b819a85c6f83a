package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/sottodb/sotto/internal/peers"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// A pass is a scan or a fetch: the queries' answers for each position of the request.
type pass struct {
	peers.Pass
	queries scan.Queries
	pieces  func(position int) []storage.Piece
	answer  func(q scan.Queries, dst []byte, pieces [][]byte)
}

// run sends every answer of a pass, with the help of the cluster if there is one.
func (s *service) run(ctx context.Context, send peers.Send, p pass) error {
	if s.viewer == nil {
		return errNoCache
	}
	return s.node.Spread(ctx, p.Pass, send, func(ctx context.Context, share []int, send peers.Send) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stops := make([][]storage.Piece, len(share))
		for i, position := range share {
			stops[i] = p.pieces(position)
		}
		if s.cache != nil {
			go s.cache.Warm(ctx, slices.Concat(stops...))
		}
		route := route{id: routeID(stops), stops: len(stops), answer: func(ctx context.Context, stop int, q scan.Queries, dst []byte) error {
			return s.viewAll(ctx, stops[stop], nil, func(pieces [][]byte) { p.answer(q, dst, pieces) })
		}}
		return explain(s.circuits.ride(ctx, route, p.queries, p.AnswerBytes, s.sendCopies, func(first int, answers []byte) error {
			return send(&wire.ScanResponse{First: uint32(first), Answers: answers})
		}))
	})
}

// viewAll calls read with the bytes of some pieces, after those already in view.
func (s *Store) viewAll(ctx context.Context, pieces []storage.Piece, inView [][]byte, read func([][]byte)) error {
	if len(pieces) == 0 {
		read(inView)
		return nil
	}
	var inner error
	s.scanned.Add(uint64(pieces[0].Size))
	outer := s.viewer.View(ctx, pieces[0], func(data []byte) { inner = s.viewAll(ctx, pieces[1:], append(inView, data), read) })
	return cmp.Or(outer, inner)
}

// routeID is equal for passes that read the same pieces in the same way. Their number at
// each stop tells a scan from a fetch, and a block's size gives its dimension.
func routeID(stops [][]storage.Piece) [sha256.Size]byte {
	hash := sha256.New()
	var entry []byte
	for _, pieces := range stops {
		entry = append(entry[:0], byte(len(pieces)))
		for _, p := range pieces {
			entry = append(append(append(entry, p.Name[:]...), p.Collection...), 0)
			entry = binary.BigEndian.AppendUint64(entry, uint64(p.Size))
		}
		hash.Write(entry)
	}
	return [sha256.Size]byte(hash.Sum(nil))
}
