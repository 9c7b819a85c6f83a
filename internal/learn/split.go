package learn

import (
	"cmp"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/model"
)

// A split is a test, with the purity of the two sides that it makes. That is 0 for no test.
type split struct {
	model.Node
	purity float64
}

// A division tallies the classes of a node's rows while they move from "no" to "yes".
type division struct {
	all, yes              []int // by class
	rows, passed          int
	yesSquares, noSquares int
}

func newDivision(counts []int) *division {
	d := &division{all: counts, yes: make([]int, len(counts))}
	for _, count := range counts {
		d.rows += count
		d.noSquares += count * count
	}
	return d
}

func (d *division) pass(keys []key) {
	for _, k := range keys {
		yes := d.yes[k.class()]
		d.yesSquares += 2*yes + 1
		d.noSquares -= 2*(d.all[k.class()]-yes) - 1
		d.yes[k.class()]++
	}
	d.passed += len(keys)
}

// purity is the number of rows, less the Gini impurity of each side times its size.
func (d *division) purity() float64 {
	if d.passed == d.rows {
		return 0
	}
	return float64(d.yesSquares)/float64(d.passed) + float64(d.noSquares)/float64(d.rows-d.passed)
}

func (d *division) mostPass() bool { return 2*d.passed > d.rows }

// splitNumbers tries each gap between the sorted keys, with missing numbers on either side.
func splitNumbers(keys []key, counts []int, levels []float64) (best split) {
	var missing []key
	if keys[0].rank() == 0 {
		missing, keys = cutRank(keys)
	}
	var below, above int // the ranks around the best gap
	sweep := func(passing []key) {
		d := newDivision(counts)
		d.pass(passing)
		for rest := keys; len(rest) > 0; {
			var equal []key
			equal, rest = cutRank(rest)
			d.pass(equal)
			if purity := d.purity(); purity > best.purity {
				best.purity, below, above = purity, equal[0].rank(), 0
				best.Missing = len(passing) > 0 || len(missing) == 0 && d.mostPass()
				if len(rest) > 0 {
					above = rest[0].rank()
				}
			}
		}
	}
	if sweep(nil); len(missing) > 0 {
		sweep(missing)
	}
	best.Threshold = math.MaxFloat64 // parts numbers from missing ones
	if above > 0 {
		best.Threshold = midway(levels[below-1], levels[above-1])
	}
	return best
}

// midway is at least low, and less than high even if they are neighbours in float64.
func midway(low, high float64) float64 {
	if middle := low/2 + high/2; low <= middle && middle < high {
		return middle
	}
	return low
}

// maxOrders bounds the work on a column of categories when there are many classes.
const maxOrders = 8

// splitCategories orders the categories by their share of one class, and tries each cut.
// For two classes that finds the best of all sets. For more, it is done for the commonest.
func splitCategories(keys []key, counts []int) (best split) {
	type group struct {
		keys  []key
		share float64
	}
	var groups []group
	for len(keys) > 0 {
		var equal []key
		if equal, keys = cutRank(keys); equal[0].rank() > 0 {
			groups = append(groups, group{keys: equal})
		}
	}
	for _, class := range commonest(counts) {
		for i, g := range groups {
			groups[i].share = shareOf(class, g.keys)
		}
		slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.share, b.share) })
		var chosen []group
		d := newDivision(counts)
		for i, g := range groups {
			d.pass(g.keys)
			if purity := d.purity(); purity > best.purity {
				best.purity, chosen = purity, groups[:i+1]
				if d.mostPass() && i+1 < len(groups) { // other categories fail, and should join the larger side
					chosen = groups[i+1:]
				}
			}
		}
		if chosen != nil {
			best.Categories = best.Categories[:0]
			for _, g := range chosen {
				best.Categories = append(best.Categories, g.keys[0].rank()-1)
			}
		}
	}
	slices.Sort(best.Categories)
	return best
}

// commonest returns the classes by which to order categories.
func commonest(counts []int) (classes []int) {
	for class, count := range counts {
		if count > 0 {
			classes = append(classes, class)
		}
	}
	if len(classes) == 2 { // one order is the other reversed
		return classes[:1]
	}
	slices.SortStableFunc(classes, func(a, b int) int { return counts[b] - counts[a] })
	return classes[:min(len(classes), maxOrders)]
}

func shareOf(class int, keys []key) float64 {
	count := 0
	for _, k := range keys {
		if k.class() == class {
			count++
		}
	}
	return float64(count) / float64(len(keys))
}
