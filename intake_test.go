package sotto

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

// visitor is someone with a key of their own, who trusts the site's user.
func (s *site) visitor(t testing.TB) *site {
	v := *s
	v.key, v.options.Owners = need(NewKey())(t), []string{s.key.Fingerprint()}
	v.options.StateDir, v.options.CacheDir = t.TempDir(), t.TempDir()
	return &v
}

// newGallery returns an empty collection, and a device that may enrol in it.
func newGallery(t *testing.T, s *site) (owner, device *Collection) {
	owner, device = s.collection(t), s.visitor(t).collection(t)
	check(t, owner.Create(t.Context(), Settings{}))
	allow(t, owner, "door", device)
	return owner, device
}

func allow(t *testing.T, owner *Collection, name string, device *Collection) {
	check(t, owner.EditGallery(t.Context(), func(g *Gallery) error {
		g.Devices[name] = Device{Fingerprint: strings.ToUpper(device.db.owners[0])}
		return nil
	}))
}

func person(label string, templates int) Person {
	p := Person{Label: label}
	for _, r := range randomRecords(uint64(len(label)), templates, 4) {
		p.Templates = append(p.Templates, r.Vector)
	}
	return p
}

// wantIntake takes an inbox in. Each outcome is empty, or part of a refusal.
func wantIntake(t *testing.T, c *Collection, records int, outcomes ...string) {
	t.Helper()
	done := need(c.TakeIn(t.Context()))(t)
	if !slices.EqualFunc(done, outcomes, func(in Intake, want string) bool {
		return (in.Refusal == nil) == (want == "") && strings.Contains(fmt.Sprint(in.Refusal), want)
	}) {
		t.Errorf("got %v, want %q", done, outcomes)
	}
	if count := need(c.Count(t.Context(), nil))(t); count != records {
		t.Errorf("there are %d records, want %d", count, records)
	}
}

func waitingParcels(t *testing.T, c *Collection) []*wire.Parcel {
	return need(c.db.link.Collect(t.Context(), c.name, ""))(t)
}

func TestADeviceEnrolsAndReadsNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		ctx := t.Context()
		owner, device := newGallery(t, s)
		first := person("p1", 3)
		need(device.Enrol(ctx, first, person("p22", 1)))(t)
		wantEqual(t, "waiting", need(owner.db.Waiting(ctx))(t), []string{"c"})
		wantIntake(t, owner, 4, "", "")
		wantEqual(t, "waiting", need(owner.db.Waiting(ctx))(t), nil)
		hit := need(owner.Search(ctx, Query{Vector: first.Templates[2], K: 1, Vectors: true}))(t)[0]
		if hit.Metadata[LabelField] != "p1" || hit.Metadata["device"] != "door" || !slices.Equal(hit.Vector, first.Templates[2]) {
			t.Errorf("got %v", hit)
		}
		if _, err := device.Count(ctx, nil); !errors.Is(err, ErrWrongKey) {
			t.Errorf("a device's read gave %v", err)
		}
		stranger := s.visitor(t)
		stranger.options.Owners = nil
		if _, err := stranger.collection(t).Enrol(ctx, first); !errors.Is(err, ErrWrongKey) {
			t.Errorf("with no owner pinned: %v", err)
		}
	})
}

func TestNobodyIsEnrolledTwice(t *testing.T) {
	ctx := t.Context()
	owner, device := newGallery(t, newSite(t))
	need(owner.Add(ctx, Record{Vector: []float32{1, 2, 3, 4}, Metadata: map[string]any{LabelField: "Café 9"}},
		Record{Vector: []float32{1, 2, 3, 4}, Metadata: map[string]any{LabelField: 7}}))(t)
	before := need(exported(ctx, owner))(t)
	for _, label := range []string{"Café 9", "CAFÉ  9", "Cafe\u0301 9", "Ca\u200bfé ９", "7"} {
		need(device.Enrol(ctx, person(label, 2)))(t)
		wantIntake(t, owner, 2, "already enrolled")
	}
	wantEqual(t, "records", need(exported(ctx, owner))(t), before)

	need(device.Enrol(ctx, person("new", 2)))(t)
	time.Sleep(3 * time.Millisecond)
	need(device.Enrol(ctx, person("NEW", 1)))(t)
	wantIntake(t, owner, 4, "", "already enrolled")
}

