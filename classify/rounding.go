package classify

import (
	"math"
	"slices"
)

const (
	// tolerance is the most that rounding may move one score past another, as a part of
	// the model's typical parameter.
	tolerance = 0x1p-20
	// floatStep bounds the relative rounding of float64.
	floatStep = 0x1p-52
)

// margin is what each class must beat the one before it by, if rounding moves a score by
// up to slip. Scores that were equal before rounding then go to the first class.
func margin(slip float64) float64 { return 2 * slip }

// tolerates reports whether slip, and the margins that it needs, are small beside the
// parameters of a model, which it reorders. A few vast ones must not excuse the loss of
// the rest, nor rounding dust demand more than a part of 1, the unit of log odds.
func tolerates(slip float64, classes int, parameters []float64) bool {
	for i, p := range parameters {
		parameters[i] = math.Abs(p)
	}
	sizes := slices.DeleteFunc(parameters, func(p float64) bool { return p == 0 })
	if len(sizes) == 0 {
		return true
	}
	slices.Sort(sizes)
	typical := min(sizes[len(sizes)-1], max(1, sizes[(len(sizes)-1)/2]))
	return float64(classes)*margin(slip) <= tolerance*typical
}
