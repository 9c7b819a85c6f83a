package sotto

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/segment"
)

const (
	// An attachment takes this many slots, or that times a power of four. So one of
	// under 63 KiB looks like none.
	minEncoderSlots = 32
	maxEncoderBytes = 60 << 20
	maxNotesBytes   = 256 << 10
	encoderPart     = "encoder"
)

// An attachment is the encoder and the notes. They are sealed as one object, so
// that the store cannot tell which a collection has. Each is nil if it is empty.
type attachment struct{ encoder, notes []byte }

func holds(a *format.Attachment, encoder []byte) bool {
	digest := sha256.Sum256(encoder)
	return bytes.Equal(a.GetDigest(), digest[:])
}

func checkNotes(notes []byte) error {
	if len(notes) > maxNotesBytes {
		return invalidError{fmt.Errorf("the collection's notes have %d bytes, and the limit is %d", len(notes), maxNotesBytes)}
	}
	return nil
}

// EditNotes replaces the collection's [Settings.Notes] by what edit makes of
// them. It calls edit again whenever another writer comes first.
func (c *Collection) EditNotes(ctx context.Context, edit func(notes []byte) ([]byte, error)) (err error) {
	w, err := c.begin(ctx, intent{})
	if err != nil {
		return err
	}
	defer w.endWrite(&err)
	return w.commit(ctx, func(n *next) error {
		a, err := w.attached(ctx, w.lease.Sync)
		if err != nil {
			return err
		}
		if a.notes, err = edit(a.notes); err != nil {
			return err
		}
		if err := checkNotes(a.notes); err != nil {
			return err
		}
		return w.attach(ctx, n, a)
	})
}

// settle gives the next version what an add's settings bring: both parts for a
// new collection, and otherwise only an encoder.
func (w *work) settle(ctx context.Context, n *next, s Settings) error {
	if !w.exists() {
		return w.attach(ctx, n, attachment{s.Encoder, s.Notes})
	} else if s.Encoder == nil || holds(n.Encoder, s.Encoder) {
		return nil
	}
	a, err := w.attached(ctx, w.lease.Sync)
	if err != nil {
		return err
	}
	return w.attach(ctx, n, attachment{s.Encoder, a.notes})
}

// attach stores the attachment of the next version, under that version's key.
func (w *work) attach(ctx context.Context, n *next, a attachment) (err error) {
	if n.Encoder != nil {
		w.lease.Litter()
	}
	data, slots, digest := slices.Concat(a.encoder, a.notes), minEncoderSlots, sha256.Sum256(a.encoder)
	for slots < seal.SlotsFor(len(data)) {
		slots *= 4
	}
	n.Encoder = &format.Attachment{
		Seed: seal.Random(seal.SeedBytes), Slots: uint32(slots), Digest: digest[:], NotesLength: uint32(len(a.notes)),
	}
	n.Encoder.Object, err = w.lease.Put(ctx, n.keys.Slots(n.Encoder.Seed, encoderPart).SealAll(data, slots))
	return err
}

// attached reads the work's attachment.
func (w *work) attached(ctx context.Context, get segment.Getter) (a attachment, err error) {
	stored := w.manifest.Encoder
	sealed, err := get(ctx, stored.GetObject(), int(stored.GetSlots())*seal.SlotBytes)
	if err != nil {
		return a, err
	}
	data, err := w.scheme.Keys.Slots(stored.GetSeed(), encoderPart).OpenAll(sealed)
	if err != nil {
		return a, err
	}
	split := len(data) - int(stored.GetNotesLength())
	if split < 0 {
		return a, fmt.Errorf("%w: the notes are cut short", ErrIntegrity)
	}
	return attachment{append([]byte(nil), data[:split]...), append([]byte(nil), data[split:]...)}, nil
}
