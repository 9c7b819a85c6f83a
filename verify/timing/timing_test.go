package timing

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestWelch(t *testing.T) {
	// The means are 2 and 5, and the variances 1 and 20/3.
	if got, want := welch([]float64{1, 2, 3}, []float64{2, 4, 6, 8}), -3/math.Sqrt2; math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The clock is simulated, with noise and rare long interruptions.
func TestASmallDifferenceShowsThroughInterruptions(t *testing.T) {
	for _, extra := range []time.Duration{0, 10, 5000} {
		var now time.Duration
		noise := [2]*rand.Rand{rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(2, 2))}
		r := measure(func(random bool) func() {
			class := map[bool]int{true: 1}[random]
			return func() {
				if now += 1000 + extra*time.Duration(class) + time.Duration(noise[class].IntN(200)); noise[class].IntN(50) == 0 {
					now += 100_000
				}
			}
		}, 100*time.Millisecond, func() time.Duration { return now })
		if r.Leaks() != (extra > 0) || r.Samples < 10_000 {
			t.Errorf("%v more for a random secret gave %+v", extra, r)
		}
	}
}
