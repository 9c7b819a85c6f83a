package segment

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/seal"
)

// A Part is something of a record that is stored outside the catalog.
type Part int

// The parts.
const (
	Vectors Part = iota
	Payloads
	parts
)

const (
	// A rack is up to this many shelves. Its slots run down each column of them
	// all, so that one query reads a record of several slots.
	maxHeight   = 4
	columnBytes = maxHeight * seal.SlotData

	// Every read of a pile costs what its longest record does. So pile 0 holds
	// the vectors, and payloads go by length: up to 1, 4, 16 and more columns.
	piles = 5
)

func pileOf(part Part, length int) int {
	if part == Vectors {
		return 0
	}
	pile := 1
	for limit := columnBytes; length > limit && pile < piles-1; limit *= 4 {
		pile++
	}
	return pile
}

// startOf places a record after end, so that it touches as few columns as its
// length allows. A loose rack has a height of 0, and no gaps.
func startOf(end, length, height int) int {
	column := height * seal.SlotData
	if height == 0 || ceilDiv(end%column+length, column) == ceilDiv(length, column) {
		return end
	}
	return ceilDiv(end, column) * column
}

// A rack holds some consecutive records of one pile.
type rack struct {
	*format.Rack
	owner *Segment
	name  string // among the segment's sealed parts
	slots seal.Slots
	seeds []lattice.Seed
	// A loose rack is one shelf with no hint or tag.
	shelves, hints [][]byte
	tagName        []byte
	synced         atomic.Pointer[[][]byte]
}

func rackName(n int) string { return fmt.Sprint("rack ", n) }

func (r *rack) loose() bool { return len(r.seeds) == 0 }

func (r *rack) shelfBytes() int { return int(r.Width) * seal.SlotBytes }

// locate finds a slot, given its place in the rack's order.
func (r *rack) locate(slot int) (shelf, column int) {
	return slot % len(r.shelves), slot / len(r.shelves)
}

func (s *Segment) takeRacks(described []*format.Rack, names [][]byte) bool {
	for n, d := range described {
		seeds, ok := readSeeds(d.ShelfSeeds)
		if !ok || d.Pile >= piles || d.Width > scan.MaxColumns || len(names) < 1+2*len(seeds) {
			return false
		}
		r := &rack{Rack: d, owner: s, name: rackName(n), slots: s.scheme.Keys.Slots(s.Seed, rackName(n)), seeds: seeds}
		if r.loose() {
			r.shelves = names[:1]
		} else {
			r.tagName = names[0]
		}
		for shelf := range seeds {
			r.shelves, r.hints = append(r.shelves, names[1+2*shelf]), append(r.hints, names[2+2*shelf])
		}
		s.racks, names = append(s.racks, r), names[1+2*len(seeds):]
	}
	for part := range parts {
		s.places[part] = sync.OnceValue(func() []place { return s.layOut(part) })
	}
	return len(names) == 0
}

// A place is where a record starts. A rack of -1 stands for one that the catalog lacks.
type place struct {
	rack   int32
	offset uint32
}

func (s *Segment) length(part Part, row int) int {
	if part == Vectors {
		return s.scheme.vectorBytes()
	}
	return s.payloads.ends.length(row)
}

// layOut repeats the writer's placing of records, from their lengths.
func (s *Segment) layOut(part Part) []place {
	var cursors [piles]struct{ next, left, end int }
	places := make([]place, s.Rows)
	for row := range places {
		length := s.length(part, row)
		if length == 0 {
			continue
		}
		pile := pileOf(part, length)
		c := &cursors[pile]
		for ; c.left == 0 && c.next < len(s.racks); c.next++ {
			if r := s.racks[c.next]; int(r.Pile) == pile {
				c.left, c.end = int(r.Records), 0
			}
		}
		if c.left == 0 {
			places[row].rack = -1
			continue
		}
		start := startOf(c.end, length, len(s.racks[c.next-1].seeds))
		places[row], c.left, c.end = place{int32(c.next - 1), uint32(start)}, c.left-1, start+length
	}
	return places
}

// An extent is the bytes of one record in a rack. An empty record has no rack.
type extent struct {
	*rack
	offset, length int
}

func (s *Segment) extent(part Part, row int) (extent, error) {
	length := s.length(part, row)
	if length == 0 {
		return extent{}, nil
	}
	at := s.places[part]()[row]
	if at.rack < 0 {
		return extent{}, errMalformed
	}
	e := extent{s.racks[at.rack], int(at.offset), length}
	if _, end := e.slotRange(); end > len(e.shelves)*int(e.Width) {
		return extent{}, errMalformed
	}
	return e, nil
}

func (e extent) slotRange() (first, end int) {
	return e.offset / seal.SlotData, ceilDiv(e.offset+e.length, seal.SlotData)
}

// open decrypts the record, given a source of its sealed slots.
func (e extent) open(sealed func(shelf, column int) ([]byte, error)) ([]byte, error) {
	first, end := e.slotRange()
	data := make([]byte, 0, (end-first)*seal.SlotData)
	for slot := first; slot < end; slot++ {
		bytes, err := sealed(e.locate(slot))
		if err != nil {
			return nil, err
		}
		if data, err = e.slots.Open(data, bytes, slot); err != nil {
			return nil, err
		}
	}
	return data[e.offset%seal.SlotData:][:e.length], nil
}

// openIn decrypts the record from its rack's downloaded shelves.
func (e extent) openIn(shelves [][]byte) ([]byte, error) {
	return e.open(func(shelf, column int) ([]byte, error) {
		return shelves[shelf][column*seal.SlotBytes:][:seal.SlotBytes], nil
	})
}

// download reads the rack whole.
func (r *rack) download(ctx context.Context, get Getter) ([][]byte, error) {
	shelves := make([][]byte, len(r.shelves))
	return shelves, parallel.Run(ctx, len(shelves), func(ctx context.Context, i int) (err error) {
		if shelves[i], err = get(ctx, r.shelves[i], r.shelfBytes()); err == nil && len(shelves[i]) != r.shelfBytes() {
			return errMalformed
		}
		return err
	})
}

// whole is download, through the caches if the rack is loose.
func (r *rack) whole(ctx context.Context, lease *link.Lease) ([][]byte, error) {
	if !r.loose() {
		return r.download(ctx, lease.Get)
	}
	if synced := r.synced.Load(); synced != nil {
		return *synced, nil
	}
	shelves, err := r.download(ctx, lease.Sync)
	if err == nil {
		r.synced.Store(&shelves)
	}
	return shelves, err
}
