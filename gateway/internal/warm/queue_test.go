package warm

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"testing/synctest"

	"github.com/sottodb/sotto"
)

// A rig is a queue whose scans each last until they are let go. A query is known by its K.
type rig struct {
	queue
	release chan error
	scans   [][]int
}

func newRig() *rig {
	r := &rig{release: make(chan error)}
	r.search = func(ctx context.Context, queries ...sotto.Query) (hits [][]sotto.Hit, err error) {
		var scan []int
		for i, q := range queries {
			if q.K < 1 {
				return nil, &sotto.QueryError{Index: i, Err: errors.New("bad")}
			}
			scan, hits = append(scan, q.K), append(hits, make([]sotto.Hit, q.K))
		}
		r.scans = append(r.scans, scan)
		select {
		case err := <-r.release:
			return hits, err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return r
}

// start asks in the background. What it returns checks the outcome.
func (r *rig) start(ctx context.Context, ks ...int) (want func(*testing.T, error)) {
	queries, done := make([]sotto.Query, len(ks)), make(chan answer, 1)
	for i, k := range ks {
		queries[i].K = k
	}
	go func() {
		hits, err := r.ask(ctx, queries)
		done <- answer{hits, err}
	}()
	synctest.Wait()
	return func(t *testing.T, want error) {
		t.Helper()
		a := <-done
		if !errors.Is(a.err, want) || want == nil && len(a.hits) != len(ks) {
			t.Fatalf("the queries %v got %d answers and the error %v, want %v", ks, len(a.hits), a.err, want)
		}
		for i, hits := range a.hits {
			if len(hits) != ks[i] {
				t.Errorf("query %d got the hits of query %d", ks[i], len(hits))
			}
		}
	}
}

func (r *rig) wantScans(t *testing.T, want ...[]int) {
	t.Helper()
	if synctest.Wait(); !reflect.DeepEqual(r.scans, want) {
		t.Fatalf("the scans were %v, want %v", r.scans, want)
	}
}

func TestWaitingQueriesShareAScanAndFailAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, ctx := newRig(), t.Context()
		early, leaveEarly := context.WithCancel(ctx)
		late, leaveLate := context.WithCancel(ctx)
		lone := r.start(ctx, 1)
		r.wantScans(t, []int{1}) // with no time passed

		first, pair, bad, gone, last := r.start(late, 2), r.start(ctx, 3, 4), r.start(ctx, 5, 0), r.start(early, 6), r.start(ctx, 7)
		leaveEarly()
		gone(t, context.Canceled)
		r.release <- nil
		lone(t, nil)
		bad(t, sotto.ErrInvalid)
		r.wantScans(t, []int{1}, []int{2, 3, 4, 7})

		leaveLate()
		first(t, context.Canceled)
		synctest.Wait()
		r.release <- nil
		pair(t, nil)
		last(t, nil)
	})
}

func TestAbandonedScanEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		ctx, leave := context.WithCancel(t.Context())
		stalled, next := r.start(ctx, 1), r.start(t.Context(), 2)
		leave()
		stalled(t, context.Canceled)
		r.wantScans(t, []int{1}, []int{2})
		r.release <- nil
		next(t, nil)
	})
}

func TestForgedAnswerIsNotAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		_, a, b := r.start(t.Context(), 1), r.start(t.Context(), 2), r.start(t.Context(), 3)
		r.release <- nil
		r.release <- sotto.ErrIntegrity
		a(t, sotto.ErrIntegrity)
		b(t, sotto.ErrIntegrity)
		r.wantScans(t, []int{1}, []int{2, 3})
	})
}
