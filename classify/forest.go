package classify

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/mpc"
)

// maxChoices bounds splits times inputs. Each is a transfer for every batch of rows.
const maxChoices = 1 << 30

// A forest is the owner's secret. Its slices cover all pieces, with zeros as padding, so
// that the time to read them shows nothing of the trees' shapes.
type forest struct {
	nodes  [][]model.Node
	shift  int // scores are multiplied by 2^shift
	margin int64

	choices    []uint64 // a bit for each input of each split
	thresholds mpc.Numbers
	spans      []span
	// A leaf's wrong turns are its detours, plus the steps of the splits that are above.
	detours, leads []int64
}

// A span is the leaves of a piece that lie under a split. If the split's inputs are above its
// threshold, leaves from to middle - 1 take step more wrong turns, and the rest as many fewer.
type span struct{ from, middle, to, step int32 }

// compileTrees returns the owner's circuit.
func compileTrees(form Form, f *model.File) (*trees, error) {
	pieces, size := cut(f.Trees), maxSplits
	if len(pieces) == 1 {
		size = padded(max(8, len(pieces[0].splits), len(pieces[0].leaves)-1))
	}
	t := newTrees(form, padded(len(pieces)), size)
	splits, leaves := t.pieces*t.splits, t.pieces*t.values.Rows
	if int64(splits)*int64(t.inputs) > maxChoices {
		return nil, fmt.Errorf("%d splits over %d inputs are too many: their product may be %d", splits, t.inputs, maxChoices)
	}
	t.forest = &forest{
		nodes: f.Trees, choices: make([]uint64, (splits*t.inputs+63)/64), thresholds: mpc.Zeros(t.keyBits, splits),
		spans: make([]span, splits), detours: make([]int64, leaves), leads: make([]int64, leaves*t.values.Columns),
	}
	//secretflow:declassify branch: it tells the owner whether its model can be served
	if !t.lone && !t.chooseScale() {
		return nil, errors.New("the model does not fit in fixed point: some leaves have scores that are too large beside the others")
	}
	for i, p := range pieces {
		for j, n := range p.splits {
			t.placeSplit(i*t.splits+j, n)
		}
		for j, l := range p.leaves {
			t.placeLeaf(i, j, l)
		}
	}
	return t, nil
}

// chooseScale takes the greatest shift that lets no sum wrap around, and reports if it is enough.
//
//secretflow:declassify timing: the owner runs it once, before it serves anyone
func (t *trees) chooseScale() bool {
	reach, scores := 0.0, []float64{} // reach is over MaxTrees, lest it overflow
	for _, nodes := range t.nodes {
		first := len(scores)
		for _, n := range nodes {
			scores = append(scores, n.Scores...)
		}
		reach += max(slices.Max(scores[first:]), -slices.Min(scores[first:])) / model.MaxTrees
	}
	_, exponent := math.Frexp(reach)
	t.shift = t.values.Bits - headroom(len(t.Classes)) - exponent - bits.Len(model.MaxTrees-1)
	slip := math.Ldexp(float64(len(t.nodes)), -t.shift) + floatStep*model.MaxTrees*reach
	t.margin = int64(math.Ldexp(margin(slip), t.shift))
	return tolerates(slip, len(t.Classes), scores)
}

// placeSplit picks the inputs that a split adds up, to compare with its threshold.
func (t *trees) placeSplit(at int, n *model.Node) {
	inputs := n.Categories
	t.spans[at].step = -1 // A category that is above passes its test, and a number that is fails.
	if t.Columns[n.Column].numeric() {
		if inputs, t.spans[at].step = []int{1}, 1; n.Missing {
			inputs = []int{0}
		}
		t.thresholds.SetWords(at, orderKey(n.Threshold))
	}
	for _, input := range inputs {
		bit := at*t.inputs + t.firstInput[n.Column] + input
		t.choices[bit/64] |= 1 << (bit % 64)
	}
}

// placeLeaf must get a piece's leaves from left to right.
//
//secretflow:declassify branch: the owner runs it before it serves anyone
func (t *trees) placeLeaf(piece, place int, l leaf) {
	at := piece*t.values.Rows + place
	for _, turn := range l.path {
		s := &t.spans[piece*t.splits+int(turn.split)]
		if s.to == 0 {
			s.from, s.middle = int32(place), int32(place)
		}
		if s.to = int32(place) + 1; turn.yes {
			s.middle = s.to
		}
		if turn.yes != (s.step > 0) {
			t.detours[at]++
		}
	}
	for column := range t.values.Columns {
		t.leads[at*t.values.Columns+column] = t.value(l.tree, l.Node, column)
	}
}

// value is a lone tree's class at a leaf, or else a class's lead there.
//
//secretflow:declassify vartime: it serves to lay the trees out and to predict in the clear, and never in a session
func (t *trees) value(tree int, leaf *model.Node, column int) int64 {
	if t.lone {
		return int64(slices.Index(leaf.Scores, slices.Max(leaf.Scores)))
	}
	lead := int64(math.Ldexp(leaf.Scores[column+1], t.shift)) - int64(math.Ldexp(leaf.Scores[0], t.shift))
	if tree == 0 {
		lead -= int64(column+1) * t.margin
	}
	return lead
}

// tables are the owner's inputs for some pieces.
type tables struct{ choices, thresholds, steps, detours, values mpc.Numbers }

// tablesOf takes the same time for any trees.
func (t *trees) tablesOf(first, pieces int) tables {
	from, to, leaves := first*t.splits, (first+pieces)*t.splits, t.values.Rows
	choices, steps := make([]int64, (to-from)*t.inputs), make([]int64, (to-from)*leaves)
	for i := range choices {
		bit := from*t.inputs + i
		choices[i] = int64(t.choices[bit/64] >> (bit % 64))
	}
	for i, s := range t.spans[from:to] {
		for leaf := range int32(leaves) {
			// Each shift gives -1 for a leaf before that place.
			steps[i*leaves+int(leaf)] = int64(s.step * ((leaf-s.from)>>31 - 2*((leaf-s.middle)>>31) + (leaf-s.to)>>31))
		}
	}
	return tables{
		mpc.Of(1, choices...), t.thresholds.Slice(from, to), mpc.Of(turnBits, steps...),
		mpc.Of(turnBits, t.detours[first*leaves:][:pieces*leaves]...),
		mpc.Of(t.values.Bits, t.leads[first*leaves*t.values.Columns:][:pieces*leaves*t.values.Columns]...),
	}
}
