package projection

import (
	"math"
	"math/rand/v2"
)

// A code Z has codeLength values. An answer has codeExpansion times as many for each SVR in the bank.
const codeLength, codeExpansion = 8, 2

// encode writes a code of energy 1. Its first value has the share of that which says where
// the result lies between its bounds, and noise in a random direction has the rest.
func (o Operation) encode(code []float32, result float32, rng *rand.Rand) {
	low, high := o.bounds()
	share := float64(min(max((result-low)/(high-low), 0), 1))
	var noise [codeLength - 1]float64
	var energy float64
	for i := range noise {
		noise[i] = rng.NormFloat64()
		energy += noise[i] * noise[i]
	}
	code[0] = float32(math.Sqrt(share))
	scale := math.Sqrt((1 - share) / energy)
	for i, x := range noise {
		code[1+i] = float32(x * scale)
	}
}
