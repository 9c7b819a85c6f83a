package sotto

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/wire"
)

// A store that turns a rekey down keeps its signed envelope, whose epoch the next rekey uses again.
func TestRefusedRekeyCannotBeRevived(t *testing.T) {
	r, ctx := newRogue(t), t.Context()
	c, _ := rogueCollection(t, r.site, 1)
	removed := newSite(t).key
	check(t, c.Share(ctx, removed.Recipient()))
	r.lie("Commit", func(call *rogueCall, _ func()) { call.status = 403 })
	refused := r.watch(t, c.db, func() { _ = c.Rekey(ctx) }).only("Commit")[0]
	r.lie("Commit", nil)
	check(t, c.Rekey(ctx, removed.Recipient()))

	r.showHead(forgeHead(t, removed, rogueDecode[wire.CommitRequest](refused.request).Head, func(m *format.Manifest) { m.Version += 1000 }))
	if _, err := c.Count(ctx, nil); !errors.Is(err, ErrRollback) {
		t.Errorf("got %v", err)
	}
}

func TestDeniedCommitAppliesOnce(t *testing.T) {
	r := newRogue(t)
	c, records := rogueCollection(t, r.site, 1)
	r.lie("Commit", rogueNth(0, func(call *rogueCall, honest func()) { honest(); call.response = nil }))
	_, _ = c.Add(t.Context(), Record{Vector: records[0].Vector})
	expectVisible(t, r.site, len(records)+1)
}

func TestEndlessLostRaceEnds(t *testing.T) {
	r := newRogue(t)
	c, records := rogueCollection(t, r.site, 1)
	r.lie("Commit", func(*rogueCall, func()) {})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if _, err := c.Add(ctx, records[0]); ctx.Err() != nil {
		t.Errorf("retried, though the head never changed, until %v", err)
	}
}

func TestAddAndDeleteLookAlikeOutOfSync(t *testing.T) {
	expectAlike(t, map[string]func(*Collection, Record) error{
		"add":    func(c *Collection, r Record) error { _, err := c.Add(t.Context(), r); return err },
		"delete": func(c *Collection, r Record) error { _, err := c.Delete(t.Context(), r.ID); return err },
	}, func(write func(*Collection, Record) error) string {
		r := newRogue(t)
		c, records := rogueCollection(t, r.site, 1)
		return r.watch(t, c.db, func() { check(t, write(c, records[0])) }).shape()
	})
}

func TestFirstActDropIsRemembered(t *testing.T) {
	r := newRogue(t)
	rogueCollection(t, r.stranger(t), 1)
	head := r.head(t, "c")
	check(t, r.open(t).Collection("c").Drop(t.Context()))
	r.showHead(head)
	if _, err := r.open(t).Collection("c").Info(t.Context()); !errors.Is(err, ErrRollback) {
		t.Errorf("got %v", err)
	}
}

func TestReadOfHiddenCollectionIsARollback(t *testing.T) {
	r := newRogue(t)
	c, _ := rogueCollection(t, r.site, 1)
	r.showHead(nil)
	if _, err := c.Count(t.Context(), nil); !errors.Is(err, ErrRollback) {
		t.Errorf("got %v", err)
	}
}

func TestStalledCallDoesNotHoldAnother(t *testing.T) {
	r := newRogue(t)
	rogueCollection(t, r.site, 1)
	c, stalled, done := r.open(t).Collection("c"), make(chan struct{}), make(chan struct{})
	r.lie("Get", rogueNth(0, func(*rogueCall, func()) { close(stalled); time.Sleep(2 * time.Second) }))
	go func() { _, _ = c.Count(t.Context(), nil); close(done) }()
	<-stalled
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	start := time.Now()
	if _, _ = c.Count(ctx, nil); time.Since(start) > time.Second {
		t.Errorf("a call with 100 ms took %v", time.Since(start))
	}
	<-done
}
