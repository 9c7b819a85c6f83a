package server

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/wire"
)

func (c client) deliver(parcel []byte) error {
	return errOf(c.Deliver(c.ctx, &wire.DeliverRequest{Collection: c.collection, Parcel: parcel}))
}

func (c client) collect(after string) ([]*wire.Parcel, error) {
	res, err := c.Collect(c.ctx, &wire.CollectRequest{Collection: c.collection, After: after})
	return res.GetParcels(), err
}

func (c client) waiting(t *testing.T) string {
	res, err := c.Waiting(c.ctx, &wire.ListRequest{})
	check(t, err)
	return strings.Join(res.Collections, " ")
}

func TestAnInboxIsReadInPages(t *testing.T) {
	bothWays(t, func(t *testing.T, s *Store, c client) {
		wantCode(t, c.deliver(one), connect.CodeFailedPrecondition, "does not exist")
		check(t, c.write(one))
		wantCode(t, c.deliver(nil), connect.CodeInvalidArgument, "1 to")
		wantCode(t, c.deliver(make([]byte, wire.MaxParcelBytes+1)), connect.CodeInvalidArgument, "1 to")
		const parcels = 20
		for i := range parcels {
			check(t, c.deliver(random(byte(i), wire.MaxParcelBytes)))
		}
		names, pages := []string{"../../format", "../../collections/c/head"}, 0
		for after := ""; ; pages++ {
			page, err := c.collect(after)
			if check(t, err); len(page) == 0 {
				break
			}
			for _, p := range page {
				if !bytes.Equal(p.Data, random(byte(len(names)-2), wire.MaxParcelBytes)) {
					t.Fatalf("parcel %d is another one", len(names)-2)
				}
				names, after = append(names, p.Name), p.Name
			}
		}
		if len(names)-2 != parcels || pages != 4 || c.waiting(t) != "c" {
			t.Errorf("%d parcels came in %d pages, and %q is waiting", len(names)-2, pages, c.waiting(t))
		}
		check(t, errOf(c.Discard(c.ctx, &wire.DiscardRequest{Collection: c.collection, Names: names})))
		if c.wantContents(t, one); c.waiting(t) != "" || !exists(s.file("format")) {
			t.Error("a discard left parcels, or reached outside the inbox")
		}
	})
}

func TestAFullInboxIsRefusedAndADropEmptiesIt(t *testing.T) {
	s := newStore(t)
	address, _ := serve(t, s, Config{})
	c := local(t, s)
	check(t, c.write(one))
	check(t, c.deliver(one))
	for i := range wire.MaxInboxParcels - 1 {
		check(t, os.WriteFile(s.file("inboxes", "c", fmt.Sprintf("%016x-AAAAAAAAAAAAAAAA", i)), nil, 0o600))
	}
	wantCode(t, c.deliver(one), connect.CodeResourceExhausted, "is full")
	for _, role := range []Role{RoleEnrol, RoleRead} {
		if got := dial(t, address, createToken(t, s, string(role), role)).waiting(t); got != "" {
			t.Errorf("a token to %s sees that %q is waiting", role, got)
		}
	}
	if check(t, c.drop()); c.waiting(t) != "" {
		t.Error("parcels outlived their collection")
	}
}

func TestABackupKeepsOnlyParcelsThatWait(t *testing.T) {
	s, dest := newStore(t), newStore(t)
	c := local(t, s)
	wantParcels := func(want int) []*wire.Parcel {
		t.Helper()
		page, err := c.collect("")
		if check(t, err); len(page) != want {
			t.Fatalf("%d parcels wait, want %d", len(page), want)
		}
		return page
	}
	check(t, c.write(one))
	check(t, c.deliver(one))
	check(t, c.deliver(one))
	check(t, errOf(s.Backup(t.Context(), dest)))
	check(t, errOf(c.Discard(c.ctx, &wire.DiscardRequest{Collection: c.collection, Names: []string{wantParcels(2)[0].Name}})))
	check(t, errOf(s.Backup(t.Context(), dest)))

	// A restore loses none that came since.
	check(t, c.deliver(one))
	check(t, errOf(s.Restore(t.Context(), dest, true)))
	wantParcels(2)
}
