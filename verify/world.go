package verify

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"strconv"

	"github.com/sottodb/sotto/mpc"
)

// A world is one run on ideal schemes, as one party observes it. The parties are
// coroutines, so the run depends on nothing but their inputs and tapes.
type world struct {
	observer mpc.Side
	ends     [2]end
	vault    vault
	// moves counts the steps that can end another's wait.
	moves int
	// own has what the observer drew, and the shapes of its products.
	own []byte
}

// An end is a party's channel, scheme and randomness.
type end struct {
	*world
	side  mpc.Side
	tape  mpc.Random
	yield func(struct{}) bool

	sent []byte
	// writes has the size of each message, and what it came after.
	writes         []byte
	read, products int // read counts the other's bytes
	// offer waits for the other party's half of a product.
	offer *offer
}

type offer struct {
	shape       mpc.Shape
	mine, share mpc.Numbers
}

var errStuck = errors.New("a party waits for what the other never sends")

func newWorld(observer mpc.Side, tapes [2]mpc.Random) *world {
	w := &world{observer: observer}
	for side := range mpc.Side(2) {
		w.ends[side] = end{world: w, side: side, tape: tapes[side]}
	}
	return w
}

func (w *world) run(r roles) (results [2]any, _ error) {
	var failures [2]error
	var resume [2]func() (struct{}, bool)
	for side := range mpc.Side(2) {
		var stop func()
		resume[side], stop = iter.Pull(func(yield func(struct{}) bool) {
			e := &w.ends[side]
			e.yield = yield
			env := &Env{mpc.NewParty(side, e, e, e), e, e, &w.vault}
			results[side] = r[side](env)
			failures[side] = env.Err()
		})
		defer stop()
	}
	for {
		before := w.moves
		_, clientWaits := resume[mpc.Client]()
		_, ownerWaits := resume[mpc.Owner]()
		switch failure := errors.Join(failures[:]...); {
		case failure != nil:
			return results, failure
		case !clientWaits && !ownerWaits:
			return results, w.vault.check(w.ends[mpc.Client].sent, w.ends[mpc.Owner].sent)
		case w.moves == before:
			return results, errStuck
		}
	}
}

func (e *end) other() *end { return &e.ends[1-e.side] }

func (e *end) await(ready func() bool) error {
	for !ready() {
		if !e.yield(struct{}{}) {
			return io.ErrClosedPipe
		}
	}
	return nil
}

func (e *end) Write(b []byte) (int, error) {
	e.writes = fmt.Appendf(e.writes, " %d (after %d read, %d products)", len(b), e.read, e.products)
	e.sent, e.moves = append(e.sent, b...), e.moves+1
	return len(b), nil
}

func (e *end) Read(b []byte) (int, error) {
	err := e.await(func() bool { return e.read < len(e.other().sent) })
	n := copy(b, e.other().sent[e.read:])
	e.read += n
	return n, err
}

// Uint64N implements mpc.Random.
func (e *end) Uint64N(n uint64) uint64 {
	value := e.tape.Uint64N(n)
	if e.side == e.observer {
		e.own = strconv.AppendUint(append(e.own, ' '), value, 10)
	}
	return value
}

// Dot is the ideal mpc.Scheme: a third party multiplies, and deals out uniform shares. It
// draws the observer's, so that sampling those leaves the other party's tape short.
func (e *end) Dot(_ *mpc.Party, s mpc.Shape, mine mpc.Numbers) (mpc.Numbers, error) {
	var offers [2]*offer
	offers[e.side], offers[1-e.side] = &offer{shape: s, mine: mine}, e.other().offer
	e.moves, e.products = e.moves+1, e.products+1
	if offers[1-e.side] == nil {
		e.offer = offers[e.side]
		err := e.await(func() bool { return e.offer == nil })
		return offers[e.side].share, err
	}
	if theirs := offers[1-e.side].shape; !reflect.DeepEqual(s, theirs) {
		return mine, fmt.Errorf("one party multiplies %+v, and the other %+v", s, theirs)
	}
	if err := checkWidths(s, offers[s.Left].mine); err != nil {
		return mine, err
	}
	e.own = fmt.Appendf(e.own, "\n  product %v, with shares", s)
	product := s.Product(offers[s.Left].mine, offers[1-s.Left].mine)
	share := mpc.Uniform(&e.ends[e.observer], product.Bits(), product.Len())
	offers[e.observer].share, offers[1-e.observer].share = share, product.Sub(share)
	e.own, e.other().offer = append(e.own, ';'), nil
	return offers[e.side].share, nil
}

// checkWidths refuses what real schemes would each cut short in their own way.
func checkWidths(s mpc.Shape, left mpc.Numbers) error {
	for i := range left.Len() {
		if width := s.Widths[i%len(s.Widths)]; width < left.Bits() && (left.Int(i).Sign() < 0 || left.Int(i).BitLen() > width) {
			return fmt.Errorf("left number %d of a product does not fit its width of %d bits", i, width)
		}
	}
	return nil
}

// view describes all that the observer has, beside its input.
func (w *world) view() string {
	me := &w.ends[w.observer]
	var text bytes.Buffer
	fmt.Fprintf(&text, "\n  drew%s\n  got messages of%s:", w.own, me.other().writes)
	w.vault.describe(&text, w.observer, me.sent, me.other().sent)
	return text.String()
}
