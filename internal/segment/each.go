package segment

import (
	"context"

	"github.com/sottodb/sotto/internal/link"
)

// Each calls use with every entry in order, whole. It downloads everything, so
// the store learns nothing of which entries matter.
func (s *Segment) Each(ctx context.Context, lease *link.Lease, use func(i int, e Entry) error) error {
	var current [piles]struct {
		*rack
		shelves [][]byte
	}
	record := func(part Part, row int) ([]byte, error) {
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
	for i, op := range s.Ops {
		e := Entry{Op: op, ID: s.ID(i), Metadata: s.Metadata(i)}
		if op == Put {
			vector, err := record(Vectors, i)
			if err != nil {
				return err
			}
			e.Vector = decodeVector(vector)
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
