package verify

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/sottodb/sotto/mpc"
)

// maxOutcomes bounds the randomness of one pair of inputs, whose views are all kept.
const maxOutcomes = 1 << 20

// A tape takes a run after another through every sequence of draws, as an odometer does.
// What is drawn later may depend on what was drawn before.
type tape struct {
	draws   []draw
	next    int
	started bool
	strayed bool
}

type draw struct{ value, n uint64 }

// Uint64N implements mpc.Random.
func (t *tape) Uint64N(n uint64) uint64 {
	if n == 0 {
		panic("verify: no number is below 0")
	}
	if t.next == len(t.draws) {
		t.draws = append(t.draws, draw{0, n})
	}
	d := t.draws[t.next]
	t.next, t.strayed = t.next+1, t.strayed || d.n != n
	return d.value % n
}

// advance readies the next run, if there is one.
func (t *tape) advance() bool {
	if !t.started {
		t.started = true
		return true
	}
	t.next = 0
	for last := len(t.draws) - 1; last >= 0; last-- {
		if t.draws[last].value++; t.draws[last].value < t.draws[last].n {
			t.draws = t.draws[:last+1]
			return true
		}
	}
	return false
}

// chance is that of the last run.
func (t *tape) chance() float64 {
	chance := 1.0
	for _, d := range t.draws {
		chance /= float64(d.n)
	}
	return chance
}

// check reports why the runs cannot be listed.
func (t *tape) check() error {
	switch {
	case t.strayed || t.next < len(t.draws):
		return errors.New("the protocol took another course on the same randomness: it must draw from the Env alone")
	case t.chance() < 1.0/maxOutcomes:
		return fmt.Errorf("its randomness has over %d outcomes: use fewer bits, or set Bounds.Samples", maxOutcomes)
	}
	return nil
}

func seeded(sample int) mpc.Random { return rand.New(rand.NewPCG(uint64(sample), 0x5e77)) }
