package gateway_test

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/biometric"
	"github.com/sottodb/sotto/gateway"
)

func TestCallersGetDecisionsAndNothingElse(t *testing.T) {
	ctx, s := t.Context(), newSite(t)
	db, g := s.open(t), s.start(t)
	faces := db.Collection("faces")
	for _, c := range []*sotto.Collection{faces, db.Collection("other")} {
		need(c.Add(ctx, sotto.Record{Vector: []float32{1, 0}, Metadata: object{"label": "p1"}}))(t)
	}
	door, doorCaller := biometric.NewCaller(100, false)
	desk, deskCaller := biometric.NewCaller(3, true)
	edit := func(change func(*sotto.Gallery)) {
		check(t, faces.EditGallery(ctx, func(g *sotto.Gallery) error { change(g); return nil }))
	}
	expect := func(token, path, body string, status int, want string) {
		t.Helper()
		r := request("POST", path, body)
		r.Header.Del("X-Chroma-Token")
		r.Header.Set("Authorization", "Bearer "+token)
		if got, answer := g.send(r); got != status || !strings.Contains(answer, want) || status == http.StatusOK && answer != want+"\n" {
			t.Errorf("%s %.80s: got %d %s, want %d %s", path, body, got, answer, status, want)
		}
	}
	const verify, identify = "/sotto/v1/galleries/faces/verify", "/sotto/v1/galleries/faces/identify"
	const claim, probe = `{"label": "p1", "vector": [1, 0.1]}`, `{"vector": [1, 0.1]}`
	expect(door, verify, claim, 401, "wrong or revoked")
	edit(func(g *sotto.Gallery) { g.Callers["door"], g.Callers["desk"] = doorCaller, deskCaller })
	expect(door, verify, claim, 409, "sotto calibrate")
	edit(func(g *sotto.Gallery) { g.Calibration = &sotto.Calibration{Threshold: 0.9} })

	expect(door, verify, claim, 200, `{"match":true,"label":"p1"}`)
	expect(door, verify, `{"label": "p1", "vector": [1, 1]}`, 200, `{"match":false}`)
	expect(door, verify, `{"label": "nobody", "vector": [1, 0]}`, 200, `{"match":false}`)
	expect(door, verify, `{"label": "p1", "vector": [1, 1], "threshold": 0}`, 200, `{"match":false}`)
	expect(door, verify, `{"label": {"$ne": ""}, "vector": [1, 0]}`, 422, "label")
	expect(door, verify, probe, 400, "verify takes")
	expect(door, verify, `{"label": "p1", "vector": [1, null]}`, 400, "is null")
	expect(door, verify, `{"label": "p1", "vector": [1]}`, 400, "1 dimensions")
	expect(door, verify, strings.Repeat(" ", 2<<20)+claim, 413, "larger than")
	expect(door, identify, probe, 403, "only verify")
	for _, path := range []string{"/sotto/v1/galleries/other/verify", "/sotto/v1/galleries/none/verify", collections, "/sotto/v1/collections/x/search"} {
		expect(door, path, claim, 401, "token")
	}
	expect("", verify, claim, 401, "missing")

	expect(desk, identify, probe, 200, `{"match":true,"label":"p1"}`)
	expect(desk, identify, `{"vector": [0, 1]}`, 200, `{"match":false}`)
	expect(desk, verify, claim, 200, `{"match":true,"label":"p1"}`)
	expect(desk, verify, claim, 429, "3 decisions a day")
	expect(token, identify, probe, 200, `{"match":true,"label":"p1"}`)

	edit(func(g *sotto.Gallery) { delete(g.Callers, "door") })
	expect(door, verify, claim, 401, "revoked")
}

func TestTheGatewayTakesInEnrolments(t *testing.T) {
	s := newSite(t)
	db, device := s.open(t), need(sotto.NewKey())(t)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	faces := db.Collection("faces")
	check(t, faces.Create(ctx, sotto.Settings{}))
	check(t, faces.EditGallery(ctx, func(g *sotto.Gallery) error {
		g.Devices["door"] = sotto.Device{Fingerprint: device.Fingerprint()}
		return nil
	}))
	g, listener, served := need(gateway.New(db, gateway.Config{Token: token}))(t), need(net.Listen("tcp", "127.0.0.1:0"))(t), make(chan error)
	go func() { served <- g.Serve(ctx, listener) }()

	door := need(sotto.Open(s.address, device, &sotto.Options{StateDir: t.TempDir(), Owners: []string{s.key.Fingerprint()}}))(t)
	defer door.Close()
	need(door.Collection("faces").Enrol(ctx, sotto.Person{Label: "p1", Templates: [][]float32{{1, 0}}}))(t)
	for need(faces.Count(ctx, sotto.Filter{"label": "p1"}))(t) == 0 { // until ctx fails it
		time.Sleep(20 * time.Millisecond)
	}
	stop()
	check(t, <-served)
}
