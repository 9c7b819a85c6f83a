package seal

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/internal/wire"
)

func TestManifestVouchesForItsHead(t *testing.T) {
	k, list := knownKeys(), Random(wire.NameBytes)
	m := &format.Manifest{Version: 3, IndexDimension: 4, Segments: []*format.Segment{{Object: list}}}
	genuine := testkit.Must(k.SealHead(m))
	if !proto.Equal(testkit.Must(k.OpenHead(genuine)), m) {
		t.Error("the manifest came back changed")
	}
	if again := testkit.Must(k.SealHead(m)); bytes.Equal(again.Manifest[saltBytes:], genuine.Manifest[saltBytes:]) {
		t.Error("two heads were sealed with the same key and nonce")
	}

	for name, forge := range map[string]func(*wire.Head){
		"format":         func(h *wire.Head) { h.Format++ },
		"name":           func(h *wire.Head) { h.Name = "d" },
		"dimension":      func(h *wire.Head) { h.Dimension++ },
		"envelope":       func(h *wire.Head) { h.Envelope = nil },
		"list left out":  func(h *wire.Head) { h.Lists = nil },
		"list as object": func(h *wire.Head) { h.Objects, h.Lists = h.Lists, nil },
		"object added":   func(h *wire.Head) { h.Objects = h.Lists },
		"empty name":     func(h *wire.Head) { h.Objects = [][]byte{{}} },
		"salt":           func(h *wire.Head) { h.Manifest[0] ^= 1 },
		"padding":        func(h *wire.Head) { h.Manifest[4000] ^= 1 },
		"half a salt":    func(h *wire.Head) { h.Manifest = h.Manifest[:saltBytes/2] },
		"only a salt":    func(h *wire.Head) { h.Manifest = h.Manifest[:saltBytes] },
	} {
		head := proto.CloneOf(genuine)
		forge(head)
		if _, err := k.OpenHead(head); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestManifestSizeHidesItsContents(t *testing.T) {
	const dimension, most32, most64 = 100, math.MaxUint32, math.MaxUint64
	fullest := &format.Segment{
		Format: wire.Format, Epoch: most64, Seed: knownSeed, Version: most64, PaddedEntries: most32, FirstNumber: most64,
		Object: make([]byte, wire.NameBytes), Tail: true, Level: most32, Blocks: most32, CatalogSlots: most32,
		LooseSlots: slices.Repeat([]uint32{most32}, 5),
	}
	for _, segments := range []int{0, 5000} {
		empty := &format.Manifest{IndexDimension: dimension, Segments: slices.Repeat([]*format.Segment{{}}, segments)}
		full := &format.Manifest{
			Version: most64, Metric: "cosine", Dimension: dimension, IndexDimension: dimension, Centre: make([]float32, dimension),
			Filterable: &format.Fields{Names: slices.Repeat([]string{strings.Repeat("a", 128)}, 16)},
			NextNumber: most64, Rebuilt: most64, UntilReview: math.MinInt64,
			History: slices.Repeat([][]byte{make([]byte, 16)}, 128), Segments: slices.Repeat([]*format.Segment{fullest}, segments),
		}
		if a, b := len(testkit.Must(knownKeys().SealHead(empty)).Manifest), len(testkit.Must(knownKeys().SealHead(full)).Manifest); a != b {
			t.Errorf("with %d segments, an empty manifest has %d bytes and a full one %d", segments, a, b)
		}
	}
}
