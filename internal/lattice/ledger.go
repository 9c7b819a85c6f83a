package lattice

import (
	"bytes"
	"errors"
	"slices"
	"sync"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// ErrForged is the only error of a round, whatever the server did.
var ErrForged = errors.New("an answer failed its check")

// A checker holds what blocks and shelves are both checked with.
type checker struct {
	key []byte //secretflow:secret
	// lambda has, for each limb in use, the weights λ as [check][row].
	lambda [][]int32 //secretflow:secret
}

func newChecker(key []byte, source prf, limbs int) checker {
	c := checker{key, make([][]int32, limbs)}
	for i := range c.lambda {
		c.lambda[i] = expand(source, labelLambda, i, checks*scan.Rows)
	}
	return c
}

// seeded is the source of one block's or shelf's randomness.
func (c *checker) seeded(seed Seed) prf { return newPRF(c.key, "block "+string(seed[:])) }

// A ledger checks the answers to some queries on some blocks or shelves. Its
// time does not depend on whether the answers are right.
type ledger struct {
	*checker
	seeds []Seed

	mu sync.Mutex
	// balances start at −Σ T·β for each query, and gather Σ r·y.
	balances []balance //secretflow:secret
	received []bool
	spoiled  bool
}

type balance [scan.Limbs][checks]int64

func (c *checker) newLedger(queries int, seeds []Seed) *ledger {
	return &ledger{checker: c, seeds: seeds, balances: make([]balance, queries), received: make([]bool, len(seeds))}
}

// expect enters one limb of a query.
func (l *ledger) expect(query, limb int, tag Tag, beta []int32) {
	for check := range checks {
		l.balances[query][limb][check] = -int64(scan.Moduli[limb].Dot(line(tag[limb], check, len(beta)), beta))
	}
}

// A receiver is the working memory of one goroutine.
type receiver struct {
	random   sampler
	source   prf
	y, a     [scan.AnswerWords]int32
	rho      [scan.Limbs][checks]int32
	repacked [scan.AnswerBytes]byte
}

var receivers = sync.Pool{New: func() any { return new(receiver) }}

// receive enters the answers for a run of blocks, and calls use with each in w.y.
func (l *ledger) receive(first int, answers []byte, use func(w *receiver, block, query int)) error {
	size := kernel.PackedBytes(len(l.lambda) * scan.Rows)
	perBlock := len(l.balances) * size
	count := len(answers) / perBlock
	if !l.claim(first, count, count > 0 && len(answers)%perBlock == 0) {
		return ErrForged
	}
	w := receivers.Get().(*receiver)
	defer receivers.Put(w)
	for block := first; block < first+count; block++ {
		w.source = l.seeded(l.seeds[block])
		for i := range l.lambda {
			w.random.seek(w.source, labelRho, i, 0).uniform(w.rho[i][:], scan.Moduli[i])
		}
		for query := range l.balances {
			l.weigh(query, w, w.unpack(answers[:size], len(l.lambda)))
			use(w, block, query)
			answers = answers[size:]
		}
	}
	return nil
}

// claim marks blocks as received, unless one is unknown or was received before.
func (l *ledger) claim(first, count int, wellFormed bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !wellFormed || first < 0 || first > len(l.received)-count || slices.Contains(l.received[first:first+count], true) {
		l.spoiled = true
		return false
	}
	for block := range count {
		l.received[first+block] = true
	}
	return true
}

// unpack reads an answer into w.y, and reports whether it is the one encoding
// of those residues: no word out of range, and no stray spare bit.
func (w *receiver) unpack(packed []byte, limbs int) bool {
	y, repacked := w.y[:limbs*scan.Rows], w.repacked[:len(packed)]
	kernel.Unpack(y, packed)
	for i := range limbs {
		scan.Moduli[i].Reduce(line(y, i, scan.Rows))
	}
	kernel.Pack(repacked, y)
	//secretflow:declassify value, vartime: w.y holds only the server's own answer, until it is unmasked later
	return bytes.Equal(repacked, packed)
}

// weigh adds one answer's Σ r·y to its query's balance.
func (l *ledger) weigh(query int, w *receiver, canonical bool) {
	var sums balance
	for i, lambda := range l.lambda {
		m := scan.Moduli[i]
		for check, rho := range w.rho[i] {
			sum := m.Dot(line(lambda, check, scan.Rows), line(w.y[:], i, scan.Rows))
			sums[i][check] = int64(m.Centre(int64(sum) * int64(rho)))
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spoiled = l.spoiled || !canonical
	for i := range sums {
		for check, sum := range sums[i] {
			l.balances[query][i][check] += sum
		}
	}
}

// settle accepts the answers only if all came, once each, and every balance is zero.
func (l *ledger) settle() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var wrong int32
	for _, b := range l.balances {
		for i := range b {
			for _, sum := range b[i] {
				wrong |= scan.Moduli[i].Centre(sum)
			}
		}
	}
	//secretflow:declassify branch: the server may learn whether its answers passed, all together
	if wrong != 0 || l.spoiled || slices.Contains(l.received, false) {
		return ErrForged
	}
	return nil
}