func TestAReplayIsRefusedEvenAfterADeletion(t *testing.T) {
	ctx := t.Context()
	owner, device := newGallery(t, newSite(t))
	var recorded []*wire.Parcel
	for _, outcome := range []string{"", "already enrolled"} {
		need(device.Enrol(ctx, person("p1", 2)))(t)
		recorded = append(recorded, waitingParcels(t, owner)...)
		wantIntake(t, owner, 2, outcome)
	}
	need(owner.DeleteWhere(ctx, Filter{LabelField: "p1"}))(t)
	replay := func(records int) {
		t.Helper()
		for _, p := range recorded {
			check(t, owner.db.link.Deliver(ctx, "c", p.Data))
		}
		wantIntake(t, owner, records, "seen before", "seen before")
	}
	replay(0)

	// Nor after a rekey, under another name, or once the two are long forgotten.
	check(t, owner.Rekey(ctx))
	check(t, owner.EditGallery(ctx, func(g *Gallery) error { clear(g.Devices); return nil }))
	allow(t, owner, "gate", device)
	replay(0)
	var crowd []Person
	for i := range stampsKept + 1 {
		crowd = append(crowd, person(fmt.Sprint("q", i), 1))
	}
	need(device.Enrol(ctx, crowd...))(t)
	wantIntake(t, owner, len(crowd), make([]string, len(crowd))...)
	replay(len(crowd))
}

func TestParcelsThatAreRefused(t *testing.T) {
	ctx, s := t.Context(), newSite(t)
	owner, device := newGallery(t, s)
	need(device.Enrol(ctx, person("p1", 1)))(t)
	sound := waitingParcels(t, owner)[0].Data
	wantIntake(t, owner, 1, "")

	forge := func(change func(*format.Enrolment)) []byte {
		e := &format.Enrolment{Collection: owner.last.Load().scheme.Keys.Id, Stamp: time.Now().UnixNano(), Label: "x", Dimension: 4, Values: []float32{1, 2, 3, 4}}
		change(e)
		return need(seal.NewParcel(e, device.db.user, []string{s.key.Recipient()}))(t)
	}
	flipped := slices.Clone(sound)
	flipped[len(flipped)-1] ^= 1
	for _, test := range []struct {
		parcel []byte
		want   string
	}{
		{[]byte("junk"), "damaged or forged"}, {flipped, "damaged or forged"},
		{need(seal.NewParcel(new(format.Enrolment), device.db.user, []string{device.db.user.Recipient()}))(t), "damaged or forged"},
		{forge(func(e *format.Enrolment) { e.Collection = seal.Random(16) }), "another collection"},
		{forge(func(e *format.Enrolment) { e.Stamp = math.MaxInt64 }), "clock"},
		{forge(func(e *format.Enrolment) { e.Dimension = 2 }), "has 2 dimensions"},
		{forge(func(e *format.Enrolment) { e.Dimension = 0 }), "dimensions"},
		{forge(func(e *format.Enrolment) { e.Dimension = 3 }), "dimensions"},
		{forge(func(e *format.Enrolment) { e.Values = nil }), "1 to 64 templates"},
		{forge(func(e *format.Enrolment) { e.Values[0] = float32(math.NaN()) }), "finite"},
		{forge(func(e *format.Enrolment) { clear(e.Values) }), "all zeros"},
		{forge(func(e *format.Enrolment) { e.Label = "a\nb" }), "control character"},
	} {
		check(t, owner.db.link.Deliver(ctx, "c", test.parcel))
		wantIntake(t, owner, 1, test.want)
	}

	need(s.visitor(t).collection(t).Enrol(ctx, person("p2", 1)))(t)
	need(device.Enrol(ctx, person("p3", 1)))(t)
	check(t, owner.EditGallery(ctx, func(g *Gallery) error { delete(g.Devices, "door"); return nil }))
	wantIntake(t, owner, 1, "revoked", "revoked")

	_, err := device.Enrol(ctx, person("fine", 1), person(" padded", 1))
	if wantError(t, err, "surrounding space"); len(waitingParcels(t, owner)) > 0 {
		t.Error("an invalid call sent something")
	}
}

