package federation

import (
	crypto "crypto/rand"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// Delta is the δ that goes with a site's ε.
const Delta = 1e-6

// privateClip is well under a misclassified row's gradient, which trades a little bias for less noise.
func (s *Site) privateClip() float64 { return 0.3 * s.rowLength() }

// privateGradient sums all rows' clipped gradients, with Gaussian noise. Replacing one row moves
// that sum by at most twice the clip. An answer depends on the rows through nothing else, but
// their number.
func (s *Site) privateGradient(gradient, weights []float64) {
	for row := range s.rows {
		s.addGradient(gradient, weights, row, s.privateClip())
	}
	var seed [32]byte
	_, _ = crypto.Read(seed[:]) // It never fails.
	random, deviation := rand.New(rand.NewChaCha8(seed)), 2*s.privateClip()*noiseFor(s.Epsilon, s.plan.Rounds)
	for i := range gradient {
		gradient[i] += deviation * random.NormFloat64()
	}
}

// noiseFor returns the deviation, for each unit of sensitivity, that makes some rounds
// (epsilon, Delta)-private together. They compose to one Gaussian mechanism whose means are
// mu deviations apart, and Balle and Wang give its exact δ.
func noiseFor(epsilon float64, rounds int) float64 {
	low, high := 0.0, 1000.0
	for range 100 {
		mu, cdf := (low+high)/2, distuv.UnitNormal.CDF
		if cdf(mu/2-epsilon/mu)-math.Exp(epsilon+math.Log(cdf(-mu/2-epsilon/mu))) <= Delta {
			low = mu
		} else {
			high = mu
		}
	}
	return math.Sqrt(float64(rounds)) / low
}
