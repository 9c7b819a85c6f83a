package metric

import (
	"cmp"
	"math"
	"slices"
)

// A Ranking finds one query's best rows, from products that are at first known
// only roughly. Sift every block, Settle each of the Candidates, and take the Best.
type Ranking struct {
	metric    Metric
	query     Size
	k         int
	threshold *float64

	// floor is a nearness that k rows are known to reach, or that the threshold demands.
	floor      float64
	candidates []Candidate
	pruneAt    int
}

// minPrune keeps the floor fresh, which lets most blocks be passed over.
const minPrune = 8

// A Candidate is a row that may be among the best.
type Candidate struct {
	Block, Row int32
	size       Size
	low, high  float64 // bounds of its nearness
}

// A Match is a row of the result.
type Match struct {
	Block, Row int
	Score      float64
	Size       Size
}

// NewRanking ranks for the k best rows whose score is at least the threshold,
// if there is one, or whose distance is at most that.
func NewRanking(m Metric, query Size, k int, threshold *float64) *Ranking {
	r := &Ranking{metric: m, query: query, k: k, threshold: threshold, floor: math.Inf(-1), pruneAt: minPrune}
	if threshold != nil {
		r.floor = *threshold
		if m == L2 {
			r.floor = m.tying(-*threshold * *threshold)
		}
	}
	return r
}

// A Span bounds the sizes of some rows.
type Span struct{ least, most Size }

// SpanOf takes at least one size.
func SpanOf(sizes []Size) Span {
	s := Span{sizes[0], sizes[0]}
	for _, size := range sizes {
		s.least = Size{min(s.least.Norm, size.Norm), min(s.least.Shrink, size.Shrink)}
		s.most = Size{max(s.most.Norm, size.Norm), max(s.most.Shrink, size.Shrink)}
	}
	return s
}

// Hopeless reports whether Sift would find nothing among rows of this span
// whose products are at most the given one.
func (r *Ranking) Hopeless(product float64, s Span) bool {
	cosine := max(cosineOf(product, s.least, r.query), cosineOf(product, s.most, r.query))
	best := cosine
	switch r.metric {
	case Dot:
		best = max(s.least.Norm*r.query.Norm*cosine, s.most.Norm*r.query.Norm*cosine)
	case L2:
		best = minusSquare(cosine, s.least.Norm*r.query.Norm, max(0, s.least.Norm-r.query.Norm, r.query.Norm-s.most.Norm))
	}
	return best < r.floor
}

// Sift looks at the rows of a block whose bit is set in allowed. Their
// products are within slack of the estimates.
func (r *Ranking) Sift(block int, estimates []float64, slack float64, sizes []Size, allowed []uint64) {
	sizes = sizes[:len(estimates)]
	for row, estimate := range estimates {
		high := r.metric.nearness(estimate+slack, sizes[row], r.query)
		if high < r.floor || allowed[row/64]>>(row%64)&1 == 0 {
			continue
		}
		low := r.metric.nearness(estimate-slack, sizes[row], r.query)
		r.candidates = append(r.candidates, Candidate{int32(block), int32(row), sizes[row], low, high})
		if len(r.candidates) >= r.pruneAt {
			r.prune()
		}
	}
}

// prune raises the floor to the k-th best lower bound, and drops what cannot
// reach it. Nothing else limits the candidates: a cap would let noise choose.
func (r *Ranking) prune() {
	if len(r.candidates) >= r.k {
		surest := firstOf(r.candidates, r.k, func(a, b Candidate) int { return cmp.Compare(b.low, a.low) })
		r.floor = max(r.floor, r.metric.tying(surest[r.k-1].low))
	}
	r.candidates = slices.DeleteFunc(r.candidates, func(c Candidate) bool { return c.high < r.floor })
	r.pruneAt = minPrune + 2*len(r.candidates)
}

// firstOf returns the first k candidates in some order. Ties may leave far more than k,
// most of which one comparison rules out.
func firstOf(candidates []Candidate, k int, order func(a, b Candidate) int) []Candidate {
	var first []Candidate
	cut := false
	for _, c := range candidates {
		if cut && order(c, first[k-1]) >= 0 {
			continue
		}
		if first = append(first, c); len(first)/2 > k {
			slices.SortFunc(first, order)
			first, cut = first[:k], true
		}
	}
	slices.SortFunc(first, order)
	return first[:min(k, len(first))]
}

// Candidates returns, for each block that has any, the candidates whose exact
// product is still needed.
func (r *Ranking) Candidates() (blocks [][]*Candidate) {
	r.prune()
	for i := range r.candidates {
		c := &r.candidates[i]
		if c.low == c.high {
			continue
		}
		if len(blocks) == 0 || blocks[len(blocks)-1][0].Block != c.Block {
			blocks = append(blocks, nil)
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], c)
	}
	return blocks
}

// Settle gives a candidate its exact product. Different candidates may be settled at once.
func (r *Ranking) Settle(c *Candidate, product int64) {
	c.low = r.metric.nearness(float64(product), c.size, r.query)
	c.high = c.low
}

// Best returns the result, nearest first, and ties by id.
func (r *Ranking) Best(id func(block, row int) string) []Match {
	r.prune()
	order := func(a, b Candidate) int {
		if r.metric.score(a.low) != r.metric.score(b.low) {
			return cmp.Compare(b.low, a.low)
		}
		return cmp.Compare(id(int(a.Block), int(a.Row)), id(int(b.Block), int(b.Row)))
	}
	var matches []Match
	for _, c := range firstOf(r.candidates, r.k, order) {
		score := r.metric.score(c.low)
		if r.metric == L2 && r.threshold != nil && score > *r.threshold {
			break
		}
		matches = append(matches, Match{int(c.Block), int(c.Row), score, c.size})
	}
	return matches
}
