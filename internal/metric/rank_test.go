package metric

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Whatever the noise in the estimates, the result is that of sorting the exact scores.
func TestRankingIgnoresNoise(t *testing.T) {
	const slack = 8
	rapid.Check(t, func(t *rapid.T) {
		m, k, n := Metric(rapid.IntRange(0, 2).Draw(t, "metric")), rapid.IntRange(1, 20).Draw(t, "k"), rapid.IntRange(1, 600).Draw(t, "rows")
		// Beside a far query, different squares of distances have the same root.
		query := Size{rapid.SampledFrom([]float64{1, 1.3e16}).Draw(t, "norm"), 1}
		id := func(_, row int) string { return fmt.Sprint(row) }

		products, estimates, sizes := make([]int64, n), make([]float64, n), make([]Size, n)
		allowed := rapid.SliceOfN(rapid.Uint64(), (n+63)/64, (n+63)/64).Draw(t, "allowed")
		var want []Match
		for row := range n {
			products[row] = rapid.Int64Range(-40, 40).Draw(t, "product")
			estimates[row] = float64(products[row]) + rapid.Float64Range(-slack, slack).Draw(t, "noise")
			sizes[row] = Size{float64(rapid.IntRange(0, 3).Draw(t, "norm")), 1.0 / 32}
			if allowed[row/64]>>(row%64)&1 == 1 {
				want = append(want, Match{Row: row, Score: m.score(m.nearness(float64(products[row]), sizes[row], query)), Size: sizes[row]})
			}
		}
		sign := map[Metric]float64{Cosine: -1, Dot: -1, L2: 1}[m]
		slices.SortFunc(want, func(a, b Match) int {
			return cmp.Or(cmp.Compare(sign*a.Score, sign*b.Score), cmp.Compare(id(0, a.Row), id(0, b.Row)))
		})

		ranking := NewRanking(m, query, k, nil)
		ranking.Sift(0, estimates, slack, sizes, allowed)
		for _, c := range slices.Concat(ranking.Candidates()...) {
			ranking.Settle(c, products[c.Row])
		}
		if got, want := ranking.Best(id), want[:min(k, len(want))]; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestHopelessRowsAreBelowTheFloor(t *testing.T) {
	size := rapid.Custom(func(t *rapid.T) Size {
		return Size{rapid.Float64Range(0, 1e6).Draw(t, "norm"), rapid.Float64Range(0, 0.1).Draw(t, "shrink")}
	})
	rapid.Check(t, func(t *rapid.T) {
		m, query, sizes := Metric(rapid.IntRange(0, 2).Draw(t, "metric")), size.Draw(t, "query"), rapid.SliceOfN(size, 1, 4).Draw(t, "rows")
		product, r := rapid.Float64Range(-200, 200).Draw(t, "product"), NewRanking(m, query, 1, nil)
		for _, row := range sizes {
			if r.floor = m.nearness(product, row, query); r.Hopeless(product, SpanOf(sizes)) {
				t.Fatalf("a row at the floor was passed over: %v", row)
			}
		}
		if r.floor = math.Nextafter(r.floor, math.Inf(1)); !r.Hopeless(product, SpanOf(sizes[len(sizes)-1:])) {
			t.Fatal("the bound of one row is not tight")
		}
	})
}

func TestZeroScoreHasNoSign(t *testing.T) {
	for _, m := range []Metric{Cosine, Dot, L2} {
		if score := m.score(m.nearness(-1, Size{}, Size{})); score != 0 || math.Signbit(score) {
			t.Errorf("metric %d scores two zero vectors %v", m, score)
		}
	}
}
