package sotto

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sottodb/sotto/internal/durable"
)

// failDisk fails the n-th disk operation of a site and, if the disk stays full,
// all later ones. It reports whether there was an n-th.
func (s *site) failDisk(n int, staysFull bool, run func()) bool {
	var count atomic.Int64
	defer durable.SetFault(func(_, path string) error {
		if !strings.HasPrefix(path, filepath.Dir(s.folder)) {
			return nil
		}
		if i := int(count.Add(1)); i == n || i > n && staysFull {
			return syscall.ENOSPC
		}
		return nil
	})()
	run()
	return int(count.Load()) >= n
}

// The disk's hook is the whole process's, so this test runs alone.
func TestWritesAreWholeOrAbsentWhenTheDiskFails(t *testing.T) {
	prepared := newSite(t).with(tiny)
	c := prepared.collection(t)
	before := start(t, c, Settings{Metric: L2}, addingInGroups(1, randomRecords(1, joinedPieces-1, 1))...)
	check(t, c.db.Close())
	for name, write := range map[string]step{
		"small add": adding(unnumbered(2, 1)...), "bulk add": adding(unnumbered(16, 1)...),
		"delete": deleting("r0", "r1"), "compact": compacting, "share": sharing, "rekey": rekeying,
	} {
		after := before.clone()
		write.apply(after)
		for _, staysFull := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, staying full %v", name, staysFull), func(t *testing.T) {
				failures := 0
				for n, struck := 1, true; struck; n += scaled(1, 7) {
					s := prepared.clone(t)
					c := s.collection(t)
					contentsOf(t, c)
					var err error
					struck = s.failDisk(n, staysFull, func() { err = errors.Join(write.run(t.Context(), c), c.db.Close()) })

					c, want := s.collection(t), after
					if err != nil {
						failures++
					}
					if err != nil && reflect.DeepEqual(need(exported(t.Context(), c))(t), before.where(nil)) {
						want = before
					}
					want.checkAll(t, c)
					if info := need(c.Info(t.Context()))(t); info.Epoch > 2 || len(info.Recipients) > 2 || err == nil &&
						(name == "rekey" && info.Epoch != 2 || name == "share" && len(info.Recipients) != 2) {
						t.Fatalf("fault %d leaves key %d and %d recipients (%v)", n, info.Epoch, len(info.Recipients), err)
					}
				}
				if staysFull && failures == 0 {
					t.Error("no write failed")
				}
			})
		}
	}
}

func loseRequest(http.ResponseWriter, func(http.ResponseWriter)) { panic(http.ErrAbortHandler) }

// loseResponse lets the server act, calls then, and cuts the connection.
func loseResponse(then func()) trap {
	return func(_ http.ResponseWriter, serve func(http.ResponseWriter)) {
		serve(httptest.NewRecorder())
		then()
		panic(http.ErrAbortHandler)
	}
}

func TestUnconfirmedCommitAppliesOnce(t *testing.T) {
	t.Parallel()
	lost := loseResponse(func() {})
	for name, traps := range map[string][]trap{
		"request lost": {loseRequest}, "response lost": {lost},
		"one of each": {loseRequest, lost}, "two responses lost": {lost, lost},
	} {
		t.Run(name, func(t *testing.T) {
			s, m := newSite(t).with(tiny), newModel(Settings{})
			relay, c := s.serveByRelay(t), s.collection(t)
			for _, write := range []step{adding(unnumbered(2, 2)...), adding(unnumbered(20, 2)...), adding(unnumbered(3, 2)...), rekeying} {
				relay.set("Commit", traps...)
				m.take(t, c, write)
			}
			relay.set("Commit", traps...)
			wantEqual(t, "deleted", need(c.Delete(t.Context(), "3"))(t), []string{"3"})
			deleting("3").apply(m)
			if m.checkAll(t, c); need(c.Info(t.Context()))(t).Epoch != 2 {
				t.Error("the rekey did not apply exactly once")
			}
		})
	}
}

func TestUnconfirmedCommitIsFoundBehindLaterOnes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	relay, c, other := s.serveByRelay(t), s.collection(t), s.collection(t)
	m, mine, theirs := start(t, c, Settings{}), adding(record("", 1)), adding(record("", -1))
	done := make(chan error, 1)
	relay.set("Commit", loseResponse(func() { done <- theirs.run(t.Context(), other) }))
	m.take(t, c, mine)
	check(t, <-done)
	theirs.apply(m)
	m.checkAll(t, c)
}

func TestWriteInDoubtSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	relay, c := s.serveByRelay(t), s.collection(t)
	m, write := start(t, c, Settings{}), adding(record("", 1))

	relay.set("Commit", slices.Repeat([]trap{loseRequest}, maxFailures)...)
	wantError(t, write.run(t.Context(), c), "either wholly applied or not at all")

	relay.set("Commit", loseRequest)
	relay.set("Put", letPass, loseRequest)
	wantError(t, write.run(t.Context(), c), "either wholly applied or not at all")
	m.checkAll(t, c)

	ctx, cancel := context.WithCancel(t.Context())
	relay.set("Commit", loseResponse(cancel))
	wantError(t, write.run(ctx, c), "either wholly applied or not at all")
	write.apply(m)
	m.checkAll(t, c)
}

func flipByte(t *testing.T, path string) {
	data := need(os.ReadFile(path))(t)
	data[len(data)/2] ^= 0x10
	check(t, os.WriteFile(path, data, 0o600))
}

func TestFlippedByteIsReportedAndGivesNoWrongResult(t *testing.T) {
	t.Parallel()
	// The vectors go on a shelf, and the documents stay loose.
	prepared, records := newSite(t).with(tiny), randomRecords(1, 300, 2)
	prepared.layout.LooseSlots, records[0].Document = 1, "a document"
	c := prepared.collection(t)
	m := start(t, c, Settings{}, adding(records...), deleting("r1"))
	check(t, c.db.Close())
	query := Query{Vector: records[0].Vector, K: 1, Documents: true, Vectors: true}
	wantHits := m.search([]float32{0, 0}, query)

	repairable := map[string]bool{}
	for _, path := range append(prepared.objects(t), filepath.Join(prepared.folder, "collections", "c", "head")) {
		s := prepared.clone(t)
		flipByte(t, s.folder+strings.TrimPrefix(path, prepared.folder))
		c := s.collection(t)
		if hits, err := c.Search(t.Context(), query); !errors.Is(err, ErrIntegrity) {
			wantEqual(t, "search", need(hits, err)(t), wantHits)
		}
		if all, err := exported(t.Context(), c); !errors.Is(err, ErrIntegrity) {
			wantEqual(t, "export", need(all, err)(t), m.where(nil))
		}
		report, err := c.Check(t.Context())
		if !errors.Is(err, ErrIntegrity) {
			t.Fatalf("checking a damaged %s gave %v", path, err)
		}
		for _, line := range report.Damaged {
			kind, name, _ := strings.Cut(line, " ")
			if repairable[kind] = report.Repairable; name != filepath.Base(path) {
				t.Errorf("the report names the %s, and the damage is in %s", line, path)
			}
		}
		if err := c.Compact(t.Context()); report.Repairable {
			check(t, err)
			m.checkAll(t, c)
		} else if !errors.Is(err, ErrIntegrity) {
			t.Errorf("compacting with %q damaged gave %v", report.Damaged, err)
		}
		check(t, c.Drop(t.Context()))
	}
	want := map[string]bool{"index": true, "tag": true, "hint": true, "catalog": false, "vectors": false, "documents": false, "encoder": false}
	if !maps.Equal(repairable, want) {
		t.Errorf("repairable damage: got %v, want %v", repairable, want)
	}

	flipByte(t, filepath.Join(prepared.folder, "format"))
	if _, err := Open(prepared.folder, prepared.key, &prepared.options); err == nil {
		t.Error("a store with a damaged marker was opened")
	}
}

func TestDamagedCacheIsHarmless(t *testing.T) {
	t.Parallel()
	s := newSite(t).with(tiny).serve(t, nil)
	m := start(t, s.collection(t), Settings{}, addingInGroups(20, randomRecords(1, 22, 2))...)
	query := Query{Vector: []float32{1, 2}, K: 30, Vectors: true}
	m.checkSearch(t, s.collection(t), query)
	for _, damage := range []func(path string){
		func(path string) { flipByte(t, path) },
		func(path string) { check(t, os.Truncate(path, 0)) },
		func(path string) { check(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o700))) },
	} {
		cached := need(filepath.Glob(filepath.Join(s.options.CacheDir, "*", "*")))(t)
		if len(cached) == 0 {
			t.Fatal("nothing is cached")
		}
		for _, path := range cached {
			damage(path)
		}
		m.checkSearch(t, s.collection(t), query)
	}
}
