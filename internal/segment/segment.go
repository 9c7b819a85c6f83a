// Package segment writes and reads the immutable parts of a collection.
// docs/format.md describes what is stored.
package segment

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sottodb/sotto/internal/filter"
	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/reduce"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

// An Op is what an entry does to the record with its id.
type Op = byte

// The operations. A Patch replaces all of a record's metadata.
const (
	Put Op = 1 + iota
	Delete
	Patch
)

// An Entry is one change to one record.
type Entry struct {
	Op Op
	// ID is empty for a Put that is numbered when it is committed.
	ID string
	// Metadata is a JSON object, or empty.
	Metadata []byte
	Vector   []float32
	// Payload is read only on request, and is opaque here.
	Payload []byte
	// Order is a Put's place among the records. Zero puts it after all earlier writes.
	Order uint64
}

// voidMark starts the id of an entry that only takes up room. No text in UTF-8 has it.
const voidMark = "\xff"

// Void returns an entry of the same kind and size that has no effect. It needs an id.
func (e Entry) Void() Entry {
	e.ID = voidMark + e.ID[1:]
	return e
}

// IsVoid reports whether an id is that of an entry with no effect.
func IsVoid(id string) bool { return strings.HasPrefix(id, voidMark) }

// FirstOrder is the place of the first record that a version adds.
func FirstOrder(version uint64) uint64 { return version << 32 }

// A Segment is a loaded catalog. It is immutable and safe for concurrent use.
type Segment struct {
	*format.Segment
	// Ops has one operation for each entry.
	Ops []Op
	// Rows is the number of entries that have a vector. They come first.
	Rows int
	// Sizes describes the index's rows, and the others its blocks. A piece of the tail has none.
	Sizes      []metric.Size
	Spans      []metric.Span
	Seeds      []lattice.Seed
	BlockNames [][]byte
	// Table filters the entries by their metadata.
	Table *filter.Table

	scheme             *Scheme
	ids                string
	idEnds             ends
	metadata, payloads column
	vectors            []byte // of a piece of the tail
	orders             []uint64
	catalogName        []byte
	tagName            []byte
	racks              []*rack
	// places locates each row's vector and payload.
	places [parts]func() []place
	// kept is every row's payload, once KeepPayloads has read them.
	kept atomic.Pointer[[][]byte]

	mu        sync.Mutex
	quantised *Quantised
}

// A Getter reads a whole object: [link.Lease.Get] or [link.Lease.Sync].
type Getter func(ctx context.Context, name []byte, limit int) ([]byte, error)

// maxListBytes is far above the list of the largest segment.
const maxListBytes = 1 << 20

// Load reads a segment's catalog.
func Load(ctx context.Context, get Getter, scheme *Scheme, described *format.Segment) (*Segment, error) {
	if described.Format != wire.Format || described.Epoch != scheme.Keys.Epoch {
		return nil, fmt.Errorf("%w: a segment has format %d and key %d", seal.ErrDamaged, described.Format, described.Epoch)
	}
	names := [][]byte{described.Object}
	if !described.Tail {
		list, err := get(ctx, described.Object, maxListBytes)
		if err != nil {
			return nil, err
		}
		if names = slices.Collect(slices.Chunk(list, wire.NameBytes)); len(names) < 2+int(described.Blocks) {
			return nil, errMalformed
		}
	}
	s := &Segment{Segment: described, scheme: scheme, catalogName: names[0]}
	encoded, err := s.open(ctx, get, s.catalogName, catalogPart, int(described.CatalogSlots))
	if err != nil {
		return nil, err
	}
	catalog := new(format.Catalog)
	if err := seal.Decode(encoded, catalog); err != nil {
		return nil, err
	}
	if !s.takeEntries(catalog) || !described.Tail && !s.takeIndex(catalog, names[1:]) {
		return nil, errMalformed
	}
	return s, nil
}

// Prefetch puts what Load needs in the cache.
func Prefetch(ctx context.Context, lease *link.Lease, described *format.Segment) error {
	catalog := described.Object
	if !described.Tail {
		list, err := lease.Sync(ctx, described.Object, maxListBytes)
		if err != nil {
			return err
		}
		catalog = list[:min(len(list), wire.NameBytes)]
	}
	if lease.Cached(catalog) {
		return nil
	}
	_, err := lease.Sync(ctx, catalog, int(described.CatalogSlots)*seal.SlotBytes)
	return err
}

// errMalformed reports sealed data that only a faulty key holder can have written.
var errMalformed = fmt.Errorf("%w: a segment's catalog contradicts itself", seal.ErrDamaged)

const catalogPart, tagPart = "catalog", "tag"

func (s *Segment) open(ctx context.Context, get Getter, name []byte, part string, slots int) ([]byte, error) {
	sealed, err := get(ctx, name, slots*seal.SlotBytes)
	if err != nil {
		return nil, err
	}
	return s.scheme.Keys.Slots(s.Seed, part).OpenAll(sealed)
}

func (s *Segment) takeEntries(catalog *format.Catalog) bool {
	s.Ops, s.Rows, s.vectors = catalog.Operations, len(catalog.Norms), catalog.Vectors
	if s.orders = catalog.Orders; s.Tail {
		s.Rows = len(s.Ops)
	}
	ids := readColumn(catalog.Ids)
	s.metadata, s.payloads = readColumn(catalog.Metadata), readColumn(catalog.Payloads)
	if !ids.holds(len(s.Ops)) || !s.metadata.holds(len(s.Ops)) || s.Rows > len(s.Ops) ||
		s.Tail && (!s.payloads.holds(s.Rows) || len(s.vectors) != s.Rows*s.scheme.vectorBytes()) {
		return false
	}
	if s.Version > 0 { // numbers are given out on commit
		ids = numbered(ids, len(s.Ops), s.FirstNumber)
	}
	s.ids, s.idEnds, s.Table = string(ids.data), ids.ends, filter.NewTable(len(s.Ops), s.Metadata)
	return true
}

