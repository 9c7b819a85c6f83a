package sotto

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"testing"
	"time"
)

// FuzzStoreResponse splices bytes into one response of a store. Whatever the
// client was doing must then fail, or give the true result. Coverage varies from
// run to run, so fuzz with -fuzzminimizetime 1x.
func FuzzStoreResponse(f *testing.F) {
	r := newRogue(f)
	records := r.stock(f)
	query := Query{Vector: records[0].Vector, K: 2, Documents: true}
	truth, err := r.open(f).Collection("c").Search(f.Context(), query)
	check(f, err)

	search := func(ctx context.Context, t *testing.T, db *DB) error {
		hits, err := db.Collection("c").Search(ctx, query)
		if err == nil && !reflect.DeepEqual(hits, truth) || err != nil && hits != nil {
			t.Errorf("got %d wrong hits, and the error %v", len(hits), err)
		}
		return err
	}
	// Nothing vouches for a list or for a report of damage.
	list := func(ctx context.Context, _ *testing.T, db *DB) error { _, err := db.Collections(ctx); return err }
	audit := func(ctx context.Context, _ *testing.T, db *DB) error {
		_, err := db.Collection("c").Check(ctx)
		return err
	}
	written := 0
	write := func(ctx context.Context, t *testing.T, db *DB) error {
		written++
		c := db.Collection(fmt.Sprint("scratch", written))
		if _, err := c.Add(ctx, records[1]); err != nil {
			return err
		}
		got, err := c.Get(ctx, "r1")
		if err == nil && !reflect.DeepEqual(got, records[1:2]) {
			t.Errorf("wrote %v, and read %v", records[1], got)
		}
		return errors.Join(err, c.Drop(ctx))
	}
	raceAndWrite := func(ctx context.Context, t *testing.T, db *DB) error {
		r.lie("Commit", rogueNth(0, func(*rogueCall, func()) {})) // the empty response: not swapped
		defer r.lie("Commit", nil)
		return write(ctx, t, db)
	}
	targets := []struct {
		method string
		use    func(context.Context, *testing.T, *DB) error
	}{
		{"Begin", search}, {"Get", search}, {"Scan", search}, {"Fetch", search}, {"End", search},
		{"List", list}, {"Verify", audit}, {"Put", write}, {"Commit", write}, {"Drop", write}, {"Renew", raceAndWrite},
	}

	const all = 1<<32 - 1
	for target := range uint8(len(targets)) {
		f.Add(target, uint8(0), false, uint32(11), uint32(1), []byte{0x55})
		if !testing.Short() {
			f.Add(target, uint8(0), false, uint32(0), uint32(all), []byte{})
			f.Add(target, uint8(0), false, uint32(0), uint32(0), []byte("\x00\xff\xff\xff\xff"))
			f.Add(target, uint8(0), true, uint32(0), uint32(all), []byte(`{"code":"not_found"}`))
		}
	}
	f.Fuzz(func(t *testing.T, target, nth uint8, refuse bool, at, cut uint32, insert []byte) {
		chosen := targets[int(target)%len(targets)]
		r.lie(chosen.method, rogueNth(int(nth%16), func(call *rogueCall, honest func()) {
			honest()
			start := int(at % uint32(len(call.response)+1))
			end := start + int(min(cut, uint32(len(call.response)-start)))
			if call.response = slices.Concat(call.response[:start], insert, call.response[end:]); refuse {
				call.status = http.StatusInternalServerError
			}
		}))
		defer r.lie(chosen.method, nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		db := r.stranger(t).open(t)
		var err error
		calls := r.watch(t, db, func() { err = chosen.use(ctx, t, db) })
		if ctx.Err() != nil || len(calls.only(chosen.method)) == 0 {
			t.Errorf("the client hung, or never called %s: %v", chosen.method, err)
		}
	})
}
