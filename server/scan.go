package server

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sottodb/sotto/internal/peers"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

var errNoCache = errors.New("a store in a bucket needs a cache to scan")

func (s *service) Scan(ctx context.Context, req *wire.ScanRequest, stream wire.StoreScanServerStream) error {
	if err := authorize(ctx, RoleRead, req.Collection); err != nil {
		return err
	}
	if req.Dimension < 1 || req.Dimension > scan.MaxDimension {
		return invalid("an index has 1 to %d dimensions, not %d", scan.MaxDimension, req.Dimension)
	}
	if err := checkScan(req.Blocks, len(req.Queries), scan.QueryBytes(int(req.Dimension))); err != nil {
		return err
	}
	batch, err := scan.NewBatch(int(req.Dimension), req.Queries)
	if err != nil {
		return invalid("%v", err)
	}
	block := func(i int) storage.Piece {
		key := keyOf(req.Collection, req.Blocks[i])
		return storage.Piece{Key: key, Size: scan.BlockBytes(int(req.Dimension)), Place: key.Name}
	}
	return s.run(ctx, stream.Send, pass{
		Places: req.Blocks, AnswerBytes: len(req.Queries) * scan.AnswerBytes,
		Forward: func(ctx context.Context, peer wire.StoreClient, share []int) (peers.Answers, error) {
			return peer.Scan(ctx, &wire.ScanRequest{
				Collection: req.Collection, Dimension: req.Dimension, Queries: req.Queries, Blocks: pick(req.Blocks, share),
			})
		},
		pieces:  func(i int) []storage.Piece { return []storage.Piece{block(i)} },
		queries: batch,
		answer:  func(q scan.Queries, dst []byte, pieces [][]byte) { q.Answer(dst, pieces[0]) },
	})
}

func (s *service) Fetch(ctx context.Context, req *wire.FetchRequest, stream wire.StoreFetchServerStream) error {
	if err := authorize(ctx, RoleRead, req.Collection); err != nil {
		return err
	}
	if len(req.Hints) != len(req.Shelves) || len(req.Widths) != len(req.Shelves) {
		return invalid("%d shelves came with %d hints and %d widths", len(req.Shelves), len(req.Hints), len(req.Widths))
	}
	for _, width := range req.Widths {
		if width == 0 || width > scan.MaxColumns || width%scan.RunColumns != 0 {
			return invalid("a shelf has a multiple of %d columns up to %d, not %d", scan.RunColumns, scan.MaxColumns, width)
		}
	}
	if err := cmp.Or(checkScan(req.Shelves, len(req.Queries), scan.ReadBytes), checkNames(req.Hints...)); err != nil {
		return err
	}
	reads, err := scan.NewReads(req.Queries)
	if err != nil {
		return invalid("%v", err)
	}
	hintAndShelf := func(i int) []storage.Piece {
		shelf := keyOf(req.Collection, req.Shelves[i])
		return []storage.Piece{
			{Key: keyOf(req.Collection, req.Hints[i]), Size: scan.HintBytes, Place: shelf.Name},
			{Key: shelf, Size: int(req.Widths[i]) * scan.SlotBytes, Place: shelf.Name},
		}
	}
	return s.run(ctx, stream.Send, pass{
		Places: req.Shelves, AnswerBytes: len(req.Queries) * scan.SlotAnswerBytes,
		Forward: func(ctx context.Context, peer wire.StoreClient, share []int) (peers.Answers, error) {
			return peer.Fetch(ctx, &wire.FetchRequest{
				Collection: req.Collection, Queries: req.Queries,
				Shelves: pick(req.Shelves, share), Hints: pick(req.Hints, share), Widths: pick(req.Widths, share),
			})
		},
		pieces:  hintAndShelf,
		queries: reads,
		answer:  func(q scan.Queries, dst []byte, pieces [][]byte) { q.AnswerShelf(dst, pieces[1], pieces[0]) },
	})
}

func checkScan(blocks [][]byte, queries, queryBytes int) error {
	switch {
	case queries < 1 || queries > wire.MaxScanQueries:
		return invalid("a scan takes 1 to %d queries, not %d", wire.MaxScanQueries, queries)
	case queries*queryBytes > wire.MaxScanQueryBytes:
		return invalid("%d queries of %d bytes exceed the %d bytes that a scan takes", queries, queryBytes, wire.MaxScanQueryBytes)
	case len(blocks) > wire.MaxScanBlocks:
		return invalid("a scan takes up to %d blocks, not %d", wire.MaxScanBlocks, len(blocks))
	}
	return checkNames(blocks...)
}

func pick[T any](all []T, positions []int) []T {
	picked := slices.Grow([]T(nil), len(positions))
	for _, i := range positions {
		picked = append(picked, all[i])
	}
	return picked
}
