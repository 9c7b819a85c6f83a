package main

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

func (b *bench) heading(format string, args ...any) { fmt.Fprintf(b.out, "\n"+format+"\n", args...) }

// figure prints a measurement that has no target.
func (b *bench) figure(what, format string, args ...any) {
	fmt.Fprintf(b.out, "  %-44s %s\n", what, fmt.Sprintf(format, args...))
}

func (b *bench) atMost(what string, value, target float64, unit string) {
	b.verdict(what, value, unit, "at most", target, value <= target)
}

func (b *bench) atLeast(what string, value, target float64, unit string) {
	b.verdict(what, value, unit, "at least", target, value >= target)
}

func (b *bench) verdict(what string, value float64, unit, bound string, target float64, met bool) {
	outcome := "MISSED"
	if met {
		outcome = "met"
	}
	b.figure(what, "%-14s %s: %s %.4g%s", fmt.Sprintf("%.2f%s", value, unit), outcome, bound, target, unit)
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// A contender does its n-th piece of work, and says how long that took.
type contender func(n int) time.Duration

func whole(work func(n int)) contender {
	return func(n int) time.Duration { return timed(func() { work(n) }) }
}

// race returns each contender's median time. They take turns, so that a change
// in the machine's speed meets them all. Each turn starts with a pause, for the
// last contender's threads to sleep, and an untimed piece to warm the caches.
func (b *bench) race(perTurn int, contenders ...contender) []time.Duration {
	turns := 5
	if b.shrink >= 100 { // Such a run only shows that the suites work.
		turns, perTurn = 1, min(perTurn, 2)
	}
	times := make([][]time.Duration, len(contenders))
	for turn := range turns {
		for i, c := range contenders {
			time.Sleep(30 * time.Millisecond)
			c(0)
			for n := range perTurn {
				times[i] = append(times[i], c(turn*perTurn+n))
			}
		}
	}
	medians := make([]time.Duration, len(contenders))
	for i := range times {
		medians[i] = median(times[i])
	}
	return medians
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// onAllCores shares n pieces of work among one goroutine for each core.
func onAllCores(n int, work func(core, piece int)) {
	var wait sync.WaitGroup
	for core := range runtime.GOMAXPROCS(0) {
		wait.Go(func() {
			for piece := core; piece < n; piece += runtime.GOMAXPROCS(0) {
				work(core, piece)
			}
		})
	}
	wait.Wait()
}
