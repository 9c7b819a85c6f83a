package sotto

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/sottodb/sotto/internal/format"
)

// during holds a step back just before its commit, and meanwhile does something else.
func (m *model) during(t *testing.T, r *relay, c *Collection, held step, meanwhile func()) {
	t.Helper()
	reached, release, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	r.set("Commit", func(w http.ResponseWriter, serve func(http.ResponseWriter)) {
		close(reached)
		<-release
		serve(w)
	})
	go func() { done <- held.run(t.Context(), c) }()
	select {
	case <-reached:
	case err := <-done:
		t.Fatalf("the step ended without a commit (%v)", err)
	}
	func() {
		defer close(release)
		meanwhile()
	}()
	check(t, <-done)
	held.apply(m)
}

// mergingAll merges the chosen segments before that is due, so that no writer does it first.
func mergingAll(chosen func(*format.Segment) bool) step {
	return step{func(ctx context.Context, c *Collection) error {
		w, err := c.begin(ctx, intent{})
		if err != nil {
			return err
		}
		defer w.end()
		if err := w.merge(ctx, chosen); !errors.Is(err, errOvertaken) {
			return err
		}
		return nil
	}, func(*model) {}}
}

func TestEveryWriteBesideEveryOther(t *testing.T) {
	t.Parallel()
	// Three segments, and three pieces of the tail: puts, patches and deletions.
	prepared, records, left := newSite(t).with(tiny), awkwardRecords(60, 2), map[string]any{"side": "left", "note": "patched"}
	initial := start(t, prepared.collection(t), Settings{Metric: L2, Filterable: []string{"side"}},
		adding(records[:16]...), adding(records[16:36]...), adding(records[36:52]...),
		adding(records[52:]...), updating(left, "r1", "r53"), deleting("r2", "r54"))
	fresh := randomRecords(5, 16, 2)
	flushing := mergingAll((*format.Segment).GetTail)
	mergingTier := mergingAll(func(s *format.Segment) bool { return !s.Tail && s.PaddedEntries == 16 })

	holds := []struct {
		name string
		step
	}{
		{"rekey", rekeying},
		{"tier merge", mergingTier},
		{"bulk add", adding(append(unnumbered(16, 2), fresh[:3]...)...)},
		{"flush", flushing},
		{"compact", compacting},
		{"small add", adding(append(unnumbered(2, 2), fresh[:3]...)...)},
		{"update", updating(map[string]any{"held": true}, "r1", "r4", "r55")},
		{"bulk delete", deletingWhere(Filter{"side": "left"})},
	}
	others := []struct {
		name  string
		steps []step
	}{
		{"join", []step{
			adding(fresh[1], fresh[2], record("", 1, 1)), deleting("r0"), deleting("r53"),
			updating(left, "r4"), updating(map[string]any{"note": nil}, "r55"),
		}},
		{"rekey", []step{deleting("r3"), rekeying}},
		{"tier merge", []step{adding(fresh...), updating(left, "r4", "r20"), mergingTier, deleting("r40")}},
		{"flush", []step{updating(left, "r4", "r56"), deleting("r5", "r57"), flushing, adding(fresh[7])}},
		{"share", []step{sharing, deleting("r6", "r58")}},
	}
	for _, held := range holds[:scaled(len(holds), 3)] {
		for _, other := range others[:scaled(len(others), 2)] {
			t.Run(held.name+"/beside "+other.name, func(t *testing.T) {
				s, m := prepared.clone(t), initial.clone()
				relay, first, second := s.serveByRelay(t), s.collection(t), s.collection(t)
				m.during(t, relay, first, held.step, func() {
					m.take(t, second, other.steps...)
					if segments := contentsOf(t, second).Segments; other.name == "join" && segments[len(segments)-1].Level == 0 {
						t.Error("the pieces were not joined")
					}
				})
				m.checkAll(t, second)
				m.checkPages(t, first, Filter{"side": "left"}, 100)
			})
		}
	}
}

