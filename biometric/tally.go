package biometric

import (
	"context"
	"maps"
	"math"
	"runtime"
	"slices"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

// Squared distances are counted by the top bits of their float32, and so to one part in 2,048.
const (
	binShift = 12
	bins     = 1 << (31 - binShift)
)

// A tally counts, for every template and person, the squared distance to that person's
// nearest other template. Under cosine the templates have length 1.
type tally struct {
	genuine, impostor []uint32
	// score turns a squared distance into the collection's measure.
	score func(square float64) float64
}

func compareAll(ctx context.Context, s *sample, m sotto.Metric) (*tally, error) {
	var templates [][]float32
	var owners []int32
	for person, lot := range slices.Sorted(maps.Keys(s.people)) {
		templates = append(templates, s.people[lot]...)
		owners = append(owners, slices.Repeat([]int32{int32(person)}, len(s.people[lot]))...)
	}
	points, scale := standardise(templates, m)
	squares := make([]float32, points.Rows)
	for i := range squares {
		for _, x := range points.Row(i) {
			squares[i] += x * x
		}
	}
	var all tensor.Packed
	all.PackTransposed(points)

	const probesAtOnce = 48
	parts := make([]tally, runtime.GOMAXPROCS(0))
	err := parallel.Run(ctx, len(parts), func(ctx context.Context, n int) error {
		t, products := tally{genuine: make([]uint32, bins), impostor: make([]uint32, bins)}, tensor.Matrix{}
		for first := n * probesAtOnce; first < points.Rows && ctx.Err() == nil; first += len(parts) * probesAtOnce {
			probes := points.Slice(first, min(first+probesAtOnce, points.Rows))
			products.Resize(probes.Rows, points.Rows)
			products.Fill(nil)
			tensor.MulAdd(products, probes, &all)
			for i := range probes.Rows {
				t.count(first+i, products.Row(i), squares, owners)
			}
		}
		parts[n] = t
		return context.Cause(ctx)
	})
	if err != nil {
		return nil, err
	}
	t := &parts[0]
	for _, part := range parts[1:] {
		for bin := range bins {
			t.genuine[bin], t.impostor[bin] = t.genuine[bin]+part.genuine[bin], t.impostor[bin]+part.impostor[bin]
		}
	}
	if t.score = func(square float64) float64 { return 1 - square*scale*scale/2 }; m == sotto.L2 {
		t.score = func(square float64) float64 { return math.Sqrt(square) * scale }
	}
	return t, nil
}

// standardise moves templates to their median and shrinks most of them to about ±1, so
// that float32 keeps their distances, however far off a few are.
func standardise(templates [][]float32, m sotto.Metric) (points tensor.Matrix, scale float64) {
	factors, centre := slices.Repeat([]float64{1}, len(templates)), make([]float64, len(templates[0]))
	each := func(use func(i, j int, x float64)) {
		for i, template := range templates {
			for j, x := range template {
				use(i, j, float64(x)*factors[i])
			}
		}
	}
	if m == sotto.Cosine {
		lengths := make([]float64, len(templates))
		each(func(i, _ int, x float64) { lengths[i] += x * x })
		for i, square := range lengths {
			factors[i] = 1 / math.Sqrt(max(square, math.SmallestNonzeroFloat64))
		}
	}
	some := metric.Spread(len(templates))
	column, reach := make([]float64, len(some)), make([]float64, len(templates))
	for j := range centre {
		for n, i := range some {
			column[n] = float64(templates[i][j]) * factors[i]
		}
		centre[j] = medianOf(column)
	}
	each(func(i, j int, x float64) { reach[i] = max(reach[i], math.Abs(x-centre[j])) })
	if scale, reach = 1, slices.DeleteFunc(reach, func(r float64) bool { return r == 0 }); len(reach) > 0 {
		scale = medianOf(reach)
	}
	const farthest = 1e15 // whose squares still add up in float32
	points = tensor.New(len(templates), len(centre))
	each(func(i, j int, x float64) {
		points.Row(i)[j] = float32(max(-farthest, min((x-centre[j])/scale, farthest)))
	})
	return points, scale
}

// count takes one probe's products with all templates, which stand person by person.
func (t *tally) count(probe int, products, squares []float32, owners []int32) {
	const none = math.MaxFloat32
	nearest := float32(none)
	for i, product := range products {
		if square := squares[i] - 2*product; square < nearest && i != probe {
			nearest = square
		}
		if i+1 < len(owners) && owners[i+1] == owners[i] || nearest == none {
			continue
		}
		counts := t.impostor
		if owners[i] == owners[probe] {
			counts = t.genuine
		}
		// Below this, a distance is only float32's rounding.
		if nearest += squares[probe]; nearest < 1e-5*squares[probe] {
			nearest = 0
		}
		counts[math.Float32bits(nearest)>>binShift%bins]++
		nearest = none
	}
}

// at finds the loosest threshold that lets in at most a share of the impostors.
func (t *tally) at(rate float64) (_ Point, ok bool) {
	sum := func(counts []uint32) (total float64) {
		for _, count := range counts {
			total += float64(count)
		}
		return total
	}
	impostors, passed, bin := sum(t.impostor), 0.0, 0
	for ; bin < bins-1 && passed+float64(t.impostor[bin]) <= rate*impostors; bin++ {
		passed += float64(t.impostor[bin])
	}
	if bin == 0 {
		return Point{}, false
	}
	p := Point{Threshold: t.score(float64(math.Float32frombits(uint32(bin)<<binShift - 1))), FalseMatchRate: passed / impostors}
	if genuine := sum(t.genuine); genuine > 0 {
		p.FalseNonMatchRate = new(sum(t.genuine[bin:]) / genuine)
	}
	return p, true
}
