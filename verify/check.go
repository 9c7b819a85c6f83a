package verify

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/sottodb/sotto/mpc"
)

// Bounds say what Check covers. The zero value asks for perfect secrecy, over all randomness.
type Bounds struct {
	// Distance is the greatest statistical distance between two views that is not a leak.
	Distance float64
	// Samples is for protocols with too many outcomes. If positive, the observing party's own
	// masks and shares take that many seeded values, and only the other's take every one. A
	// leak that shows under few of the former can then be missed, and distances are estimates.
	Samples int
}

// A Report is what a Check that passed has covered.
type Report struct {
	// Runs counts executions, and Pairs the pairs of inputs whose views were compared.
	Runs, Pairs int
	// Distance is the greatest that was found.
	Distance float64
}

// A Leak is two inputs that a party must not tell apart, and does.
type Leak struct {
	Party mpc.Side
	// Own is the party's input, and Others are the other party's two.
	Own      any
	Others   [2]any
	Distance float64
	// Views has, for each of Others, the view that speaks most for it.
	Views [2]View
}

// A View is all that a party saw in a run.
type View struct {
	Text string
	// Chances are its probabilities under each of a leak's two inputs.
	Chances [2]float64
}

func (l *Leak) Error() string {
	text := fmt.Sprintf("the %v, with %v, tells %v from %v: its views are at distance %.3g", l.Party, l.Own, l.Others[0], l.Others[1], l.Distance)
	for _, v := range l.Views {
		text += fmt.Sprintf("\nThis has chance %.3g under the first, and %.3g under the second:%s", v.Chances[0], v.Chances[1], v.Text)
	}
	return text
}

// Check runs the parties on ideal schemes, for each pair of inputs and each outcome of their
// randomness. It returns a [*Mismatch] if any result is wrong. It returns a [*Leak] if a party's
// view is distributed differently for two inputs that the specification makes alike to it.
func (p Protocol[C, O]) Check(clients []C, owners []O, b Bounds) (Report, error) {
	if len(clients) == 0 || len(owners) == 0 {
		return Report{}, errNoInputs
	}
	c := checker[C, O]{Protocol: p, Bounds: b}
	for _, client := range clients {
		if err := c.observe(mpc.Client, len(owners), func(i int) (C, O) { return client, owners[i] }); err != nil {
			return Report{}, err
		}
	}
	for _, owner := range owners {
		if err := c.observe(mpc.Owner, len(clients), func(i int) (C, O) { return clients[i], owner }); err != nil {
			return Report{}, err
		}
	}
	return c.report, nil
}

type checker[C, O any] struct {
	Protocol[C, O]
	Bounds
	report Report
}

// A distribution gives the chance of each view.
type distribution map[string]float64

// A witness is a party's situation under one pair of inputs.
type witness struct {
	inputs, allowed [2]any
	views           distribution
}

// observe compares a party's views over n inputs of the other's, while its own stays.
func (c *checker[C, O]) observe(side mpc.Side, n int, inputs func(i int) (C, O)) error {
	var earlier []witness
	for i := range n {
		client, owner := inputs(i)
		views, err := c.views(side, client, owner)
		if err != nil {
			return err
		}
		w, matched := witness{[2]any{client, owner}, c.Spec(client, owner).allowed(side), views}, false
		if again := c.Spec(client, owner).allowed(side); !reflect.DeepEqual(w.allowed, again) {
			return fmt.Errorf("the specification's %v does not equal itself, so no views could be compared", again)
		}
		for _, e := range earlier {
			if !reflect.DeepEqual(e.allowed, w.allowed) {
				continue
			}
			const rounding = 1e-9 // of chances in float64
			d := distance(e.views, w.views)
			if d > c.Distance+rounding {
				return newLeak(side, e, w, d)
			}
			c.report.Pairs++
			c.report.Distance, matched = max(c.report.Distance, d), matched || d == 0
		}
		if !matched { // One with the same views speaks for it.
			earlier = append(earlier, w)
		}
	}
	return nil
}

func (c *checker[C, O]) views(observer mpc.Side, client C, owner O) (distribution, error) {
	views, samples := distribution{}, max(1, c.Samples)
	for sample := range samples {
		for all := new(tape); all.advance(); {
			tapes := [2]mpc.Random{all, all}
			if c.Samples > 0 {
				tapes[observer] = seeded(sample)
			}
			w := newWorld(observer, tapes)
			results, err := w.run(c.roles(client, owner))
			if err == nil {
				err = all.check()
			}
			if err = c.judge(client, owner, results, err); err != nil {
				return nil, err
			}
			views[w.view()] += all.chance() / float64(samples)
			c.report.Runs++
		}
	}
	return views, nil
}

// distance is the most by which any test's chance of passing differs between a and b.
func distance(a, b distribution) (d float64) {
	for view, chance := range a {
		d += max(0, chance-b[view])
	}
	return d
}

func newLeak(side mpc.Side, a, b witness, d float64) *Leak {
	l := &Leak{Party: side, Own: a.inputs[side], Others: [2]any{a.inputs[1-side], b.inputs[1-side]}, Distance: d}
	for i, w := range []witness{a, b} {
		best := math.Inf(-1)
		for _, text := range slices.Sorted(maps.Keys(w.views)) {
			if chances := [2]float64{a.views[text], b.views[text]}; chances[i]-chances[1-i] > best {
				l.Views[i], best = View{text, chances}, chances[i]-chances[1-i]
			}
		}
	}
	return l
}
