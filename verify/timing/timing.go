// Package timing tests whether an operation's time depends on a secret, as dudect does
// (Reparaz, Balasch and Verbauwhede). It times a fixed secret against random ones, in a
// random order, and compares the two classes by Welch's t. That can find a leak, and
// never shows that there is none.
package timing

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// Threshold is the t from which a difference is taken for real. Chance alone stays
// under it, even over several crops and many operations.
const Threshold = 4.5

// A Case returns an operation to time, on the fixed secret or on a new random one. It
// must allocate alike for both, or the caches will tell them apart.
type Case func(random bool) (operation func())

// A Result compares the two classes.
type Result struct {
	// T is the greatest magnitude of Welch's t, over all times and over the fastest parts.
	T       float64
	Samples int
	Median  time.Duration
}

// Leaks reports whether the classes differ.
func (r Result) Leaks() bool { return r.T >= Threshold }

// Measure takes samples for about the given time, on a machine that should be idle.
func Measure(c Case, budget time.Duration) Result {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	origin := time.Now()
	return measure(c, budget, func() time.Duration { return time.Since(origin) })
}

func measure(c Case, budget time.Duration, clock func() time.Duration) Result {
	// A batch is prepared first, so that making a secret leaves no trace on its own timing.
	const batch = 32
	var times [2][]float64
	for end := clock() + budget; len(times[0]) == 0 || clock() < end; {
		order, operations := rand.Perm(batch), make([]func(), batch)
		for _, i := range rand.Perm(batch) {
			operations[i] = c(i%2 == 1)
		}
		for _, i := range order {
			start := clock()
			operations[i]()
			times[i%2] = append(times[i%2], float64(clock()-start))
		}
	}
	return compare(times[0], times[1])
}

// compare also crops the slowest times, whose interruptions would drown a small difference.
func compare(a, b []float64) Result {
	all := slices.Sorted(slices.Values(slices.Concat(a, b)))
	r := Result{Samples: len(all), Median: time.Duration(all[len(all)/2])}
	for _, part := range []float64{0.5, 0.75, 0.9, 0.99, 1} {
		limit := all[int(part*float64(len(all)-1))]
		slow := func(x float64) bool { return x > limit }
		// A crop that leaves a class empty, or all equal, has no t.
		if t := math.Abs(welch(slices.DeleteFunc(slices.Clone(a), slow), slices.DeleteFunc(slices.Clone(b), slow))); !math.IsNaN(t) {
			r.T = max(r.T, t)
		}
	}
	return r
}

func welch(a, b []float64) float64 {
	meanA, varianceA := stat.MeanVariance(a, nil)
	meanB, varianceB := stat.MeanVariance(b, nil)
	return (meanA - meanB) / math.Sqrt(varianceA/float64(len(a))+varianceB/float64(len(b)))
}
