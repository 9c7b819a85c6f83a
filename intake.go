package sotto

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/identity"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/view"
	"github.com/sottodb/sotto/internal/wire"
)

// The reasons for which an enrolment is refused, beside a fault in its templates.
var (
	ErrUnknownDevice   = errors.New("its device is unknown, or has been revoked")
	ErrReplay          = errors.New("it was seen before, or is older than too many others of its device")
	ErrAlreadyEnrolled = errors.New("that person is already enrolled")
)

const (
	// stampsKept is by how many others an enrolment may be overtaken.
	stampsKept = 256
	// maxClockLead keeps a wrong clock from shutting its device out for long.
	maxClockLead = 24 * time.Hour
)

// An Intake is what became of one parcel of an inbox.
type Intake struct {
	// Device is its name or, if that is unknown, its fingerprint. Label and Templates are
	// set only for a known device.
	Device, Label string
	Templates     int
	// Refusal is nil if the person is now enrolled.
	Refusal error
	// BeforeRekey is set if anyone whom a rekey has removed could read the parcel. If its
	// device sent it after that rekey, the store is hiding the rekey from the device.
	BeforeRekey bool
}

// Waiting names the collections that have something to [Collection.TakeIn].
func (db *DB) Waiting(ctx context.Context) ([]string, error) { return db.link.Waiting(ctx) }

// TakeIn empties the collection's inbox. Each template of an accepted person becomes a
// record, with their label and the device's name as metadata. A device can neither
// replace nor add to anyone's, and the server cannot tell whether one tried.
//
// The intakes that it returns have happened, even if it then fails.
func (c *Collection) TakeIn(ctx context.Context) (done []Intake, _ error) {
	if err := wire.CheckCollection(c.name); err != nil {
		return nil, err
	}
	// One call takes at most about an inbox, however a store goes on.
	for after, seen := "", 0; seen < wire.MaxInboxParcels; {
		page, err := c.db.link.Collect(ctx, c.name, after)
		if err != nil || len(page) == 0 {
			return done, err
		}
		after, seen = page[len(page)-1].Name, seen+len(page)
		parcels := make([]parcel, len(page))
		parallel.Each(len(page), func(i int) {
			parcels[i].name = page[i].Name
			parcels[i].Enrolment, parcels[i].device, parcels[i].err = seal.OpenParcel(page[i].Data, c.db.user)
		})
		slices.SortStableFunc(parcels, func(a, b parcel) int { return cmp.Compare(a.GetStamp(), b.GetStamp()) })

		var in intake
		err = c.changeNext(ctx, func(w *work, v *contents, n *next) ([]segment.Entry, error) {
			in = intake{contents: v, dimension: v.scheme.Dimension}
			return in.plan(ctx, w, n, parcels)
		})
		if err != nil {
			return done, err
		}
		// If this fails, the parcels come again, as replays.
		if done = append(done, in.outcomes...); len(in.settled) > 0 {
			if err := c.db.link.Discard(ctx, c.name, in.settled); err != nil {
				return done, err
			}
		}
	}
	return done, nil
}

type parcel struct {
	*format.Enrolment
	name, device string
	err          error
}

func (p parcel) person() Person {
	return Person{p.Label, slices.Collect(slices.Chunk(p.Values, max(1, int(p.Dimension))))}
}

// An intake is some parcels on one version.
type intake struct {
	*contents
	gallery   storedGallery
	dimension int
	// enrolled holds the skeletons of those labels, among the parcels', that are taken.
	enrolled map[string]bool

	entries  []segment.Entry
	outcomes []Intake
	settled  []string
}

