package seal

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

func TestSealAllAroundSlotEdges(t *testing.T) {
	s := knownKeys().Slots(knownSeed, "catalog")
	for length, slots := range map[int]int{0: 1, 1: 1, SlotData - 4: 1, SlotData - 3: 2, 3*SlotData - 4: 3} {
		if SlotsFor(length) != slots {
			t.Errorf("%d bytes need %d slots, want %d", length, SlotsFor(length), slots)
		}
		for spare := range 2 {
			data := Random(length)
			sealed := s.SealAll(data, slots+spare)
			if len(sealed) != (slots+spare)*SlotBytes || !bytes.Equal(testkit.Must(s.OpenAll(sealed)), data) {
				t.Errorf("%d bytes in %d slots came back changed", length, slots+spare)
			}
		}
	}
}

func TestSlotOpensOnlyInItsPlace(t *testing.T) {
	here := knownKeys().Slots(knownSeed, "rack 1")
	slot := make([]byte, SlotBytes)
	here.Seal(slot, 7)
	testkit.Must(here.Open(nil, slot, 7))

	nextEpoch, otherCollection := knownKeys(), knownKeys()
	nextEpoch.Epoch++
	otherCollection.Id[0]++
	for name, c := range map[string]struct {
		Slots
		place int
	}{
		"place":      {here, 8},
		"part":       {knownKeys().Slots(knownSeed, "rack 1 tag"), 7},
		"segment":    {knownKeys().Slots(Random(SeedBytes), "rack 1"), 7},
		"epoch":      {nextEpoch.Slots(knownSeed, "rack 1"), 7},
		"collection": {otherCollection.Slots(knownSeed, "rack 1"), 7},
	} {
		if _, err := c.Open(nil, slot, c.place); !errors.Is(err, ErrDamaged) {
			t.Errorf("another %s gave %v", name, err)
		}
	}
}

func TestOpenAllRefusesRearrangedSlots(t *testing.T) {
	s := knownKeys().Slots(knownSeed, "catalog")
	sealed := s.SealAll(make([]byte, SlotData), 2)
	first, second := sealed[:SlotBytes], sealed[SlotBytes:]
	for name, forged := range map[string][]byte{
		"none":          nil,
		"last dropped":  first,
		"first dropped": second,
		"swapped":       slices.Concat(second, first),
		"repeated":      slices.Concat(first, second, second),
		"cut short":     sealed[:len(sealed)-1],
	} {
		if _, err := s.OpenAll(forged); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPad(t *testing.T) {
	for n, want := range map[int]int{0: 0, 1: 1, 7: 7, 9: 10, 17: 18, 33: 36, 100: 104, 1000: 1024, 1025: 1088, 1_000_000: 1_015_808} {
		if Pad(n) != want {
			t.Errorf("Pad(%d) = %d, want %d", n, Pad(n), want)
		}
	}
	for n := range 100_000 {
		if padded := Pad(n); padded < n || 100*padded > 112*n || Pad(padded) != padded || Pad(n+1) < padded {
			t.Fatalf("Pad(%d) = %d", n, padded)
		}
	}
}
