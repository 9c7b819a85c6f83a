package lattice

import (
	"bytes"
	"errors"
	"slices"
	"sync"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// ErrForged is the only error of a Round, whatever the server did.
var ErrForged = errors.New("the store's answer failed its check")

// A Round receives the answers of one scan. Until [Round.Finish] has checked
// them all, it does only work whose time is the same for any answer.
type Round struct {
	*Secret
	seeds   []Seed
	pending []pending

	mu       sync.Mutex
	received []bool
	spoiled  bool
}

// pending is the state of one query.
type pending struct {
	*Query
	// minusW holds X^k·(−w) as [limb][group][k][lane].
	minusW [scan.Limbs][]int32
	// balance starts at −Σ T·β and gathers Σ r·y.
	balance [scan.Limbs][checks]int64
	// phases holds y − a·w for each row.
	phases []int64
}

// NewRound prepares for the answers to queries on the blocks with the given
// seeds, in that order, whose tags add up to tag.
func (k *Secret) NewRound(queries []*Query, seeds []Seed, tag Tag) *Round {
	r := &Round{Secret: k, seeds: seeds, received: make([]bool, len(seeds)), pending: make([]pending, len(queries))}
	for n, q := range queries {
		r.pending[n] = pending{Query: q, phases: make([]int64, len(seeds)*scan.Rows)}
	}
	eachLimb(func(i int, l *limb) {
		w, extended := make([]int32, lanes), make([]int32, 2*lanes)
		for n := range r.pending {
			p := &r.pending[n]
			p.minusW[i] = make([]int32, scan.Rows*lanes)
			for check := range checks {
				p.balance[i][check] = -int64(l.Dot(tag.part(i, check), p.beta[i]))
			}
		}
		for group := range groups {
			for n := range r.pending {
				p := &r.pending[n]
				for lane := range lanes {
					w[lanes-1-lane] = -l.Dot(line(k.s[i], group*lanes+lane, k.width), line(p.beta[i], group, k.width))
				}
				l.extend(extended, w, group)
				for shift := range lanes {
					copy(line(p.minusW[i], group*lanes+shift, lanes), extended[lanes-shift:])
				}
			}
		}
	})
	return r
}

// Receive takes the answers for a run of blocks that starts at first. It is
// safe for concurrent use.
func (r *Round) Receive(first int, answers []byte) error {
	perBlock := len(r.pending) * scan.AnswerBytes
	count := len(answers) / perBlock
	if !r.claim(first, count, count > 0 && len(answers)%perBlock == 0) {
		return ErrForged
	}
	scratch := kernel.Borrow(2*scan.AnswerWords + scan.Limbs*checks)
	defer scratch.Return()
	y, a, rho := line(scratch.Words, 0, scan.AnswerWords), line(scratch.Words, 1, scan.AnswerWords), scratch.Words[2*scan.AnswerWords:]
	work := receivers.Get().(*receiver)
	defer receivers.Put(work)

	for block := first; block < first+count; block++ {
		source := r.blockPRF(r.seeds[block])
		for i := range scan.Limbs {
			blockMasks(&work.random, source, i, line(a, i, scan.Rows), line(rho, i, checks))
		}
		for n := range r.pending {
			p := &r.pending[n]
			canonical := work.unpack(y, answers[:scan.AnswerBytes])
			answers = answers[scan.AnswerBytes:]
			r.weigh(p, y, rho, canonical)
			p.unmask(p.phases[block*scan.Rows:][:scan.Rows], y, a)
		}
	}
	return nil
}

// claim marks blocks as received, unless one is unknown or was received before.
func (r *Round) claim(first, count int, wellFormed bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !wellFormed || first < 0 || first > len(r.received)-count || slices.Contains(r.received[first:first+count], true) {
		r.spoiled = true
		return false
	}
	for block := range count {
		r.received[first+block] = true
	}
	return true
}

// A receiver is the working memory of Receive.
type receiver struct {
	random   sampler
	repacked [scan.AnswerBytes]byte
}

var receivers = sync.Pool{New: func() any { return new(receiver) }}

// unpack reads an answer into y, and reports whether it is the one encoding of
// those residues: no word out of range, and no stray spare bit.
func (w *receiver) unpack(y []int32, packed []byte) bool {
	kernel.Unpack(y, packed)
	for i, l := range limbs() {
		l.Reduce(line(y, i, scan.Rows))
	}
	kernel.Pack(w.repacked[:], y)
	return bytes.Equal(w.repacked[:], packed)
}

// weigh adds one block's Σ r·y to the balance.
func (r *Round) weigh(p *pending, y, rho []int32, canonical bool) {
	var sums [scan.Limbs][checks]int64
	for i, l := range limbs() {
		for check := range checks {
			sum := l.Dot(line(r.lambda[i], check, scan.Rows), line(y, i, scan.Rows))
			sums[i][check] = int64(l.Centre(int64(sum) * int64(rho[i*checks+check])))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spoiled = r.spoiled || !canonical
	for i := range sums {
		for check, sum := range sums[i] {
			p.balance[i][check] += sum
		}
	}
}

// unmask writes the coefficients of y − a·w to phases. It destroys y.
func (p *pending) unmask(phases []int64, y, a []int32) {
	for i, l := range limbs() {
		for group := range groups {
			at := i*groups + group
			l.MulAdd(line(y, at, lanes), line(a, at, lanes), line(p.minusW[i], group, lanes*lanes))
		}
		l.toShares(line(y, i, scan.Rows))
	}
	shares0, shares1 := (*[scan.Rows]int32)(y), (*[scan.Rows]int32)(y[scan.Rows:])
	for row := range (*[scan.Rows]int64)(phases) {
		phases[row] = combine(shares0[row], shares1[row])
	}
}

// Finish checks every answer, and only then returns each query's products.
func (r *Round) Finish() ([]*Products, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var wrong int32
	products := make([]*Products, len(r.pending))
	for n, p := range r.pending {
		for i, l := range limbs() {
			for _, balance := range p.balance[i] {
				wrong |= l.Centre(balance)
			}
		}
		products[n] = &Products{secret: r.Secret, query: p.Query, seeds: r.seeds, phases: p.phases}
	}
	if wrong != 0 || r.spoiled || slices.Contains(r.received, false) {
		return nil, ErrForged
	}
	return products, nil
}
