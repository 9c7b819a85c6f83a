package learn

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/parallel"
)

// A grove is what the trees of one model share while they grow.
type grove struct {
	*sample
	rankings  []ranking // by column
	maxDepth  int
	maxSplits int64
	splits    atomic.Int64
	rooms     sync.Pool // of *[]key, for sortedKeys
}

// splitLimit is lower with many classes, whose leaves would fill memory and the file.
func splitLimit(classes int) int64 {
	const scoreBytes = 8
	return int64(min(model.MaxSplits, model.MaxBytes/scoreBytes/classes))
}

func growTrees(ctx context.Context, s *sample, o Options, maxSplits int64) ([][]model.Node, error) {
	g := &grove{sample: s, rankings: make([]ranking, len(s.columns)), maxDepth: o.MaxDepth, maxSplits: maxSplits}
	g.rooms.New = func() any { return new(make([]key, 2*len(s.rows))) }
	err := parallel.Run(ctx, len(s.columns), func(_ context.Context, i int) error {
		g.rankings[i] = rankColumn(s, i)
		return nil
	})
	if err != nil {
		return nil, err
	}
	trees := make([][]model.Node, 1)
	if o.Kind == model.Forest {
		trees = make([][]model.Node, o.Trees)
	}
	return trees, parallel.Run(ctx, len(trees), func(ctx context.Context, i int) error {
		t := &tree{grove: g}
		if o.Kind == model.Forest {
			t.random = rand.New(rand.NewPCG(uint64(i), 0))
		}
		err := t.grow(ctx, t.drawRows(), 0)
		trees[i] = t.nodes
		return err
	})
}

type tree struct {
	*grove
	random *rand.Rand // nil for a tree on its own
	nodes  []model.Node
}

// drawRows returns every row or, in a forest, as many drawn with replacement.
func (t *tree) drawRows() []uint32 {
	rows := make([]uint32, len(t.rows))
	for i := range rows {
		if rows[i] = uint32(i); t.random != nil {
			rows[i] = t.random.Uint32N(uint32(len(rows)))
		}
	}
	slices.Sort(rows) // to read the ranks in order
	return rows
}

// grow appends the subtree for some rows, which it reorders.
func (t *tree) grow(ctx context.Context, rows []uint32, depth int) error {
	counts := make([]int, len(t.classes))
	for _, row := range rows {
		counts[t.classOf[row]]++
	}
	var best split
	if depth < t.maxDepth && slices.Max(counts) < len(rows) {
		best = t.bestSplit(ctx, rows, counts)
	}
	if best.purity == 0 {
		t.nodes = append(t.nodes, leaf(counts, len(rows)))
		return context.Cause(ctx)
	}
	if t.splits.Add(1) > t.maxSplits {
		return fmt.Errorf("the model would have more than %d splits: make the trees shallower, or fewer", t.maxSplits)
	}
	at, passed := len(t.nodes), t.partition(rows, best.Node)
	t.nodes = append(t.nodes, best.Node)
	if err := t.grow(ctx, rows[:passed], depth+1); err != nil {
		return err
	}
	t.nodes[at].Yes, t.nodes[at].No = at+1, len(t.nodes)
	if err := t.grow(ctx, rows[passed:], depth+1); err != nil {
		return err
	}
	// A test that changes no answer would only make queries dearer. In a forest the shares count too.
	if below := t.nodes[at+1:]; t.random == nil && len(below) == 2 && winner(below[0]) == winner(below[1]) {
		t.nodes = append(t.nodes[:at], leaf(counts, len(rows)))
	}
	return nil
}

// leaf rounds the shares of the classes so that sums of them, and thus ties, are exact.
func leaf(counts []int, rows int) (n model.Node) {
	const steps = 1 << 32
	n.Scores = make([]float64, len(counts))
	for class, count := range counts {
		n.Scores[class] = math.Round(float64(count)/float64(rows)*steps) / steps
	}
	return n
}

func winner(leaf model.Node) int { return slices.Index(leaf.Scores, slices.Max(leaf.Scores)) }

// bestSplit prefers the first of equally good columns.
func (t *tree) bestSplit(ctx context.Context, rows []uint32, counts []int) (best split) {
	var splits []split
	if t.random == nil {
		splits = make([]split, len(t.columns))
		parallel.Each(len(splits), func(i int) { splits[i] = t.splitColumn(ctx, i, rows, counts) })
	} else {
		wanted := int(math.Sqrt(float64(len(t.columns))))
		for _, i := range t.random.Perm(len(t.columns)) {
			if s := t.splitColumn(ctx, i, rows, counts); s.purity > 0 { // a constant column does not count
				if splits = append(splits, s); len(splits) == wanted {
					break
				}
			}
		}
	}
	for _, s := range splits {
		if s.purity > best.purity {
			best = s
		}
	}
	return best
}

func (t *tree) splitColumn(ctx context.Context, column int, rows []uint32, counts []int) (s split) {
	if ctx.Err() != nil {
		return s
	}
	room := t.rooms.Get().(*[]key)
	defer t.rooms.Put(room)
	r := &t.rankings[column]
	if keys := r.sortedKeys(rows, t.classOf, *room); t.columns[column].Numeric != nil {
		s = splitNumbers(keys, counts, r.levels)
	} else {
		s = splitCategories(keys, counts)
	}
	s.Column = column
	return s
}

// partition moves the rows that pass a test to the front, in order, and counts them.
func (t *tree) partition(rows []uint32, test model.Node) (passed int) {
	r := &t.rankings[test.Column]
	var failed []uint32
	for _, row := range rows {
		passes := test.Missing
		if place := int(r.ranks[row]) - 1; r.levels == nil {
			_, passes = slices.BinarySearch(test.Categories, place)
		} else if place >= 0 {
			passes = r.levels[place] <= test.Threshold
		}
		if passes {
			rows[passed] = row
			passed++
		} else {
			failed = append(failed, row)
		}
	}
	copy(rows[passed:], failed)
	return passed
}
