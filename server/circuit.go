package server

import (
	"context"
	"crypto/sha256"
	"runtime"
	"slices"
	"sync"

	"github.com/sottodb/sotto/internal/scan"
)

const (
	// runBytes of answers make a message's overhead small and still fit in cache.
	runBytes = 128 << 10
	// runsAhead is how many runs each worker may answer before the client has taken them.
	runsAhead = 8
	// sharedQueries is the most that a request may have and share a circuit. A larger
	// batch pays for its own pass, and would hold single queries to its pace.
	sharedQueries = 4
)

// A route is a list of stops, each a block or a shelf.
type route struct {
	id     [sha256.Size]byte
	stops  int
	answer func(ctx context.Context, stop int, q scan.Queries, dst []byte) error
}

// A circuit goes round a route, on every core, for as long as requests ride it. Each gets on
// where the circuit is, and off when it has been to every stop. So they share the reading of
// memory, and none waits for another: one whose client lags just needs another lap.
type circuit struct {
	route
	ctx    context.Context // ends with the last ride
	cancel context.CancelFunc

	riders  []*rider
	next    int
	workers int
}

type rider struct {
	queries     scan.Queries
	answerBytes int // at one stop
	wanted      []bool
	left        int
	// room has a buffer, or nil, for each further run that may be under way.
	room [][]byte
	runs chan run
}

type run struct {
	*rider
	first   int
	answers []byte
	err     error
}

// circuits are those that can be joined. The mutex guards every circuit and rider.
type circuits struct {
	mu   sync.Mutex
	open map[[sha256.Size]byte]*circuit
}

// ride sends the answers of every stop, in runs, in any order. With reuse, their bytes
// are only lent to send.
func (all *circuits) ride(ctx context.Context, path route, q scan.Queries, answerBytes int, reuse bool, send func(first int, answers []byte) error) error {
	ahead := runtime.GOMAXPROCS(0) * max(2, min(runsAhead, runsAhead*runBytes/answerBytes))
	r := &rider{q, answerBytes, slices.Repeat([]bool{true}, path.stops), path.stops, make([][]byte, ahead), make(chan run, ahead)}
	c := all.board(path, r)
	defer all.alight(c, r)
	for sent := 0; sent < path.stops; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case run := <-r.runs:
			if run.err != nil {
				return run.err
			}
			if err := send(run.first, run.answers); err != nil {
				return err
			}
			if sent += len(run.answers) / answerBytes; !reuse {
				run.answers = nil
			}
			all.mu.Lock()
			r.room = append(r.room, run.answers)
			all.staff(c)
			all.mu.Unlock()
		}
	}
	return nil
}

func (all *circuits) board(path route, r *rider) *circuit {
	all.mu.Lock()
	defer all.mu.Unlock()
	c, shares := all.open[path.id], len(r.queries) <= sharedQueries
	if c == nil || !shares {
		c = &circuit{route: path}
		c.ctx, c.cancel = context.WithCancel(context.Background())
	}
	if shares {
		if all.open == nil {
			all.open = map[[sha256.Size]byte]*circuit{}
		}
		all.open[path.id] = c
	}
	c.riders = append(c.riders, r)
	all.staff(c)
	return c
}

func (all *circuits) alight(c *circuit, r *rider) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c.riders = slices.DeleteFunc(c.riders, func(other *rider) bool { return other == r }); len(c.riders) == 0 {
		if c.cancel(); all.open[c.id] == c {
			delete(all.open, c.id)
		}
	}
}

// staff starts workers, which end when there is nothing to claim. It needs all.mu.
func (all *circuits) staff(c *circuit) {
	for ; c.workers < min(runtime.GOMAXPROCS(0), c.stops) && slices.ContainsFunc(c.riders, (*rider).ready); c.workers++ {
		go func() {
			var joint []byte
			for {
				all.mu.Lock()
				runs, count := c.claim()
				if count == 0 {
					c.workers--
				}
				all.mu.Unlock()
				if count == 0 {
					return
				}
				err := recovering(func() error { return c.fill(runs, count, &joint) })
				for _, run := range runs {
					run.err = err
					run.runs <- run // which has room
				}
				runtime.Gosched() // so that they are sent while they are in this core's cache
			}
		}()
	}
}

func (r *rider) ready() bool { return r.left > 0 && len(r.room) > 0 }

// claim takes the next stops that the same riders want. Runs shrink towards the end of
// a ride, so that the workers finish together however few stops there are.
func (c *circuit) claim() (runs []run, count int) {
	ready := slices.DeleteFunc(slices.Clone(c.riders), func(r *rider) bool { return !r.ready() })
	if len(ready) == 0 {
		return nil, 0
	}
	for !slices.ContainsFunc(ready, func(r *rider) bool { return r.wanted[c.next] }) {
		c.next = (c.next + 1) % c.stops
	}
	first, count := c.next, c.stops-c.next
	for _, r := range ready {
		count = min(count, max(1, min(runBytes/r.answerBytes, r.left/(2*runtime.GOMAXPROCS(0)))))
		if change := slices.Index(r.wanted[first:][:count], !r.wanted[first]); change >= 0 {
			count = change
		}
	}
	for _, r := range ready {
		if last := len(r.room) - 1; r.wanted[first] {
			runs = append(runs, run{rider: r, first: first, answers: r.room[last]})
			clear(r.wanted[first:][:count])
			r.left, r.room = r.left-count, r.room[:last]
		}
	}
	c.next = (first + count) % c.stops
	return runs, count
}

// fill answers all the riders' queries at once, and deals the answers out.
func (c *circuit) fill(runs []run, count int, joint *[]byte) error {
	var queries scan.Queries
	size := 0
	for i, run := range runs {
		runs[i].answers = resized(run.answers, count*run.answerBytes)
		queries, size = append(queries, run.queries...), size+run.answerBytes
	}
	*joint = resized(*joint, size)
	for i := range count {
		if err := c.ctx.Err(); err != nil {
			return err
		}
		if err := c.answer(c.ctx, runs[0].first+i, queries, *joint); err != nil {
			return err
		}
		rest := *joint
		for _, run := range runs {
			rest = rest[copy(run.answers[i*run.answerBytes:][:run.answerBytes], rest):]
		}
	}
	return nil
}

func resized(buffer []byte, n int) []byte { return slices.Grow(buffer[:0], n)[:n] }
