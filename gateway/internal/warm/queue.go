package warm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/wire"
)

// SearchBatch is that of a [sotto.Collection], but shares its scan with the
// searches that wait beside it. It starts at once if none is running.
func (c *Collection) SearchBatch(ctx context.Context, queries ...sotto.Query) ([][]sotto.Hit, error) {
	return c.queue.ask(ctx, queries)
}

// Search is SearchBatch for one query.
func (c *Collection) Search(ctx context.Context, query sotto.Query) ([]sotto.Hit, error) {
	hits, err := c.SearchBatch(ctx, query)
	if err != nil {
		return nil, err
	}
	return hits[0], nil
}

// A queue runs one search at a time, for all the requests that came during the last.
type queue struct {
	search func(context.Context, ...sotto.Query) ([][]sotto.Hit, error)

	mu      sync.Mutex
	waiting []*request
	running bool
}

type request struct {
	ctx     context.Context
	queries []sotto.Query
	done    chan answer // has room for the answer, which nobody may be left to take
}

type answer struct {
	hits [][]sotto.Hit
	err  error
}

func (q *queue) ask(ctx context.Context, queries []sotto.Query) ([][]sotto.Hit, error) {
	r := &request{ctx, queries, make(chan answer, 1)}
	q.mu.Lock()
	if q.waiting = append(q.waiting, r); !q.running {
		q.running = true
		go func() {
			for batch := q.take(); batch != nil; batch = q.take() {
				q.run(batch)
			}
		}()
	}
	q.mu.Unlock()
	select {
	case a := <-r.done:
		return a.hits, a.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// take returns as many requests as one scan holds, and at least one. If none
// waits, it returns nil and the queue is idle.
func (q *queue) take() (batch []*request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(r *request) bool { return r.ctx.Err() != nil })
	queries := 0
	for _, r := range q.waiting {
		if queries += len(r.queries); queries > wire.MaxScanQueries && batch != nil {
			break
		}
		batch = append(batch, r)
	}
	q.waiting, q.running = slices.Delete(q.waiting, 0, len(batch)), batch != nil
	return batch
}

// run answers every request. An invalid one is found before the scan, and left
// out. Any other failure is the store's, and is not tried again.
func (q *queue) run(batch []*request) {
	for len(batch) > 0 {
		hits, err := q.searchFor(batch)
		if invalid, ok := errors.AsType[*sotto.QueryError](err); ok {
			n := 0
			for ; invalid.Index >= len(batch[n].queries); n++ {
				invalid.Index -= len(batch[n].queries)
			}
			batch[n].done <- answer{err: invalid}
			batch = slices.Delete(batch, n, n+1)
			continue
		}
		for _, r := range batch {
			a := answer{err: err}
			if err == nil {
				a.hits, hits = hits[:len(r.queries):len(r.queries)], hits[len(r.queries):]
			}
			r.done <- a
		}
		return
	}
}

// searchFor runs one search, which ends early only if all its callers leave.
func (q *queue) searchFor(batch []*request) (_ [][]sotto.Hit, err error) {
	defer func() { // as net/http would, in the caller's own goroutine
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("the search failed: %v", panicked)
		}
	}()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var callers atomic.Int64
	callers.Store(int64(len(batch)))
	var queries []sotto.Query
	for _, r := range batch {
		ctx, queries = link.OnBehalfOf(ctx, r.ctx), append(queries, r.queries...)
		defer context.AfterFunc(r.ctx, func() {
			if callers.Add(-1) == 0 {
				cancel()
			}
		})()
	}
	return q.search(ctx, queries...)
}
