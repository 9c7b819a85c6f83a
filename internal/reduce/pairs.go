package reduce

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

// A batch has genuine pairs, whose second halves follow all the first halves. Any other
// first and second half are impostors. The outputs of two inputs should be as near as their ideals.
type batch struct{ inputs, ideals tensor.Matrix }

// A source makes one genuine pair, a and b, and their ideals. All four start as zeros.
type source func(a, b, idealA, idealB []float32, rng *rand.Rand)

func (b *batch) draw(from source, m metric.Metric, pairs, width int, rng *rand.Rand) {
	inputs, ideals := reset(&b.inputs, 2*pairs, width), reset(&b.ideals, 2*pairs, width)
	for i := range pairs {
		from(inputs.Row(i), inputs.Row(pairs+i), ideals.Row(i), ideals.Row(pairs+i), rng)
	}
	if m == metric.Cosine {
		unitRows(inputs)
		unitRows(ideals)
	}
}

func unitRows(m tensor.Matrix) {
	for i := range m.Rows {
		tensor.Unit(m.Row(i))
	}
}

// madeUpPeople mixes two people into a new one, and gives it the ways in which any two
// rows differ from their own person's mean. Its ideal is free of those, so the network
// learns to discount them, and never meets a person twice.
func madeUpPeople(rows tensor.Matrix, people [][]int) source {
	means, overall := tensor.New(len(people), rows.Cols), make([]float32, rows.Cols)
	var variations [][]float32
	for p, person := range people {
		n := float64(len(person))
		for _, row := range person {
			tensor.AddScaled(means.Row(p), rows.Row(row), float32(1/n))
		}
		tensor.AddScaled(overall, means.Row(p), 1/float32(len(people)))
		if n < 2 {
			continue
		}
		for _, row := range person[:min(len(person), rowsThatCount)] {
			variation := slices.Clone(rows.Row(row))
			tensor.AddScaled(variation, means.Row(p), -1)
			tensor.Scale(variation, float32(math.Sqrt(n/(n-1)))) // the mean leans towards the row
			variations = append(variations, variation)
		}
	}
	return func(a, b, idealA, idealB []float32, rng *rand.Rand) {
		// Weights whose squares add up to 1 keep the people's spread about the overall mean.
		u, v := math.Sincos(rng.Float64() * math.Pi / 2)
		tensor.AddScaled(idealA, means.Row(rng.IntN(means.Rows)), float32(u))
		tensor.AddScaled(idealA, means.Row(rng.IntN(means.Rows)), float32(v))
		tensor.AddScaled(idealA, overall, float32(1-u-v))
		copy(idealB, idealA)
		for _, half := range [][]float32{a, b} {
			copy(half, idealA)
			tensor.AddScaled(half, variations[rng.IntN(len(variations))], 1)
		}
	}
}

// neighbours pairs a row with one of its nearest, if that is not held out. Each one's ideal
// lies a little towards the other, since fewer dimensions crowd the impostors in.
func neighbours(rows tensor.Matrix, k kin) source {
	const pull = 0.25
	training := make([]bool, rows.Rows)
	for _, person := range k.people {
		training[person[0]] = true
	}
	return func(a, b, idealA, idealB []float32, rng *rand.Rand) {
		row := k.people[rng.IntN(len(k.people))][0]
		other := k.nearest[row][rng.IntN(nearestRows)]
		if !training[other] {
			other = row
		}
		copy(a, rows.Row(row))
		copy(b, rows.Row(other))
		tensor.AddScaled(idealA, a, 1-pull)
		tensor.AddScaled(idealA, b, pull)
		tensor.AddScaled(idealB, b, 1-pull)
		tensor.AddScaled(idealB, a, pull)
	}
}
