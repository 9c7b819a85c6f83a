package segment

import (
	"context"
	"slices"

	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/seal"
)

// A Method is a way to read a few records.
type Method int

const (
	// Private hides which records are read, by whichever way is cheaper.
	Private Method = iota
	// Download hides it by reading every shelf, and so needs no hints.
	Download
	// Reveal reads shelved records by position, which the store sees.
	Reveal
)

// MaxReads is where a pass over a pile for each read takes longer than
// downloading the pile over a fast network.
const MaxReads = 512

// A Row is a row of a segment.
type Row struct {
	*Segment
	Row int
}

// A Request asks for parts of some rows of a collection.
type Request struct {
	Scheme *Scheme
	// Segments is the whole collection.
	Segments []*Segment
	Rows     []Row
	// Count is the number of rows that the store may believe are read: public,
	// and at least len(Rows).
	Count  int
	Parts  []Part
	Method Method
}

// Fetched is the outcome of a Request. Everything in it has been checked, and
// opening it needs the store no more.
type Fetched struct {
	records  [parts][][]byte
	unopened []*shelfReads
}

// A wanted is one record to read, and where it goes.
type wanted struct {
	extent
	dst *[]byte
}

// Fetch runs a request. Unless its method is Reveal, what it sends and whether
// it fails depend on the request's Count but not on its Rows.
func Fetch(ctx context.Context, lease *link.Lease, req Request) (*Fetched, error) {
	f := new(Fetched)
	var wants [piles][]wanted
	for _, part := range req.Parts {
		f.records[part] = make([][]byte, len(req.Rows))
		for i, row := range req.Rows {
			if row.Tail {
				f.records[part][i] = row.tailRecord(part, row.Row)
			} else if e, err := row.extent(part, row.Row); err != nil {
				return nil, err
			} else if e.rack != nil {
				wants[e.Pile] = append(wants[e.Pile], wanted{e, &f.records[part][i]})
			}
		}
	}
	for pile := range piles {
		if slices.Contains(req.Parts, Part(min(pile, int(Payloads)))) {
			if err := f.fetchPile(ctx, lease, req, pile, wants[pile]); err != nil {
				return nil, err
			}
		}
	}
	return f, nil
}

// racksOf sorts the racks of one pile into loose and shelved.
func racksOf(segments []*Segment, pile int) (loose, shelved []*rack) {
	for _, s := range segments {
		for _, r := range s.racks {
			if int(r.Pile) == pile && r.loose() {
				loose = append(loose, r)
			} else if int(r.Pile) == pile {
				shelved = append(shelved, r)
			}
		}
	}
	return loose, shelved
}

func (f *Fetched) fetchPile(ctx context.Context, lease *link.Lease, req Request, pile int, wants []wanted) error {
	whole, shelved := racksOf(req.Segments, pile)
	var span, shelves, stored int
	for _, r := range shelved {
		span, shelves, stored = max(span, int(r.Span)), shelves+len(r.shelves), stored+len(r.shelves)*r.shelfBytes()
	}
	reads := req.Count * span
	if req.Method == Download ||
		req.Method == Private && (reads > MaxReads || reads*(scan.ReadBytes+shelves*scan.SlotAnswerBytes) >= stored) {
		whole, shelved = append(whole, shelved...), nil
	}

	byRack := map[*rack][]wanted{}
	for _, w := range wants {
		byRack[w.rack] = append(byRack[w.rack], w)
	}
	for _, r := range whole {
		// These bytes are checked against their names, so a slot cannot fail to open by the store's doing.
		data, err := r.whole(ctx, lease)
		if err != nil {
			return err
		}
		for _, w := range byRack[r] {
			if *w.dst, err = w.openIn(data); err != nil {
				return err
			}
		}
	}
	if len(shelved) == 0 {
		return nil
	}
	wants = slices.DeleteFunc(wants, func(w wanted) bool { return w.loose() })
	if req.Method == Reveal {
		return readByPosition(ctx, lease, wants)
	}
	pending, err := readShelves(ctx, lease, req.Scheme, shelved, wants, reads)
	f.unopened = append(f.unopened, pending)
	return err
}

func readByPosition(ctx context.Context, lease *link.Lease, wants []wanted) error {
	return parallel.Run(ctx, len(wants), func(ctx context.Context, i int) (err error) {
		w := wants[i]
		*w.dst, err = w.open(func(shelf, column int) ([]byte, error) {
			return lease.GetRange(ctx, w.shelves[shelf], column*seal.SlotBytes, seal.SlotBytes)
		})
		return err
	})
}

// Open returns an entry for each requested row, with only the requested parts.
// Its time depends on the rows, so callers end their lease first.
func (f *Fetched) Open(ctx context.Context) ([]Entry, error) {
	for _, pending := range f.unopened {
		if err := pending.open(ctx); err != nil {
			return nil, err
		}
	}
	entries := make([]Entry, max(len(f.records[Vectors]), len(f.records[Payloads])))
	for i, vector := range f.records[Vectors] {
		entries[i].Vector = decodeVector(vector)
	}
	for i, payload := range f.records[Payloads] {
		entries[i].Payload = payload
	}
	return entries, nil
}
