package seal

import (
	"crypto/cipher"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/proto"
)

const (
	// SlotBytes is the size of a sealed slot.
	SlotBytes = 2048
	// SlotData is the size of its contents.
	SlotData = SlotBytes - 16

	// SeedBytes is the size of a segment's seed.
	SeedBytes = 32
	// lengthBytes precede a padded message.
	lengthBytes = 4
)

// Slots seals the slots of one part of a segment. Each opens by itself, and
// only at its own place. It is safe for concurrent use.
type Slots struct {
	aead cipher.AEAD //secretflow:secret
}

// Slots returns the cipher of one part of the segment with the given seed.
func (k *Keys) Slots(seed []byte, part string) Slots {
	return Slots{k.aead(fmt.Sprintf("segment %x %s", seed, part))}
}

func nonce(place int) []byte {
	return binary.BigEndian.AppendUint64(make([]byte, 4, 12), uint64(place))
}

// Seal encrypts the first SlotData bytes of a slot in place.
func (s Slots) Seal(slot []byte, place int) {
	s.aead.Seal(slot[:0], nonce(place), slot[:SlotData], nil)
}

// Open appends the contents of a sealed slot to dst.
func (s Slots) Open(dst, slot []byte, place int) ([]byte, error) {
	dst, err := s.aead.Open(dst, nonce(place), slot, nil)
	if err != nil {
		return nil, ErrDamaged
	}
	return dst, nil
}

// SlotsFor is the number of slots that SealAll needs for n bytes.
func SlotsFor(n int) int { return (lengthBytes + n + SlotData - 1) / SlotData }

// SealAll seals data, with its length before it, into the given number of slots.
//
//secretflow:accepts data
//secretflow:declassify value: every slot has been encrypted in place
func (s Slots) SealAll(data []byte, slots int) []byte {
	data, sealed := withLength(data), make([]byte, slots*SlotBytes)
	for place := range slots {
		slot := sealed[place*SlotBytes:][:SlotBytes]
		data = data[copy(slot[:SlotData], data):]
		s.Seal(slot, place)
	}
	if len(data) > 0 {
		panic("seal: too few slots")
	}
	return sealed
}

// OpenAll undoes SealAll.
func (s Slots) OpenAll(sealed []byte) (data []byte, err error) {
	data = make([]byte, 0, len(sealed))
	for slot := range slices.Chunk(sealed, SlotBytes) {
		if data, err = s.Open(data, slot, len(data)/SlotData); err != nil {
			return nil, err
		}
	}
	return withoutPadding(data)
}

func withLength(data []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(make([]byte, 0, lengthBytes+len(data)), uint32(len(data))), data...)
}

func withoutPadding(padded []byte) ([]byte, error) {
	if len(padded) < lengthBytes || uint64(binary.LittleEndian.Uint32(padded)) > uint64(len(padded)-lengthBytes) {
		return nil, ErrDamaged
	}
	return padded[lengthBytes:][:binary.LittleEndian.Uint32(padded)], nil
}

// Decode parses an opened message.
func Decode(data []byte, message proto.Message) error {
	if err := proto.Unmarshal(data, message); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

// Pad rounds a count up to its Padmé bucket (Nikitin et al., 2019), which keeps
// about as many leading bits as it takes to write the count's length in bits.
// That adds at most 12%.
func Pad(n int) int {
	if n < 2 {
		return n
	}
	exponent := bits.Len(uint(n)) - 1
	mask := 1<<(exponent-bits.Len(uint(exponent))) - 1
	return (n + mask) &^ mask
}
