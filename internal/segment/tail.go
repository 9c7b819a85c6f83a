package segment

import (
	"context"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

// entryRoom is what a piece allows each entry at least, beside its vector.
const entryRoom = 256

func describe(scheme *Scheme) *format.Segment {
	return &format.Segment{Format: wire.Format, Epoch: scheme.Keys.Epoch, Seed: seal.Random(seal.SeedBytes)}
}

// WritePiece stores a piece of the tail: the entries of some earlier pieces,
// and then new ones. Its size depends on the earlier pieces' sizes, and on the
// new entries' padded number and length, but not on what they do: every entry
// has room for a vector.
func WritePiece(ctx context.Context, lease *link.Lease, scheme *Scheme, earlier []*Segment, entries []Entry) (*format.Segment, error) {
	piece, catalog := describe(scheme), newCatalog()
	piece.Tail = true
	add := func(e Entry) {
		appendValue(catalog.Payloads, len(catalog.Operations), e.Payload)
		appendEntry(catalog, e)
		catalog.Vectors = append(catalog.Vectors, make([]byte, scheme.vectorBytes())...)
		encodeVector(catalog.Vectors[len(catalog.Vectors)-scheme.vectorBytes():], e.Vector)
	}
	var joined []Entry
	for _, s := range earlier {
		piece.PaddedEntries, piece.CatalogSlots = piece.PaddedEntries+s.PaddedEntries, piece.CatalogSlots+s.CatalogSlots
		if err := s.Each(ctx, lease, func(_ int, e Entry) error { joined = append(joined, e); return nil }); err != nil {
			return nil, err
		}
	}
	for _, e := range withoutOverridden(joined) {
		add(e)
	}
	// Protobuf spends less than framing on an entry, and on a catalog's headers.
	const framing = 64
	room := framing
	for _, e := range entries {
		add(e)
		room += framing + len(e.ID) + len(e.Metadata) + len(e.Payload)
	}
	if padded := seal.Pad(len(entries)); padded > 0 {
		room = 1 << bits.Len(uint(max(room, padded*entryRoom, seal.SlotBytes)-1))
		piece.PaddedEntries += uint32(padded)
		piece.CatalogSlots += uint32(seal.SlotsFor(padded*scheme.vectorBytes() + room))
	}

	encoded, err := proto.Marshal(catalog)
	if err != nil {
		return nil, err
	}
	piece.Object, err = lease.Put(ctx, scheme.Keys.Slots(piece.Seed, catalogPart).SealAll(encoded, int(piece.CatalogSlots)))
	return piece, err
}

// withoutOverridden drops the entries that a later put or deletion makes void,
// so that a rekey beside a join carries no deleted record over to the new key.
func withoutOverridden(entries []Entry) (kept []Entry) {
	overridden := map[string]bool{}
	for _, e := range slices.Backward(entries) {
		if !overridden[e.ID] {
			kept, overridden[e.ID] = append(kept, e), e.Op != Patch
		}
	}
	slices.Reverse(kept)
	return kept
}
