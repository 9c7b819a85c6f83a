package svr

import (
	"math"

	"github.com/sottodb/sotto/internal/tensor"
)

// A subproblem is a working set, with the other weights held still.
type subproblem struct {
	examples []example
	gram     tensor.Matrix
	diagonal []float64
}

func (s *subproblem) load(gram tensor.Matrix, all []example, chosen []int) {
	s.examples, s.diagonal = s.examples[:0], s.diagonal[:0]
	s.gram.Resize(len(chosen), len(chosen))
	for n, i := range chosen {
		from, to := gram.Row(i), s.gram.Row(n)
		for m, j := range chosen {
			to[m] = from[j]
		}
		s.examples, s.diagonal = append(s.examples, all[i]), append(s.diagonal, float64(from[i]))
	}
}

// improve takes steps until no violation is above the tolerance.
func (s *subproblem) improve(tolerance float64, o *Options) {
	for range roundSteps {
		i, gain, loss := extremes(s.examples)
		if gain-loss <= tolerance {
			return
		}
		j, step := s.partner(i, gain)
		up, down := &s.examples[i], &s.examples[j]
		// The slope changes at zero, so a weight stops there as at a bound.
		ceiling, floor := o.C, -o.C
		if up.weight < 0 {
			ceiling = 0
		}
		if down.weight > 0 {
			floor = 0
		}
		step = min(step, ceiling-up.weight, down.weight-floor)
		up.setWeight(toward(up.weight, step, ceiling), o)
		down.setWeight(toward(down.weight, -step, floor), o)
		a, b := s.gram.Row(i), s.gram.Row(j)
		for k := range s.examples {
			s.examples[k].residual -= step * (float64(a[k]) - float64(b[k]))
		}
	}
}

// toward lands exactly on the limit if the step was cut to reach it.
func toward(weight, step, limit float64) float64 {
	if step == limit-weight {
		return limit
	}
	return weight + step
}

// partner returns the example from which i best takes weight, and how much if nothing
// bounds it. This is the second-order choice of Fan, Chen and Lin.
func (s *subproblem) partner(i int, gain float64) (j int, step float64) {
	const flat = 1e-12 // the curvature between equal examples
	var best float64
	for k, product := range s.gram.Row(i) {
		slope, curvature := gain-s.examples[k].loss(), s.diagonal[i]+s.diagonal[k]-2*float64(product)
		if curvature < flat {
			curvature = flat
		}
		if slope*math.Abs(slope) > best*curvature {
			j, step, best = k, slope/curvature, slope*slope/curvature
		}
	}
	return j, step
}
