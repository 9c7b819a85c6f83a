package segment

import (
	"bytes"
	"context"

	"github.com/sottodb/sotto/internal/link"
)

// Each calls use with every entry in order, whole. It downloads everything, so
// the store learns nothing of which entries matter.
func (s *Segment) Each(ctx context.Context, lease *link.Lease, use func(i int, e Entry) error) error {
	record := s.inOrder(ctx, lease)
	for i, op := range s.Ops {
		e := Entry{Op: op, ID: s.ID(i), Metadata: s.Metadata(i)}
		if op == Put {
			vector, err := record(Vectors, i)
			if err != nil {
				return err
			}
			e.Vector, e.Order = decodeVector(vector), s.Order(i)
			if e.Payload, err = record(Payloads, i); err != nil {
				return err
			}
		}
		if err := use(i, e); err != nil {
			return err
		}
	}
	return nil
}

// inOrder returns a reader of rows in rising order, which holds one rack of each pile.
func (s *Segment) inOrder(ctx context.Context, lease *link.Lease) func(part Part, row int) ([]byte, error) {
	var current [piles]struct {
		*rack
		shelves [][]byte
	}
	return func(part Part, row int) ([]byte, error) {
		if s.Tail {
			return s.tailRecord(part, row), nil
		}
		e, err := s.extent(part, row)
		if err != nil || e.rack == nil {
			return nil, err
		}
		held := &current[e.Pile]
		if held.rack != e.rack {
			held.rack, held.shelves = e.rack, nil
			if held.shelves, err = e.download(ctx, lease.Get); err != nil {
				return nil, err
			}
		}
		return e.openIn(held.shelves)
	}
}

// KeepPayloads downloads every payload, once, and keeps them open in memory.
func (s *Segment) KeepPayloads(ctx context.Context, lease *link.Lease) error {
	if s.Tail || len(s.payloads.ends) == 0 || s.kept.Load() != nil {
		return nil
	}
	record, kept := s.inOrder(ctx, lease), make([][]byte, s.Rows)
	for row := range kept {
		payload, err := record(Payloads, row)
		if err != nil {
			return err
		}
		kept[row] = bytes.Clone(payload) // without the rest of its slots
	}
	s.kept.Store(&kept)
	return nil
}

// KeptPayload is a row's payload, after KeepPayloads. It never changes.
func (s *Segment) KeptPayload(row int) []byte {
	if s.Tail || len(s.payloads.ends) == 0 {
		return s.payloads.at(row)
	}
	return (*s.kept.Load())[row]
}
