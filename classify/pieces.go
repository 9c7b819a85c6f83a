package classify

import (
	"math"
	"math/bits"
	"slices"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/mpc"
)

// maxSplits bounds a piece, whose cost grows with the square of its size. It leaves room
// for many leaves beside the longest path.
const maxSplits = 256

// A piece is some leaves, with the splits on the way to them. All trees are cut into
// pieces of one size, which hides their number and shapes.
type piece struct {
	splits []*model.Node
	leaves []leaf
}

type leaf struct {
	*model.Node
	path []turn
}

// A turn is the way that a path takes at one of its piece's splits.
type turn struct {
	split uint8
	yes   bool
}

// compileTrees returns the owner's circuit.
func compileTrees(form Form, f *model.File) *trees {
	all := cut(f.Trees)
	size := maxSplits
	if len(all) == 1 {
		size = padded(max(8, len(all[0].splits), len(all[0].leaves)-1))
	}
	t := newTrees(form, padded(len(all)), size)
	t.nodes, t.cut = f.Trees, slices.Concat(all, make([]piece, t.pieces-len(all)))

	reach := 0.0 // over the number of trees, lest it overflow
	for _, nodes := range f.Trees {
		highest := 0.0
		for _, n := range nodes {
			for _, score := range n.Scores {
				highest = max(highest, math.Abs(score))
			}
		}
		reach += highest / model.MaxTrees
	}
	_, exponent := math.Frexp(reach)
	t.shift = t.values.Bits - headroom(len(f.Classes)) - exponent - bits.Len(model.MaxTrees-1)
	return t
}

// padded rounds up to three significant bits.
func padded(n int) int {
	step := 1 << max(0, bits.Len(uint(n))-3)
	return (n + step - 1) / step * step
}

// cut fills each piece with leaves, from left to right, while their splits fit.
func cut(forest [][]model.Node) []piece {
	pieces, places := make([]piece, 1), map[*model.Node]uint8{}
	var splits []*model.Node // from the root to the present node
	var answers []bool
	var visit func(nodes []model.Node, n *model.Node)
	visit = func(nodes []model.Node, n *model.Node) {
		if !n.IsLeaf() {
			depth := len(splits)
			splits, answers = append(splits, n), append(answers, true)
			visit(nodes, &nodes[n.Yes])
			answers[depth] = false
			visit(nodes, &nodes[n.No])
			splits, answers = splits[:depth], answers[:depth]
			return
		}
		absent := slices.DeleteFunc(slices.Clone(splits), func(s *model.Node) bool { _, has := places[s]; return has })
		if last := pieces[len(pieces)-1]; len(last.splits)+len(absent) > maxSplits || len(last.leaves) > maxSplits {
			pieces, absent = append(pieces, piece{}), splits
			clear(places)
		}
		p, path := &pieces[len(pieces)-1], make([]turn, len(splits))
		for _, s := range absent {
			places[s], p.splits = uint8(len(p.splits)), append(p.splits, s)
		}
		for depth, s := range splits {
			path[depth] = turn{places[s], answers[depth]}
		}
		p.leaves = append(p.leaves, leaf{n, path})
	}
	for _, nodes := range forest {
		visit(nodes, &nodes[0])
	}
	return pieces
}

// tables are the owner's inputs for some pieces. Padding is all zeros.
type tables struct {
	// choices picks the inputs that each split adds up, to compare with its threshold.
	choices, thresholds mpc.Numbers
	// A leaf's wrong turns are its detours, plus the paths of the splits that are above.
	paths, detours mpc.Numbers
	values         mpc.Numbers
}

func (t *trees) tablesOf(pieces []piece) tables {
	splits, leaves := len(pieces)*t.splits, t.splits+1
	o := tables{
		mpc.Zeros(1, splits*t.inputs), mpc.Zeros(t.keyBits, splits),
		mpc.Zeros(turnBits, splits*leaves), mpc.Zeros(turnBits, len(pieces)*leaves),
		mpc.Zeros(t.values.Bits, len(pieces)*leaves*t.values.Columns),
	}
	for i, p := range pieces {
		for j, n := range p.splits {
			at := i*t.splits + j
			first := at*t.inputs + t.firstInput[n.Column]
			for _, category := range n.Categories {
				o.choices.SetWords(first+category, 1)
			}
			if t.Columns[n.Column].numeric() {
				if !n.Missing {
					first++
				}
				o.choices.SetWords(first, 1)
				o.thresholds.SetWords(at, orderKey(n.Threshold))
			}
		}
		for j, l := range p.leaves {
			at, detours := i*leaves+j, int64(0)
			for _, turn := range l.path {
				// A number that is above fails its test, and a category that is passes.
				step := int64(1)
				if turn.yes != t.Columns[p.splits[turn.split].Column].numeric() {
					step, detours = -1, detours+1
				}
				o.paths.SetInt64((i*t.splits+int(turn.split))*leaves+j, step)
			}
			o.detours.SetInt64(at, detours)
			for column := range t.values.Columns {
				o.values.SetInt64(at*t.values.Columns+column, t.value(l.Node, column))
			}
		}
	}
	return o
}

// value is a lone tree's class at a leaf, or else a class's lead there.
func (t *trees) value(leaf *model.Node, column int) int64 {
	if t.lone {
		return int64(slices.Index(leaf.Scores, slices.Max(leaf.Scores)))
	}
	return int64(math.Ldexp(leaf.Scores[column+1], t.shift)) - int64(math.Ldexp(leaf.Scores[0], t.shift))
}
