package sotto

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

// guest is the holder of another key, who has pinned the site's user.
func (r *rogue) guest(t *testing.T, key *Key) *site {
	s := r.stranger(t)
	s.key, s.options.Owners = key, []string{r.key.Fingerprint()}
	return s
}

func keyFromSSH(t *testing.T, private crypto.PrivateKey) *Key {
	block, err := ssh.MarshalPrivateKey(private, "")
	check(t, err)
	path := filepath.Join(t.TempDir(), "id")
	check(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	key, err := LoadKey(path, nil)
	check(t, err)
	return key
}

// expectVisible has a new process count the collection c.
func expectVisible(t *testing.T, s *site, want int) {
	t.Helper()
	if n, err := s.open(t).Collection("c").Count(t.Context(), nil); n != want || err != nil {
		t.Errorf("counted %d records with the error %v, want %d", n, err, want)
	}
}

// expectShutOut has a new process try to read and to write the collection c.
func expectShutOut(t *testing.T, s *site, want error) {
	t.Helper()
	c := s.open(t).Collection("c")
	if got, err := c.Get(t.Context(), "r0"); got != nil || !errors.Is(err, want) {
		t.Errorf("a read gave %v and the error %v, want %v", got, err, want)
	}
	if _, err := c.Add(t.Context(), randomRecords(1, 1, rogueDimension)...); !errors.Is(err, want) {
		t.Errorf("a write gave the error %v, want %v", err, want)
	}
}

// forgeHead is what a holder of the envelope's key can make of a head.
func forgeHead(t *testing.T, holder *Key, encoded []byte, change func(*format.Manifest)) []byte {
	head := rogueDecode[wire.Head](encoded)
	keys, err := seal.Open(head.Name, head.Envelope, holder.identity, func(string) bool { return true })
	check(t, err)
	m, err := keys.OpenHead(head)
	check(t, err)
	change(m)
	head, err = keys.SealHead(m)
	check(t, err)
	return rogueEncode(head)
}

func TestAnotherKeyIsShutOut(t *testing.T) {
	r := newRogue(t)
	_, records := rogueCollection(t, r.site, 1)
	other := r.guest(t, newSite(t).key)
	expectShutOut(t, other, ErrWrongKey)
	other.options.Owners = nil
	expectShutOut(t, other, ErrWrongKey)
	if err := other.open(t).Collection("c").Drop(t.Context()); !errors.Is(err, ErrWrongKey) {
		t.Errorf("drop: %v", err)
	}
	expectVisible(t, r.site, len(records))
}

func TestSharingWithEachKindOfKey(t *testing.T) {
	_, edwards, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	factors, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	for kind, key := range map[string]*Key{"age": newSite(t).key, "ed25519": keyFromSSH(t, edwards), "rsa": keyFromSSH(t, factors)} {
		t.Run(kind, func(t *testing.T) {
			r, ctx := newRogue(t), t.Context()
			c, records := rogueCollection(t, r.site, 1)
			check(t, c.Share(ctx, key.Recipient()))
			shared := r.guest(t, key).open(t).Collection("c")
			hits, err := shared.Search(ctx, Query{Vector: records[5].Vector, K: 1})
			if check(t, err); hits[0].ID != "r5" {
				t.Errorf("found %v", hits)
			}
			_, err = shared.Delete(ctx, "r5")
			check(t, err)
			expectVisible(t, r.site, len(records)-1)

			if err := shared.Share(ctx, newSite(t).key.Recipient()); !errors.Is(err, ErrWrongKey) {
				t.Errorf("a recipient's share gave %v", err)
			}
			if err := shared.Rekey(ctx); !errors.Is(err, ErrWrongKey) {
				t.Errorf("a recipient's rekey gave %v", err)
			}
		})
	}
}

func TestOwnerIsPinnedOnceAndRemembered(t *testing.T) {
	r := newRogue(t)
	c, records := rogueCollection(t, r.site, 1)
	guest := r.guest(t, newSite(t).key)
	check(t, c.Share(t.Context(), guest.key.Recipient()))
	unpinned := *guest
	unpinned.options.Owners = nil

	expectShutOut(t, &unpinned, ErrWrongKey)
	if _, err := unpinned.open(t).Collection("c").Info(t.Context()); err == nil || strings.Contains(err.Error(), r.key.Fingerprint()) {
		t.Errorf("the error %v invites pinning whoever signed", err)
	}
	expectVisible(t, guest, len(records))
	expectVisible(t, &unpinned, len(records))

	another := c.db.Collection("another")
	check(t, another.Create(t.Context(), Settings{}))
	check(t, another.Share(t.Context(), guest.key.Recipient()))
	if _, err := unpinned.open(t).Collection("another").Info(t.Context()); !errors.Is(err, ErrWrongKey) {
		t.Errorf("the pin spread to another collection: %v", err)
	}
}

func TestRemovedRecipientStaysOut(t *testing.T) {
	r, ctx := newRogue(t), t.Context()
	c, records := rogueCollection(t, r.site, 1)
	removed, kept := r.guest(t, newSite(t).key), r.guest(t, newSite(t).key)
	check(t, c.Share(ctx, removed.key.Recipient()))
	check(t, c.Share(ctx, kept.key.Recipient()))
	expectVisible(t, removed, len(records))
	before := r.head(t, "c")

	// The server holds back one of the owner's calls until the rekey is over.
	revived := forgeHead(t, removed.key, before, func(m *format.Manifest) { m.Version += 1000 })
	held, rekeyed, outcome := make(chan struct{}), make(chan struct{}), make(chan error)
	r.lie("Begin", rogueNth(0, func(call *rogueCall, _ func()) {
		close(held)
		<-rekeyed
		call.response = rogueEncode(&wire.BeginResponse{Head: revived})
	}))
	go func() { _, err := c.Count(ctx, nil); outcome <- err }()
	<-held
	err := c.Rekey(ctx, removed.key.Recipient())
	close(rekeyed)
	if late := <-outcome; err != nil || !errors.Is(late, ErrRollback) {
		t.Fatalf("the rekey gave %v, and the call that was held back %v", err, late)
	}

	expectShutOut(t, removed, ErrWrongKey)
	expectVisible(t, kept, len(records))
	expectVisible(t, r.site, len(records))

	r.showHead(revived)
	expectShutOut(t, r.site, ErrRollback)
	expectShutOut(t, kept, ErrRollback)
}

func TestOnlyAContinuationIsAccepted(t *testing.T) {
	r, ctx := newRogue(t), t.Context()
	// The user made and dropped a collection of the same name on another machine.
	namesake, _ := rogueCollection(t, r.stranger(t), 3)
	swapped := r.head(t, "c")
	check(t, namesake.Drop(ctx))

	c, records := rogueCollection(t, r.site, 1)
	older := r.head(t, "c")
	_, err := c.Delete(ctx, "r1")
	check(t, err)
	latest := r.head(t, "c")
	// What another of the user's machines would write, if it were shown only the older head.
	writeUpon := func(head []byte) []byte {
		return forgeHead(t, r.key, head, func(m *format.Manifest) {
			m.Version, m.History = m.Version+1, append([][]byte{seal.Digest(rogueDecode[wire.Head](head))}, m.History...)
		})
	}

	for name, head := range map[string][]byte{
		"rollback":           older,
		"fork":               writeUpon(older),
		"fork that is ahead": writeUpon(writeUpon(writeUpon(older))),
		"swap":               swapped,
	} {
		t.Run(name, func(t *testing.T) {
			r.showHead(head)
			expectShutOut(t, r.site, ErrRollback)
		})
	}
	t.Run("disappearance", func(t *testing.T) {
		r.showHead(nil)
		if _, err := c.Count(ctx, nil); err == nil {
			t.Error("a read succeeded")
		}
		if _, err := c.Add(ctx, records[0]); !errors.Is(err, ErrRollback) {
			t.Errorf("a write gave %v", err)
		}
	})
	t.Run("continuation", func(t *testing.T) {
		r.showHead(writeUpon(writeUpon(latest)))
		expectVisible(t, r.site, len(records)-1)
	})
	t.Run("return after a drop", func(t *testing.T) {
		r.lie("Begin", nil)
		check(t, c.Drop(ctx))
		r.showHead(latest)
		expectShutOut(t, r.site, ErrRollback)

		r.lie("Begin", nil)
		rogueCollection(t, r.site, 1)
		r.showHead(latest)
		expectShutOut(t, r.site, ErrRollback)
	})
}

func TestAcceptTakesADeliberateRestore(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.layout = tiny
	run := func(use func(*Collection) error) {
		db, err := Open(s.address, s.key, &s.options)
		check(t, err)
		check(t, errors.Join(use(db.Collection("c")), db.Close()))
	}
	records, backup := randomRecords(1, 3, rogueDimension), t.TempDir()
	run(func(c *Collection) error { _, err := c.Add(ctx, records[:2]...); return err })
	check(t, os.CopyFS(backup, os.DirFS(s.folder)))
	run(func(c *Collection) error { _, err := c.Add(ctx, records[2]); return errors.Join(err, c.Rekey(ctx)) })
	check(t, os.RemoveAll(s.folder))
	check(t, os.CopyFS(s.folder, os.DirFS(backup)))

	expectShutOut(t, s, ErrRollback)
	run(func(c *Collection) error { return c.Accept(ctx) })
	expectVisible(t, s, 2)
	run(func(c *Collection) error { _, err := c.Delete(ctx, "r0"); return err })
	expectVisible(t, s, 1)
}
