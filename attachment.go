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

// An attachment is the encoder, the notes and the gallery. They are sealed as one
// object, so that the store cannot tell which a collection has. Each is nil if it is empty.
type attachment struct{ encoder, notes, gallery []byte }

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
func (c *Collection) EditNotes(ctx context.Context, edit func(notes []byte) ([]byte, error)) error {
	return c.editAttachment(ctx, func(a *attachment) (err error) {
		if a.notes, err = edit(a.notes); err != nil {
			return err
		}
		return checkNotes(a.notes)
	})
}

func (c *Collection) editAttachment(ctx context.Context, edit func(*attachment) error) (err error) {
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
		if err := edit(&a); err != nil {
			return err
		}
		return w.attach(ctx, n, a)
	})
}

// settle gives the next version what an add's settings bring: all of it for a
// new collection, and otherwise no notes.
func (w *work) settle(ctx context.Context, n *next, s Settings) error {
	if s.Reduction != nil && n.reduction == nil {
		if err := w.setReduction(ctx, n, s.Reduction.model); err != nil {
			return err
		}
	}
	if !w.exists() {
		return w.attach(ctx, n, attachment{encoder: s.Encoder, notes: s.Notes})
	} else if s.Encoder == nil || holds(n.Encoder, s.Encoder) {
		return nil
	}
	a, err := w.attached(ctx, w.lease.Sync)
	if err != nil {
		return err
	}
	a.encoder = s.Encoder
	return w.attach(ctx, n, a)
}

// attach stores the attachment of the next version.
func (w *work) attach(ctx context.Context, n *next, a attachment) (err error) {
	if n.Encoder != nil {
		w.lease.Litter()
	}
	n.Encoder, err = w.putWhole(ctx, n, encoderPart, slices.Concat(a.encoder, a.notes, a.gallery))
	digest := sha256.Sum256(a.encoder)
	n.Encoder.Digest, n.Encoder.NotesLength, n.Encoder.GalleryLength = digest[:], uint32(len(a.notes)), uint32(len(a.gallery))
	return err
}

// attached reads the work's attachment.
func (w *work) attached(ctx context.Context, get segment.Getter) (a attachment, err error) {
	stored := w.manifest.Encoder
	data, err := getWhole(ctx, get, w.scheme.Keys, encoderPart, stored)
	if err != nil {
		return a, err
	}
	gallery := len(data) - int(stored.GetGalleryLength())
	notes := gallery - int(stored.GetNotesLength())
	if notes < 0 {
		return a, fmt.Errorf("%w: the notes are cut short", ErrIntegrity)
	}
	part := func(data []byte) []byte { return append([]byte(nil), data...) }
	return attachment{part(data[:notes]), part(data[notes:gallery]), part(data[gallery:])}, nil
}

// putWhole seals data as one object, under the next version's key.
func (w *work) putWhole(ctx context.Context, n *next, part string, data []byte) (a *format.Attachment, err error) {
	slots := minEncoderSlots
	for slots < seal.SlotsFor(len(data)) {
		slots *= 4
	}
	a = &format.Attachment{Seed: seal.Random(seal.SeedBytes), Slots: uint32(slots)}
	a.Object, err = w.lease.Put(ctx, n.keys.Slots(a.Seed, part).SealAll(data, slots))
	return a, err
}

func getWhole(ctx context.Context, get segment.Getter, keys *seal.Keys, part string, stored *format.Attachment) ([]byte, error) {
	sealed, err := get(ctx, stored.GetObject(), int(stored.GetSlots())*seal.SlotBytes)
	if err != nil {
		return nil, err
	}
	return keys.Slots(stored.GetSeed(), part).OpenAll(sealed)
}
