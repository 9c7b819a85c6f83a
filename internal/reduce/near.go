package reduce

import (
	"context"
	"math"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

var farthest = float32(math.Inf(-1))

// nearness is the inner product or, under l2, minus half the squared distance, which
// differs from it by a constant at length 1. Under cosine, a and b have that length.
func nearness(m metric.Metric, a, b []float32) float32 {
	if m == metric.L2 {
		return tensor.Dot(a, b) - (tensor.Dot(a, a)+tensor.Dot(b, b))/2
	}
	return tensor.Dot(a, b)
}

// A gallery ranks rows by their nearness to probes.
type gallery struct {
	packed tensor.Packed
	// offsets leave out what is the same for all of one probe's scores.
	offsets []float32
}

func (g *gallery) set(m metric.Metric, rows tensor.Matrix) {
	g.packed.PackTransposed(rows)
	g.offsets = append(g.offsets[:0], make([]float32, rows.Rows)...)
	if m == metric.L2 {
		for i := range g.offsets {
			g.offsets[i] = -tensor.Dot(rows.Row(i), rows.Row(i)) / 2
		}
	}
}

// score gives scores a row for each probe.
func (g *gallery) score(scores *tensor.Matrix, probes tensor.Matrix) {
	scores.Resize(probes.Rows, len(g.offsets))
	scores.Fill(g.offsets)
	tensor.MulAdd(*scores, probes, &g.packed)
}

// searchAmong has visit see, on all cores, how near the probes-th rows are to all the others.
func searchAmong(ctx context.Context, m metric.Metric, rows tensor.Matrix, probes []int, visit func(probe int, scores []float32)) error {
	const run = 96
	var g gallery
	g.set(m, rows)
	return parallel.Run(ctx, (len(probes)+run-1)/run, func(_ context.Context, n int) error {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		some := probes[n*run : min((n+1)*run, len(probes))]
		g.score(&w.sums, gather(rows, some))
		for i, probe := range some {
			w.sums.Row(i)[probe] = farthest
			visit(probe, w.sums.Row(i))
		}
		return nil
	})
}

// highest fills best with the places of the highest scores, in falling order.
// There are at least as many scores.
func highest(best []int, scores []float32) {
	found, least := 0, farthest
	for i, score := range scores {
		if score <= least && found == len(best) {
			continue
		}
		found = min(found+1, len(best))
		at := found - 1
		for ; at > 0 && scores[best[at-1]] < score; at-- {
			best[at] = best[at-1]
		}
		best[at] = i
		least = scores[best[found-1]]
	}
}