func (in *intake) plan(ctx context.Context, w *work, n *next, parcels []parcel) ([]segment.Entry, error) {
	if !isFilterable(LabelField, in.manifest.Filterable) {
		return nil, fmt.Errorf("people cannot be enrolled in a collection whose field %q is not filterable", LabelField)
	}
	attached, err := w.attached(ctx, w.lease.Sync)
	if err != nil {
		return nil, err
	}
	if in.gallery, err = decodeGallery(attached.gallery); err != nil {
		return nil, err
	}
	names := map[string]string{}
	for name, device := range in.gallery.Devices {
		names[device.Fingerprint] = name
	}
	in.findEnrolled(parcels, names)
	for _, p := range parcels {
		// The owner can open every honest parcel. Others may have come after it was sealed.
		if errors.Is(p.err, identity.ErrNotRecipient) && w.checkOwner(in.scheme.Keys) != nil {
			continue
		}
		outcome := Intake{Device: cmp.Or(names[p.device], p.device), Refusal: ErrUnknownDevice}
		if p.err != nil {
			outcome.Refusal = seal.ErrBadParcel
		} else if names[p.device] != "" {
			outcome.Label, outcome.Templates, outcome.Refusal = p.Label, len(p.person().Templates), in.take(p, outcome.Device)
			outcome.BeforeRekey = p.Epoch < in.scheme.Keys.Epoch
		}
		in.outcomes, in.settled = append(in.outcomes, outcome), append(in.settled, p.name)
	}
	if len(in.entries) == 0 {
		return nil, nil
	}
	if attached.gallery, err = in.gallery.encode(); err != nil {
		return nil, err
	}
	return in.entries, w.attach(ctx, n, attached)
}

// take adds the entries of a known device's parcel, or says why not.
func (in *intake) take(p parcel, device string) error {
	person := p.person()
	if err := person.check(); err != nil {
		return err
	}
	switch {
	case !bytes.Equal(p.Collection, in.scheme.Keys.Id):
		return errors.New("it was made for another collection")
	case time.Until(time.Unix(0, p.Stamp)) > maxClockLead:
		return errors.New("its device's clock is more than a day ahead")
	}
	var entries []segment.Entry
	for i, template := range person.Templates {
		// A device cannot choose an id, and so cannot aim at another record.
		id := fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendln(nil, p.device, p.Stamp, i)))
		record := Record{ID: id, Vector: template, Metadata: map[string]any{LabelField: p.Label, "device": device}}
		e, err := putEntry(record, in.dimension, in.manifest.Filterable)
		if err = cmp.Or(err, in.gallery.Calibration.admits(template)); err != nil {
			return err
		}
		entries = append(entries, e)
	}
	if !in.gallery.mark(p.device, p.Stamp) {
		return ErrReplay
	}
	var refusal error
	if label := skeleton(p.Label); in.enrolled[label] {
		refusal = ErrAlreadyEnrolled
		for i, e := range entries {
			entries[i] = e.Void()
		}
	} else {
		in.enrolled[label] = true
	}
	in.entries, in.dimension = append(in.entries, entries...), len(person.Templates[0])
	return refusal
}

// mark notes a device's enrolment as taken, and reports whether it was new. That keeps a
// store from enrolling again someone who has since been deleted.
func (g storedGallery) mark(device string, stamp int64) bool {
	s := cmp.Or(g.taken[device], &format.Stamps{Floor: math.MinInt64})
	at, found := slices.BinarySearch(s.Latest, stamp)
	if found || stamp <= s.Floor {
		return false
	}
	if g.taken[device], s.Latest = s, slices.Insert(s.Latest, at, stamp); len(s.Latest) > stampsKept {
		s.Floor, s.Latest = s.Latest[0], s.Latest[1:]
	}
	return true
}

func (in *intake) findEnrolled(parcels []parcel, devices map[string]string) {
	wanted := map[string]bool{}
	for _, p := range parcels {
		if devices[p.device] != "" {
			wanted[skeleton(p.Label)] = true
		}
	}
	if in.enrolled = map[string]bool{}; len(wanted) == 0 {
		return
	}
	var mu sync.Mutex
	in.Live.Keep(func(r view.Ref) bool {
		metadata, _ := in.Metadata(r)
		for _, value := range gjson.GetBytes(metadata, LabelField).Array() {
			labels := []string{value.String()}
			if value.Type == gjson.Number {
				labels = append(labels, value.Raw) // a claim names 7.0 as it is written
			}
			for _, label := range labels {
				if label = skeleton(label); wanted[label] {
					mu.Lock()
					in.enrolled[label] = true
					mu.Unlock()
				}
			}
		}
		return false
	})
}

// skeleton is the same for labels that differ only in case, spacing, invisible
// characters or Unicode's compatible forms. Other systems may take those for one person.
func skeleton(label string) string {
	if strings.ContainsFunc(label, func(r rune) bool { return r > unicode.MaxASCII }) {
		label = strings.Map(func(r rune) rune {
			if unicode.In(r, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
				return -1
			}
			return r
		}, label)
		label = norm.NFKC.String(cases.Fold().String(norm.NFKC.String(label)))
	}
	return strings.Join(strings.Fields(strings.ToLower(label)), " ")
}
