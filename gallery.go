package sotto

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/identity"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

// LabelField is the metadata field that holds a record's class, or whose template it is.
const LabelField = "label"

// A Gallery is what a collection of biometric templates keeps beside its records.
// It is sealed like them. Package biometric matches against such a collection.
type Gallery struct {
	// Devices may enrol people, and are known by name.
	Devices map[string]Device `json:"devices,omitempty"`
	// Callers get decisions from a gateway, and nothing else.
	Callers     map[string]Caller `json:"callers,omitempty"`
	Calibration *Calibration      `json:"calibration,omitempty"`
}

// A Device holds no key of the collection. See [Collection.Enrol].
type Device struct {
	// Fingerprint is that of the device's own [Key].
	Fingerprint string    `json:"fingerprint"`
	Added       time.Time `json:"added"`
}

// A Caller is a token for a gateway.
type Caller struct {
	// Hash is the SHA-256 of the token.
	Hash []byte `json:"sha256"`
	// Quota is the number of decisions a day.
	Quota int `json:"quota"`
	// Identify lets it learn who a probe is, beyond whether a claim is true.
	Identify bool      `json:"identify"`
	Added    time.Time `json:"added"`
}

// A Calibration is the threshold of a match, and the rate that it was chosen for.
type Calibration struct {
	// Threshold is the lowest cosine or, under L2, the greatest distance.
	Threshold      float64 `json:"threshold"`
	FalseMatchRate float64 `json:"false_match_rate"`
	// Length is the templates' median under L2, and is otherwise 0. Normalised is set
	// if they have no other.
	Length     float64 `json:"length,omitempty"`
	Normalised bool    `json:"normalised,omitempty"`
}

// admits refuses a device's template whose length is unlike the others'. A short one is
// near everyone, and many long ones move the centre until scores tell nobody apart.
func (c *Calibration) admits(template []float32) error {
	if c == nil || c.Length == 0 {
		return nil
	}
	if ratio := math.Sqrt(metric.Dot.Score(template, template)) / c.Length; ratio > 4 || c.Normalised && math.Abs(ratio-1) > 0.01 {
		return fmt.Errorf("a template is %.3g times as long as those that were calibrated", ratio)
	}
	return nil
}

// maxMembers bounds a gallery's devices, and its callers.
const maxMembers = 1024

// Gallery returns the collection's, which is at first empty.
func (c *Collection) Gallery(ctx context.Context) (Gallery, error) {
	w, err := c.begin(ctx, intent{})
	if err != nil {
		return Gallery{}, err
	}
	defer w.end()
	a, err := w.attached(ctx, w.lease.Sync)
	if err != nil {
		return Gallery{}, err
	}
	g, err := decodeGallery(a.gallery)
	return g.Gallery, err
}

// EditGallery stores what edit makes of the collection's. It calls edit again
// whenever another writer comes first. Deleting a device or a caller revokes it.
func (c *Collection) EditGallery(ctx context.Context, edit func(*Gallery) error) error {
	return c.editAttachment(ctx, func(a *attachment) error {
		g, err := decodeGallery(a.gallery)
		if err != nil {
			return err
		}
		if err := edit(&g.Gallery); err != nil {
			return err
		}
		if err := g.check(); err != nil {
			return invalidError{err}
		}
		a.gallery, err = g.encode()
		return err
	})
}

// check also gives each fingerprint its one spelling.
func (g Gallery) check() (err error) {
	if max(len(g.Devices), len(g.Callers)) > maxMembers {
		return fmt.Errorf("a collection has at most %d devices, and as many callers", maxMembers)
	}
	checkName := func(name string) error {
		if wire.CheckCollection(name) != nil {
			return fmt.Errorf("invalid name %.120q: devices and callers are named like collections", name)
		}
		return nil
	}
	names := map[string]string{}
	for name, device := range g.Devices {
		if device.Fingerprint, err = identity.CanonicalFingerprint(device.Fingerprint); err != nil {
			return err
		} else if err := checkName(name); err != nil {
			return err
		} else if other, taken := names[device.Fingerprint]; taken {
			return fmt.Errorf("devices %s and %s have one key: give each its own", min(name, other), max(name, other))
		}
		g.Devices[name], names[device.Fingerprint] = device, name
	}
	for name, caller := range g.Callers {
		if err := checkName(name); err != nil {
			return err
		} else if caller.Quota < 1 {
			return fmt.Errorf("the quota of caller %s must be at least 1", name)
		}
	}
	return nil
}

// A storedGallery also remembers which enrolments were taken in.
type storedGallery struct {
	Gallery
	taken map[string]*format.Stamps
}

func decodeGallery(data []byte) (storedGallery, error) {
	stored := &format.Gallery{Settings: []byte("{}")}
	if len(data) > 0 {
		if err := seal.Decode(data, stored); err != nil {
			return storedGallery{}, err
		}
	}
	g := storedGallery{Gallery{Devices: map[string]Device{}, Callers: map[string]Caller{}}, stored.Taken}
	if g.taken == nil {
		g.taken = map[string]*format.Stamps{}
	}
	return g, json.Unmarshal(stored.Settings, &g.Gallery)
}

func (g storedGallery) encode() ([]byte, error) {
	settings, err := json.Marshal(g.Gallery)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&format.Gallery{Settings: settings, Taken: g.taken})
}
