package segment

import (
	"bytes"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/identity"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The numbers here are storage format. A shelf's hint is too large to keep a stored example.
func TestShelvedRackLayout(t *testing.T) {
	// The longest record takes two slots, so the rack is two shelves and a column holds 4,064 bytes.
	records := []struct{ length, offset int }{
		{3000, 0},
		{1064, 3000},  // fills the column
		{100, 4064},   // starts the next
		{4064, 8128},  // would touch two columns, and needs one
		{0, 0},        // takes no room
		{2033, 12192}, // runs down to the second shelf
		{2032, 16256}, // is one byte too long to follow it
	}
	store := must(link.Open(t.TempDir(), link.Options{}))
	defer store.Close()
	lease, _, err := store.Begin(t.Context(), "c")
	if err != nil {
		t.Fatal(err)
	}
	defer lease.End()
	keys, layout := must(seal.New("c", must(identity.Generate()))), Standard
	layout.LooseSlots = 1
	writer := NewWriter(t.Context(), lease, NewScheme(nil, Scheme{Keys: keys, Metric: metric.Cosine, Dimension: 1}), layout, nil)
	defer writer.Close()
	want := make([]byte, 2*128*2032)
	for i, r := range records {
		payload := bytes.Repeat([]byte{byte(1 + i)}, r.length)
		copy(want[r.offset:], payload)
		if err := writer.Add(Entry{Op: Put, ID: "id", Vector: []float32{1}, Payload: payload}); err != nil {
			t.Fatal(err)
		}
	}
	written := must(writer.Finish())[0]

	var objects [][]byte
	var sizes []int
	for name := range slices.Chunk(must(lease.Get(t.Context(), written.Object, maxListBytes)), wire.NameBytes) {
		object := must(lease.Get(t.Context(), name, wire.MaxObjectBytes))
		objects, sizes = append(objects, object), append(sizes, len(object))
	}
	// After the catalog, tag and block come the loose vectors, the rack's tag, and each shelf with its hint.
	if len(sizes) != 9 || sizes[3] != 2048 || !slices.Equal(sizes[5:], []int{128 * 2048, scan.HintBytes, 128 * 2048, scan.HintBytes}) {
		t.Fatalf("the segment's objects have the sizes %v", sizes)
	}
	var got []byte
	for slot := range 2 * 128 {
		shelf := objects[5+2*(slot%2)]
		got = must(keys.Slots(written.Seed, "rack 1").Open(got, shelf[slot/2*2048:][:2048], slot))
	}
	if !bytes.Equal(got, want) {
		t.Error("the writer put the records elsewhere")
	}

	loaded := must(Load(t.Context(), lease.Get, writer.Scheme, written.Segment))
	for row, r := range records {
		e := must(loaded.extent(Payloads, row))
		if r.length > 0 && (e.offset != r.offset || !bytes.Equal(must(e.openIn([][]byte{objects[5], objects[7]})), want[r.offset:][:r.length])) {
			t.Errorf("the reader looks for record %d at %d, want %d", row, e.offset, r.offset)
		}
	}
}

func TestPileLimits(t *testing.T) {
	for length, want := range map[int]int{1: 1, 8128: 1, 8129: 2, 32512: 2, 32513: 3, 130048: 3, 130049: 4, 1 << 20: 4} {
		if got := pileOf(Payloads, length); got != want {
			t.Errorf("%d bytes go in pile %d, want %d", length, got, want)
		}
	}
}
