package sotto

import (
	"bytes"
	"context"
	"crypto/sha256"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/segment"
)

const (
	// An encoder takes this many slots, or that times a power of four. So one of
	// under 63 KiB looks like none.
	minEncoderSlots = 32
	maxEncoderBytes = 60 << 20
	encoderPart     = "encoder"
)

func holds(a *format.Attachment, encoder []byte) bool {
	digest := sha256.Sum256(encoder)
	return bytes.Equal(a.GetDigest(), digest[:])
}

// setEncoder stores the encoder of the next version, under that version's key.
func (w *work) setEncoder(ctx context.Context, n *next, encoder []byte) (err error) {
	if n.Encoder != nil {
		w.lease.Litter()
	}
	slots, digest := minEncoderSlots, sha256.Sum256(encoder)
	for slots < seal.SlotsFor(len(encoder)) {
		slots *= 4
	}
	n.Encoder = &format.Attachment{Seed: seal.Random(seal.SeedBytes), Slots: uint32(slots), Digest: digest[:]}
	n.Encoder.Object, err = w.lease.Put(ctx, n.keys.Slots(n.Encoder.Seed, encoderPart).SealAll(encoder, slots))
	return err
}

// encoder reads the work's, which is nil if it is empty.
func (w *work) encoder(ctx context.Context, get segment.Getter) ([]byte, error) {
	stored := w.manifest.Encoder
	sealed, err := get(ctx, stored.GetObject(), int(stored.GetSlots())*seal.SlotBytes)
	if err != nil {
		return nil, err
	}
	encoder, err := w.scheme.Keys.Slots(stored.GetSeed(), encoderPart).OpenAll(sealed)
	if len(encoder) == 0 {
		return nil, err
	}
	return encoder, err
}