func TestARemovedRecipientGetsNoMoreEnrolments(t *testing.T) {
	ctx, r := t.Context(), newRogue(t)
	owner, device := newGallery(t, r.site)
	friend := r.visitor(t)

	// A recipient who came later leaves a parcel to those who can open it.
	need(device.Enrol(ctx, person("p1", 1)))(t)
	check(t, owner.Share(ctx, friend.key.Recipient()))
	need(device.Enrol(ctx, person("p2", 1)))(t)
	wantIntake(t, friend.collection(t), 1, "")
	wantIntake(t, owner, 2, "")

	old := need(owner.db.link.Envelope(ctx, "c"))(t)
	check(t, owner.Rekey(ctx, friend.key.Recipient()))
	need(device.Enrol(ctx, person("p3", 1)))(t)
	if _, _, err := seal.OpenParcel(waitingParcels(t, owner)[0].Data, friend.key.identity); err == nil {
		t.Error("the removed recipient opened a parcel")
	}
	r.lie("Envelope", func(call *rogueCall, _ func()) { call.response = rogueEncode(&wire.EnvelopeResponse{Envelope: old}) })
	if _, err := device.Enrol(ctx, person("p4", 1)); !errors.Is(err, ErrRollback) {
		t.Errorf("an old envelope gave %v", err)
	}
	check(t, device.AcceptAsDevice(ctx))
	need(device.Enrol(ctx, person("p4", 1)))(t)
}

func TestEnrolmentsLookAlike(t *testing.T) {
	expectAlike(t, map[string]Person{
		"new": person("p2", 4), "enrolled": person("p1", 4), "a long label": person(strings.Repeat("n", MaxLabelBytes), 4),
	}, func(p Person) string {
		ctx, r := t.Context(), newRogue(t)
		owner, device := newGallery(t, r.site)
		need(device.Enrol(ctx, person("p1", 1)))(t)
		r.watch(t, owner.db, func() { wantIntake(t, owner, 1, "") })
		sent := r.watch(t, device.db, func() { need(device.Enrol(ctx, p))(t) })
		if request := sent.only("Deliver")[0].request; len(p.Label) > 8 && bytes.Contains(request, []byte(p.Label)) ||
			bytes.Contains(request, device.db.user.Signer()[32:]) {
			t.Error("a parcel shows its label or its device")
		}
		taken := r.watch(t, owner.db, func() { need(owner.TakeIn(ctx))(t) })
		// The lease ends in the background, beside the calls that follow.
		return sent.shape() + slices.DeleteFunc(taken, func(call *rogueCall) bool { return call.method == "End" }).shape()
	})
}

func TestRacingKeyHoldersEnrolEachPersonOnce(t *testing.T) {
	ctx, s := t.Context(), newSite(t)
	owner, device := newGallery(t, s)
	var racers sync.WaitGroup
	for range 3 {
		c := s.collection(t)
		racers.Go(func() {
			for i := range 5 {
				_, sendErr := device.Enrol(ctx, person(fmt.Sprint("p", i), 2))
				if _, err := c.TakeIn(ctx); errors.Join(sendErr, err) != nil {
					t.Error(sendErr, err)
				}
			}
		})
	}
	racers.Wait()
	wantIntake(t, owner, 10)
}

func FuzzOpenParcel(f *testing.F) {
	key := need(NewKey())(f)
	sound := need(seal.NewParcel(&format.Enrolment{Label: "p1"}, key.identity, []string{key.Recipient()}))(f)
	f.Add(sound)
	f.Fuzz(func(t *testing.T, data []byte) {
		if e, device, err := seal.OpenParcel(data, key.identity); err == nil && (e.Label != "p1" || device != key.Fingerprint()) {
			t.Errorf("a changed parcel opened as %v from %s", e, device)
		}
	})
}

func TestANumberIsEnrolledAsItIsWritten(t *testing.T) {
	ctx := t.Context()
	owner, device := newGallery(t, newSite(t))
	for i, label := range []string{"7.0", "1.50", "1e3"} {
		need(owner.Add(ctx, Record{Vector: []float32{1, 2, 3, 4}, Metadata: map[string]any{LabelField: json.Number(label)}}))(t)
		need(device.Enrol(ctx, person(label, 1)))(t)
		wantIntake(t, owner, i+1, "already enrolled")
	}
}

func TestARekeyThatIsHiddenFromADeviceShows(t *testing.T) {
	ctx, r := t.Context(), newRogue(t)
	owner, device := newGallery(t, r.site)
	old := need(owner.db.link.Envelope(ctx, "c"))(t)
	check(t, owner.Rekey(ctx))
	for _, hidden := range []bool{true, false} {
		r.lie("Envelope", func(call *rogueCall, honest func()) {
			if honest(); hidden {
				call.response = rogueEncode(&wire.EnvelopeResponse{Envelope: old})
			}
		})
		need(device.Enrol(ctx, person(fmt.Sprint(hidden), 1)))(t)
		if in := need(owner.TakeIn(ctx))(t)[0]; in.Refusal != nil || in.BeforeRekey != hidden {
			t.Errorf("hidden is %v: got %+v", hidden, in)
		}
	}
}
