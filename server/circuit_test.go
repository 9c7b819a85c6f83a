package server

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/scan"
)

// numbered answers a query, which is one word, with that word plus the stop.
func numbered(stops int, visit func()) route {
	return route{stops: stops, answer: func(_ context.Context, stop int, q scan.Queries, dst []byte) error {
		visit()
		for i, query := range q {
			dst[i] = byte(int(query[0]) + stop)
		}
		return nil
	}}
}

// rideChecked rides with queries from a number on, and calls took after each run.
func rideChecked(t *testing.T, all *circuits, path route, from, queries int, took func() error) error {
	var q scan.Queries
	for i := range queries {
		q = append(q, []int32{int32(from + i)})
	}
	seen := map[int]bool{}
	err := all.ride(t.Context(), path, q, queries, from%2 == 0, func(first int, answers []byte) error {
		for i, got := range answers {
			if stop := first + i/queries; got != byte(from+i%queries+stop) || seen[first*queries+i] {
				t.Errorf("rider %d got %d at stop %d, or got it twice", from, got, stop)
			}
			seen[first*queries+i] = true
		}
		return took()
	})
	if err == nil && len(seen) != path.stops*queries {
		t.Errorf("rider %d got %d answers", from, len(seen))
	}
	return err
}

func TestEachRiderGetsItsOwnAnswersOnce(t *testing.T) {
	var all circuits
	var wg sync.WaitGroup
	path, hungUp := numbered(200, func() { time.Sleep(10 * time.Microsecond) }), errors.New("hung up")
	for n := range 24 {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(n)))
			time.Sleep(time.Duration(random.IntN(50_000)) * time.Microsecond)
			err := rideChecked(t, &all, path, 7*n, 1+n%6, func() error {
				if time.Sleep(time.Duration(random.IntN(200*(1+n%5))) * time.Microsecond); n%8 == 7 {
					return hungUp
				}
				return nil
			})
			if errors.Is(err, hungUp) != (n%8 == 7) {
				t.Errorf("rider %d: %v", n, err)
			}
		})
	}
	if wg.Wait(); len(all.open) > 0 {
		t.Error("a circuit outlived its riders")
	}
}

func TestRidersShareStopsAndNoneWaitsForALaggard(t *testing.T) {
	const stops, riders = 1000, 8
	var all circuits
	var visits atomic.Int32
	aboard := func() int {
		all.mu.Lock()
		defer all.mu.Unlock()
		for _, c := range all.open {
			return len(c.riders)
		}
		return 0
	}
	full := sync.OnceFunc(func() { eventually(t, "all are aboard", func() bool { return aboard() == riders+1 }) })
	path := numbered(stops, func() { full(); visits.Add(1) })

	var prompt, laggard sync.WaitGroup
	released := make(chan struct{})
	laggard.Go(func() { _ = rideChecked(t, &all, path, 0, 1, func() error { <-released; return nil }) })
	for n := range riders {
		prompt.Go(func() { _ = rideChecked(t, &all, path, n, 1, func() error { return nil }) })
	}
	prompt.Wait()
	if n := visits.Load(); n > stops*riders/2 {
		t.Errorf("%d riders took %d visits to %d stops", riders, n, stops)
	}
	close(released)
	laggard.Wait()
}
