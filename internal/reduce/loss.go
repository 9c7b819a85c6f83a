package reduce

import (
	"math"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

const (
	// hardImpostors is how many are mined for each genuine pair.
	hardImpostors    = 8
	covarianceWeight = 3
)

// A pair is two rows of a batch, how near their outputs should be, and what an error in that costs.
type pair struct {
	a, b           int
	target, weight float32
}

// A loss is that of DeepMDS++: the mean absolute error in the nearness of genuine pairs,
// the same for hard impostors, and the mean absolute covariance of two outputs.
type loss struct {
	metric metric.Metric
	pairs  []pair

	gallery                               gallery
	packed                                tensor.Packed
	scores, centred, centredT, covariance tensor.Matrix
}

// mine chooses the genuine pairs, and for each the impostors that the outputs put nearest.
func (l *loss) mine(outputs, ideals tensor.Matrix) {
	n := outputs.Rows / 2
	l.gallery.set(l.metric, outputs.Slice(n, 2*n))
	l.gallery.score(&l.scores, outputs.Slice(0, n))
	l.pairs = l.pairs[:0]
	add := func(a, b int, weight float32) {
		l.pairs = append(l.pairs, pair{a, b, nearness(l.metric, ideals.Row(a), ideals.Row(b)), weight})
	}
	hardest := make([]int, hardImpostors)
	for i := range n {
		add(i, n+i, 1/float32(n))
		l.scores.Row(i)[i] = farthest
		highest(hardest, l.scores.Row(i))
		for _, j := range hardest {
			add(i, n+j, 1/float32(n*hardImpostors))
		}
	}
}

// measure returns the loss over the mined pairs, and adds its gradient by the outputs to gradient.
func (l *loss) measure(gradient, outputs tensor.Matrix) (sum float64) {
	for _, p := range l.pairs {
		a, b := outputs.Row(p.a), outputs.Row(p.b)
		miss := nearness(l.metric, a, b) - p.target
		slope := p.weight * sign(miss)
		sum += float64(slope * miss)
		tensor.AddScaled(gradient.Row(p.a), b, slope)
		tensor.AddScaled(gradient.Row(p.b), a, slope)
		if l.metric == metric.L2 {
			tensor.AddScaled(gradient.Row(p.a), a, -slope)
			tensor.AddScaled(gradient.Row(p.b), b, -slope)
		}
	}
	return sum + l.penalise(gradient, outputs)
}

// penalise is measure for the covariances, which are dimensions spent on saying a thing twice.
func (l *loss) penalise(gradient, outputs tensor.Matrix) (sum float64) {
	n, to := outputs.Rows, outputs.Cols
	mean := make([]float32, to)
	for i := range n {
		tensor.AddScaled(mean, outputs.Row(i), 1/float32(n))
	}
	l.centred.Resize(n, to)
	for i := range n {
		copy(l.centred.Row(i), outputs.Row(i))
		tensor.AddScaled(l.centred.Row(i), mean, -1)
	}
	l.packed.Pack(l.centred)
	tensor.MulAdd(reset(&l.covariance, to, to), transpose(&l.centredT, l.centred), &l.packed)
	weight := covarianceWeight / float32(n*to*to)
	for i := range to {
		row := l.covariance.Row(i)
		row[i] = 0
		for j, c := range row {
			sum += math.Abs(float64(weight * c))
			row[j] = 2 * weight * sign(c)
		}
	}
	l.packed.Pack(l.covariance)
	tensor.MulAdd(gradient, l.centred, &l.packed)
	return sum
}

func sign(x float32) float32 {
	if x == 0 {
		return 0
	}
	return float32(math.Copysign(1, float64(x)))
}