func TestFirstAddsWithOtherKeysAndCentres(t *testing.T) {
	t.Parallel()
	far := farRecords(40)
	for name, adds := range map[string][2][]Record{
		"bulk beside bulk":   {unnumbered(20, 3), far},
		"bulk beside small":  {far, unnumbered(2, 3)},
		"small beside bulk":  {unnumbered(2, 3), far},
		"small beside small": {unnumbered(2, 3), unnumbered(3, 3)},
	} {
		t.Run(name, func(t *testing.T) {
			s, m := newSite(t).with(tiny), newModel(Settings{Metric: L2})
			relay, first, second := s.serveByRelay(t), s.collection(t), s.collection(t)
			m.during(t, relay, first, adding(adds[0]...), func() { start(t, second, m.Settings); m.take(t, second, adding(adds[1]...)) })
			m.checkAll(t, first)
		})
	}
}

func TestRebuildOfNothingTakesTheCentreOfAnAddBesideIt(t *testing.T) {
	t.Parallel()
	for _, rebuilding := range []step{compacting, rekeying} {
		s, far := newSite(t).with(tiny), farRecords(40)
		relay, first, second := s.serveByRelay(t), s.collection(t), s.collection(t)
		m := start(t, first, Settings{Metric: L2}, adding(far[0]), deleting("r0"))
		m.during(t, relay, first, rebuilding, func() { m.take(t, second, addingInGroups(20, far)...) })
		m.checkAll(t, first)
		m.checkPrecision(t, first, far[7].Vector, 40, farSpread)
	}
}

func TestRekeyBesideAJoinKeepsNoDeletedRecord(t *testing.T) {
	t.Parallel()
	s := newSite(t).with(tiny)
	relay, first, second := s.serveByRelay(t), s.collection(t), s.collection(t)
	m := start(t, first, Settings{}, adding(record("deleted", 7)), deleting("deleted"))
	m.during(t, relay, first, rekeying, func() { m.take(t, second, addingInGroups(1, randomRecords(1, joinedPieces, 1))...) })
	for _, piece := range contentsOf(t, first).Segments {
		for row := range piece.Rows {
			if piece.TailVector(row)[0] == 7 {
				t.Error("the new key opens the deleted vector")
			}
		}
	}
	m.checkAll(t, first)
}

func TestAddingTheSameRecordsAgainTakesBoundedRoom(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ size, rounds, most int }{
		// Segments of this size are never merged by tier, so only a review can drop them.
		"by reviews":     {3000, scaled(8, 4), 3 * 3072},
		"by tier merges": {10, scaled(60, 30), 10*mergedSegments + tiny.TailEntries},
	} {
		t.Run(name, func(t *testing.T) {
			c, records := newSite(t).with(tiny).collection(t), randomRecords(1, test.size, 2)
			m := start(t, c, Settings{})
			for round := range test.rounds {
				if m.take(t, c, adding(records...)); publicSize(contentsOf(t, c).manifest) > test.most {
					t.Fatalf("round %d leaves %d entries for %d records", round, publicSize(contentsOf(t, c).manifest), test.size)
				}
			}
			m.checkAll(t, c)
		})
	}
}

func TestNoUnusedFileIsLeft(t *testing.T) {
	t.Parallel()
	s := newSite(t).with(tiny)
	m := start(t, s.collection(t), Settings{})
	for _, steps := range [][]step{
		addingInGroups(1, randomRecords(1, 30, 2)), addingInGroups(16, randomRecords(2, 128, 2)),
		{deleting("r0"), compacting}, {rekeying},
	} {
		c := s.collection(t)
		m.take(t, c, steps...)
		used := need(c.Check(t.Context()))(t).Objects
		if check(t, c.db.Close()); len(s.objects(t)) != used {
			t.Fatalf("%d files are stored, and %d used", len(s.objects(t)), used)
		}
	}
	c := s.collection(t)
	check(t, c.Drop(t.Context()))
	wantEqual(t, "collections", need(c.db.Collections(t.Context()))(t), nil)
	check(t, c.db.Close())
	wantEqual(t, "files after the drop", s.objects(t), nil)
}