// numbered fills the empty ids.
func numbered(ids column, entries int, number uint64) column {
	next, longest := strconv.AppendUint(nil, number, 10), len(strconv.FormatUint(number+uint64(entries), 10))
	filled := column{make(ends, entries), make([]byte, 0, max(len(ids.data), entries*longest))}
	for i := range entries {
		if id := ids.at(i); len(id) > 0 {
			filled.data = append(filled.data, id...)
		} else {
			filled.data = append(filled.data, next...)
			// Most numbers differ from the last in one digit.
			if number++; next[len(next)-1] < '9' {
				next[len(next)-1]++
			} else {
				next = strconv.AppendUint(next[:0], number, 10)
			}
		}
		filled.ends[i] = uint32(len(filled.data))
	}
	return filled
}

func (s *Segment) takeIndex(catalog *format.Catalog, names [][]byte) bool {
	blocks := int(s.Blocks)
	if len(catalog.Squares) != s.Rows || len(catalog.BlockSeeds) != blocks || ceilDiv(s.Rows, scan.Rows) != blocks ||
		len(s.payloads.ends) != 0 && len(s.payloads.ends) != s.Rows || slices.Contains(s.Ops[s.Rows:], Put) {
		return false
	}
	s.tagName, s.BlockNames, s.Sizes = names[0], names[1:1+blocks], make([]metric.Size, s.Rows)
	for row := range s.Sizes {
		s.Sizes[row] = metric.NewSize(catalog.Norms[row], catalog.Squares[row])
	}
	for sizes := range slices.Chunk(s.Sizes, scan.Rows) {
		s.Spans = append(s.Spans, metric.SpanOf(sizes))
	}
	var ok bool
	if s.Seeds, ok = readSeeds(catalog.BlockSeeds); !ok {
		return false
	}
	return s.takeRacks(catalog.Racks, names[1+blocks:])
}

func readSeeds(stored [][]byte) (seeds []lattice.Seed, ok bool) {
	for _, seed := range stored {
		if len(seed) != len(lattice.Seed{}) {
			return nil, false
		}
		seeds = append(seeds, lattice.Seed(seed))
	}
	return seeds, true
}

// ID is an entry's id. It shares memory with all the others.
func (s *Segment) ID(entry int) string {
	start, end := s.idEnds.bounds(entry)
	return s.ids[start:end]
}

// Metadata is an entry's metadata.
func (s *Segment) Metadata(entry int) []byte { return s.metadata.at(entry) }

// Order is an entry's place among the records. It may be 0 before the commit.
func (s *Segment) Order(entry int) uint64 {
	switch {
	case entry < len(s.orders) && s.orders[entry] != 0:
		return s.orders[entry]
	case s.Version == 0:
		return 0
	}
	return FirstOrder(s.Version) + uint64(s.Preceded) + uint64(entry)
}

// AddTag adds the tag of the segment's blocks to sum.
func (s *Segment) AddTag(ctx context.Context, lease *link.Lease, sum lattice.Tag) error {
	return s.addTag(ctx, lease, s.tagName, tagPart, sum)
}

func (s *Segment) addTag(ctx context.Context, lease *link.Lease, name []byte, part string, sum lattice.Tag) error {
	packed, err := s.open(ctx, lease.Sync, name, part, seal.SlotsFor(sum.Size()))
	if err != nil {
		return err
	}
	return sum.Add(packed)
}

// Cached names the objects that a client may keep a copy of.
func (s *Segment) Cached() [][]byte {
	names := [][]byte{s.Object, s.catalogName, s.tagName}
	for _, r := range s.racks {
		if r.loose() {
			names = append(names, r.shelves...)
		} else {
			names = append(names, r.tagName)
		}
	}
	return names
}

// Quantised is a piece of the tail in fixed point, as the index would hold it.
type Quantised struct {
	reduction *reduce.Model
	centre    []float32
	// Rows has a line of whole kernel rows for each entry.
	Rows  []int32
	Sizes []metric.Size
}

// Quantise returns a piece of the tail in fixed point, as a scheme indexes it, around a centre.
func (s *Segment) Quantise(scheme *Scheme, centre []float32) *Quantised {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.quantised != nil && s.quantised.reduction == scheme.Reduction && slices.Equal(s.quantised.centre, centre) {
		return s.quantised
	}
	width := kernel.Padded(len(centre))
	q := &Quantised{scheme.Reduction, centre, make([]int32, s.Rows*width), make([]metric.Size, s.Rows)}
	indexed := scheme.Indexed(decodeVector(s.vectors))
	for row := range s.Rows {
		q.Sizes[row] = metric.NewSize(metric.Quantise(q.Rows[row*width:], indexed[row*len(centre):][:len(centre)], centre, lattice.RowScale))
	}
	s.quantised = q
	return q
}

// TailVector is a copy of a vector in a piece of the tail.
func (s *Segment) TailVector(row int) []float32 { return decodeVector(s.tailRecord(Vectors, row)) }

func (s *Segment) tailRecord(part Part, row int) []byte {
	if part == Payloads {
		return s.payloads.at(row)
	}
	return s.vectors[row*s.scheme.vectorBytes():][:s.scheme.vectorBytes()]
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
