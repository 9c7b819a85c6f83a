package classify

import (
	"math/bits"
	"slices"

	"github.com/sottodb/sotto/internal/model"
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
	tree int
	path []turn
}

// A turn is the way that a path takes at one of its piece's splits.
type turn struct {
	split uint8
	yes   bool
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
	var visit func(tree int, n *model.Node)
	visit = func(tree int, n *model.Node) {
		if !n.IsLeaf() {
			depth := len(splits)
			splits, answers = append(splits, n), append(answers, true)
			visit(tree, &forest[tree][n.Yes])
			answers[depth] = false
			visit(tree, &forest[tree][n.No])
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
		p.leaves = append(p.leaves, leaf{n, tree, path})
	}
	for tree, nodes := range forest {
		visit(tree, &nodes[0])
	}
	return pieces
}
