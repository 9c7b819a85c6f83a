package sotto

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/identity"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/trust"
	"github.com/sottodb/sotto/internal/wire"
)

// Limits of one person's enrolment.
const (
	MaxLabelBytes = seal.MaxLabelBytes
	MaxTemplates  = 64
	// maxValues makes 256 KiB.
	maxValues = 64 << 10
)

// A Person is a label, and the templates that a biometric model made of them.
type Person struct {
	Label     string
	Templates [][]float32
}

func (p Person) check() error {
	switch {
	case p.Label == "" || len(p.Label) > MaxLabelBytes || !utf8.ValidString(p.Label) || strings.TrimSpace(p.Label) != p.Label ||
		strings.ContainsFunc(p.Label, unicode.IsControl):
		return fmt.Errorf("a label is 1 to %d bytes of UTF-8, with no control character or surrounding space", MaxLabelBytes)
	case len(p.Templates) < 1 || len(p.Templates) > MaxTemplates || len(p.Templates)*len(p.Templates[0]) > maxValues:
		return fmt.Errorf("a person is enrolled with 1 to %d templates, of up to %d KiB in all", MaxTemplates, 4*maxValues>>10)
	}
	for _, template := range p.Templates {
		if err := checkVector(template, len(p.Templates[0])); err != nil {
			return err
		} else if !slices.ContainsFunc(template, func(x float32) bool { return x != 0 }) {
			return errors.New("a template is all zeros")
		}
	}
	return nil
}

// Enrol leaves each person's templates in the collection's inbox, signed with this
// client's key and encrypted to the collection's key holders. It is for a [Device]: the
// client needs only the owner's fingerprint in [Options.Owners], and can read nothing,
// not even whether [Collection.TakeIn] later accepts a person.
//
// If any person is invalid, none is sent. It returns how many were.
func (c *Collection) Enrol(ctx context.Context, people ...Person) (sent int, _ error) {
	for _, p := range people {
		if err := p.check(); err != nil {
			return 0, invalidError{fmt.Errorf("%.80q: %w", p.Label, err)}
		}
	}
	envelope, err := c.envelope(ctx, false)
	if err != nil {
		return 0, err
	}
	for _, p := range people {
		// The random bits tell apart two enrolments of one millisecond.
		const random = 1<<20 - 1
		stamp := time.Now().UnixNano()&^random | int64(binary.LittleEndian.Uint32(seal.Random(4)))&random
		parcel, err := seal.NewParcel(&format.Enrolment{
			Collection: envelope.Id, Epoch: envelope.Epoch, Stamp: stamp,
			Label: p.Label, Dimension: uint32(len(p.Templates[0])), Values: slices.Concat(p.Templates...),
		}, c.db.user, envelope.Recipients)
		if err == nil {
			err = c.db.link.Deliver(ctx, c.name, parcel)
		}
		if err != nil {
			return sent, err
		}
		sent++
	}
	return sent, nil
}

// AcceptAsDevice is [Collection.Accept] for a client that only enrols.
func (c *Collection) AcceptAsDevice(ctx context.Context) error {
	_, err := c.envelope(ctx, true)
	return err
}

// envelope returns the owner's word on who holds the key. A device remembers the latest
// epoch, as a key holder does, so that a store cannot bring back a removed recipient.
func (c *Collection) envelope(ctx context.Context, accept bool) (*format.Envelope, error) {
	if err := wire.CheckCollection(c.name); err != nil {
		return nil, err
	}
	memory := c.db.memoryOf(c.name, ".json.device")
	known, err := memory.Read()
	if err != nil {
		return nil, err
	}
	signed, err := c.db.link.Envelope(ctx, c.name)
	if err != nil {
		return nil, err
	} else if len(signed) == 0 {
		return nil, c.notFound()
	}
	e, err := seal.Verify(c.name, signed, func(owner string) bool { return slices.Contains(c.db.owners, owner) || owner == known.Owner })
	if err != nil {
		return nil, fmt.Errorf("collection %s: %w", c.name, err)
	}
	seen := trust.State{ID: hex.EncodeToString(e.Id), Owner: identity.Fingerprint(e.Owner), Epoch: e.Epoch, Key: e.Commitment, Version: e.Epoch}
	switch {
	case accept:
		err = memory.Replace(seen)
	case known.Check(seen, nil) != nil:
		err = fmt.Errorf("collection %s: %w: it is another one, or is back under an earlier key", c.name, ErrRollback)
	case seen.Version > known.Version:
		err = memory.Advance(seen, nil)
	}
	return e, err
}
