package reduce

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	const width, to, hidden, rows = 7, 3, 5, 24
	for _, m := range metrics {
		for _, part := range []string{"both", "the covariance penalty"} {
			rng := rand.New(rand.NewPCG(5, 6))
			n, l := newNetwork(m, randomMatrix(width, to, rng), hidden, rng), &loss{metric: m}
			copy(n.first.Data, randomMatrix(width, to+hidden, rng).Data)
			copy(n.second.Data, randomMatrix(hidden, to, rng).Data)
			inputs := tensor.Of(randomMatrix(1, rows*width, rng).Data, rows, width)
			if l.mine(n.forward(inputs), randomMatrix(rows, width, rng)); part != "both" {
				l.pairs = nil
			}
			measure := func() float64 {
				n.forward(inputs)
				return n.backward(inputs, l)
			}
			for layer, p := range []*parameters{&n.first, &n.second} {
				measure()
				var errors, squares float64
				for i, got := range slices.Clone(p.gradient.Data) {
					const step = 0x1p-12
					was := p.Data[i]
					p.Data[i] = was + step
					above := measure()
					p.Data[i] = was - step
					want := (above - measure()) / (2 * step)
					p.Data[i], errors, squares = was, errors+(float64(got)-want)*(float64(got)-want), squares+want*want
				}
				if off := math.Sqrt(errors / squares); !(off < 0.005) {
					t.Errorf("metric %d, %s: layer %d's gradient is off by %.2g of its length", m, part, layer+1, off)
				}
			}
		}
	}
}

func TestMiningFindsTheNearestImpostors(t *testing.T) {
	const n = 30
	for _, m := range []metric.Metric{metric.Dot, metric.L2} {
		rng, l := rand.New(rand.NewPCG(7, 8)), &loss{metric: m}
		outputs, ideals := randomMatrix(2*n, 4, rng), randomMatrix(2*n, 9, rng)
		l.mine(outputs, ideals)
		plain := func(of tensor.Matrix, a, b int) float64 {
			s := score(m, of.Row(a), of.Row(b))
			if m == metric.L2 {
				return -s * s / 2
			}
			return s
		}
		for a := range n {
			var others []int
			for b := n; b < 2*n; b++ {
				if b != n+a {
					others = append(others, b)
				}
			}
			slices.SortFunc(others, func(x, y int) int { return cmp.Compare(plain(outputs, a, y), plain(outputs, a, x)) })
			for i, b := range append([]int{n + a}, others[:hardImpostors]...) {
				if p := l.pairs[a*(1+hardImpostors)+i]; p.a != a || p.b != b || math.Abs(float64(p.target)-plain(ideals, a, b)) > 1e-6 {
					t.Fatalf("metric %d: mined %+v, want rows %d and %d at %g", m, p, a, b, plain(ideals, a, b))
				}
			}
		}
	}
}
