package segment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

// shelfReads is the checked answers to private reads of one pile.
type shelfReads struct {
	secret *lattice.ShelfSecret
	seeds  []lattice.Seed
	// first is the position of each rack's first shelf among seeds.
	first map[*rack]int
	wants []wanted
	// byShelf holds, for each wanted shelf, the read of each wanted column.
	byShelf map[int]map[int]*lattice.Read
}

// readShelves sends exactly count reads: one for each column of each wanted
// record, and dummies for the rest.
func readShelves(ctx context.Context, lease *link.Lease, scheme *Scheme, racks []*rack, wants []wanted, count int) (*shelfReads, error) {
	s := &shelfReads{secret: scheme.Shelves(), first: map[*rack]int{}, wants: wants, byShelf: map[int]map[int]*lattice.Read{}}
	var shelves wire.FetchRequest
	tag := s.secret.NewTag()
	for _, r := range racks {
		s.first[r], s.seeds = len(s.seeds), append(s.seeds, r.seeds...)
		shelves.Shelves, shelves.Hints = append(shelves.Shelves, r.shelves...), append(shelves.Hints, r.hints...)
		shelves.Widths = append(shelves.Widths, slices.Repeat([]uint32{r.Width}, len(r.shelves))...)
		if err := r.owner.addTag(ctx, lease, r.tagName, r.name+" "+tagPart, tag); err != nil {
			return nil, err
		}
	}
	reads, err := s.ask(count)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(reads, wire.MaxScanQueries) {
		req := &wire.FetchRequest{Shelves: shelves.Shelves, Hints: shelves.Hints, Widths: shelves.Widths}
		for _, read := range some {
			req.Queries = append(req.Queries, read.Bytes)
		}
		var round *lattice.ReadRound
		err := lease.Fetch(ctx, req, func() link.Receiver {
			round = s.secret.NewRound(some, s.seeds, tag)
			return round
		})
		if err := Checked(err, func() error { return round.Finish() }); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *shelfReads) ask(count int) ([]*lattice.Read, error) {
	shelvesByColumn := map[int][]int{}
	for _, w := range s.wants {
		for slot, end := w.slotRange(); slot < end; slot++ {
			shelf, column := w.locate(slot)
			shelvesByColumn[column] = append(shelvesByColumn[column], s.first[w.rack]+shelf)
		}
	}
	if len(shelvesByColumn) > count {
		return nil, errMalformed
	}
	var reads []*lattice.Read
	for column, shelves := range shelvesByColumn {
		read := s.secret.Read(column, shelves)
		reads = append(reads, read)
		for _, shelf := range shelves {
			if s.byShelf[shelf] == nil {
				s.byShelf[shelf] = map[int]*lattice.Read{}
			}
			s.byShelf[shelf][column] = read
		}
	}
	for len(reads) < count {
		reads = append(reads, s.secret.Read(0, nil))
	}
	return reads, nil
}

func (s *shelfReads) open(ctx context.Context) error {
	shelves := slices.Sorted(maps.Keys(s.byShelf))
	sealed := make([]map[int][]byte, len(s.seeds))
	err := parallel.Run(ctx, len(shelves), func(_ context.Context, i int) error {
		shelf := shelves[i]
		var columns []int
		var reads []*lattice.Read
		for column, read := range s.byShelf[shelf] {
			columns, reads = append(columns, column), append(reads, read)
		}
		sealed[shelf] = map[int][]byte{}
		for n, slot := range s.secret.Open(reads, shelf, s.seeds[shelf]) {
			sealed[shelf][columns[n]] = slot
		}
		return nil
	})
	for _, w := range s.wants {
		if err == nil {
			*w.dst, err = w.open(func(shelf, column int) ([]byte, error) { return sealed[s.first[w.rack]+shelf][column], nil })
		}
	}
	return err
}

// ErrAnswer is the one error for an answer that fails its check, whatever the cause.
var ErrAnswer = fmt.Errorf("%w: %w", seal.ErrDamaged, lattice.ErrForged)

// Checked completes a scan or a fetch: it takes the outcome of the call, and
// runs the check if that succeeded.
func Checked(called error, finish func() error) error {
	if called == nil {
		called = finish()
	}
	if errors.Is(called, lattice.ErrForged) {
		return ErrAnswer
	}
	return called
}
