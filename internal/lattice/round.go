package lattice

import (
	"sync"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// A Round receives the answers of one scan. Until [Round.Finish] has checked
// them all, it does only work whose time is the same for any answer.
type Round struct {
	secret  *Secret
	ledger  *ledger
	pending []pending
}

// pending is the state of one query.
type pending struct {
	*Query
	// minusW holds X^k·(−w) as [limb][group][k][lane].
	minusW *kernel.Scratch
	// phases holds y − a·w for each row, and peaks the greatest in each block.
	phases []*phases
	peaks  []int64
}

type phases [scan.Rows]int64

var phasePool = sync.Pool{New: func() any { return new(phases) }}

// NewRound prepares for the answers to queries on the blocks with the given
// seeds, in that order, whose tags add up to tag.
func (k *Secret) NewRound(queries []*Query, seeds []Seed, tag Tag) *Round {
	r := &Round{secret: k, ledger: k.newLedger(len(queries), seeds)}
	for _, q := range queries {
		r.pending = append(r.pending, pending{
			Query: q, minusW: kernel.Borrow(scan.AnswerWords * lanes), phases: make([]*phases, len(seeds)), peaks: make([]int64, len(seeds)),
		})
	}
	eachLimb(func(i int, l *limb) {
		for n, q := range queries {
			r.ledger.expect(n, i, tag, q.beta[i])
		}
		w, extended := make([]int32, lanes), make([]int32, 2*lanes)
		for group := range groups {
			for n, q := range queries {
				for lane := range lanes {
					w[lanes-1-lane] = -l.Dot(line(k.s[i], group*lanes+lane, k.width), line(q.beta[i], group, k.width))
				}
				l.extend(extended, w, group)
				for shift := range lanes {
					copy(line(r.pending[n].minusW.Words, i*scan.Rows+group*lanes+shift, lanes), extended[lanes-shift:])
				}
			}
		}
	})
	return r
}

// Receive takes the answers for a run of blocks that starts at first. It is
// safe for concurrent use.
func (r *Round) Receive(first int, answers []byte) error {
	return r.ledger.receive(first, answers, func(w *receiver, block, query int) {
		for i, l := range limbs() {
			y, a := line(w.y[:], i, scan.Rows), line(w.a[:], i, scan.Rows)
			if query == 0 {
				w.random.seek(w.source, labelA, i, 0).uniform(a, l.Modulus)
			}
			minusW := line(r.pending[query].minusW.Words, i, scan.Rows*lanes)
			for group := range groups {
				l.MulAdd(line(y, group, lanes), line(a, group, lanes), line(minusW, group, lanes*lanes))
			}
			l.toShares(y)
		}
		rows, peak := phasePool.Get().(*phases), int64(-modulus)
		for row := range rows {
			rows[row] = combine(w.y[row], w.y[scan.Rows+row])
			peak += (rows[row] - peak) &^ ((rows[row] - peak) >> 63) // the maximum, with no branch
		}
		r.pending[query].phases[block], r.pending[query].peaks[block] = rows, peak
	})
}

// Finish checks every answer, and only then returns each query's products. It ends the round.
func (r *Round) Finish() ([]*Products, error) {
	if err := r.ledger.settle(); err != nil {
		return nil, err
	}
	products := make([]*Products, len(r.pending))
	for n, p := range r.pending {
		p.minusW.Return()
		products[n] = &Products{secret: r.secret, query: p.Query, seeds: r.ledger.seeds, phases: p.phases, peaks: p.peaks}
	}
	return products, nil
}
