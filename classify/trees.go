package classify

import (
	"fmt"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/mpc"
)

const (
	// turnBits holds a count of wrong turns, up to model.MaxDepth, and a sign.
	turnBits = 8
	// walkSize bounds pieces times rows in one walk.
	walkSize = 8
)

// trees is a tree or a forest. Every split is tested, the wrong turns to every leaf are
// counted, and the leaves with none add their values. That is Bost's polynomial in the
// splits' bits, in a number of rounds that does not grow with depth.
//
// A row has an input for each category. A number has two, of which one is lowest and the
// other highest if it is missing.
type trees struct {
	Form
	pieces, splits int
	lone           bool
	inputs         int
	firstInput     []int // of each column
	keyBits        int   // for an input, and a sign
	values         mpc.Table

	// The forest is the owner's.
	*forest //secretflow:secret
}

func newTrees(f Form, pieces, splits int) *trees {
	t := &trees{Form: f, pieces: pieces, splits: splits, lone: model.Kind(f.Kind) == model.Tree, keyBits: 2}
	for _, c := range f.Columns {
		t.firstInput = append(t.firstInput, t.inputs)
		if t.inputs += len(c.Categories); c.numeric() {
			t.inputs, t.keyBits = t.inputs+2, 65
		}
	}
	if t.values = (mpc.Table{Rows: splits + 1, Columns: len(f.Classes) - 1, Bits: 64}); t.lone {
		t.values.Columns, t.values.Bits = 1, 16
	}
	return t
}

func (t *trees) classify(p *mpc.Party, rows []Row) ([]int, error) {
	var inputs mpc.Numbers
	if p.Side() == mpc.Client {
		inputs = t.inputsOf(rows)
	}
	sums, most := mpc.Zeros(t.values.Bits, len(rows)*t.values.Columns), t.piecesAtOnce(len(rows))
	for first := 0; first < t.pieces && p.Err() == nil; first += most {
		pieces := min(most, t.pieces-first)
		var o tables
		if p.Side() == mpc.Owner {
			o = t.tablesOf(first, pieces)
		}
		values := t.walk(p, len(rows), pieces, inputs, o)
		for piece := range pieces {
			columns := t.values.Columns
			sums = sums.Add(values.Gather(sums.Len(), func(i int) int { return (i/columns*pieces+piece)*columns + i%columns }))
		}
	}
	if !t.lone {
		return argmax(p, sums, len(t.Classes))
	}
	if sums = p.Reveal(mpc.Client, sums); p.Side() == mpc.Owner || p.Err() != nil {
		return nil, p.Err()
	}
	classes := make([]int, len(rows))
	for i := range classes {
		if classes[i] = int(sums.Uint64(i)); classes[i] >= len(t.Classes) {
			return nil, fmt.Errorf("%w: class %d among %d", mpc.ErrMalformed, classes[i], len(t.Classes))
		}
	}
	return classes, nil
}

// piecesAtOnce bounds the memory of a large or wide forest.
func (t *trees) piecesAtOnce(rows int) int {
	return max(1, min(walkSize/rows, 1<<20/(t.splits*t.inputs)))
}

// walk returns shares of what each row gets from each piece. The client passes inputs,
// and the owner o.
func (t *trees) walk(p *mpc.Party, rows, pieces int, inputs mpc.Numbers, o tables) mpc.Numbers {
	splits, leaves := pieces*t.splits, pieces*t.values.Rows
	forEachRow := func(x mpc.Numbers, bits, n int) mpc.Numbers {
		if p.Side() == mpc.Client {
			return mpc.Zeros(bits, rows*n)
		}
		return x.Gather(rows*n, func(i int) int { return i % n })
	}
	if p.Side() == mpc.Owner {
		inputs = o.choices
	}
	chosen := p.Dot(mpc.Shape{Left: mpc.Owner, Count: 1, Rows: splits, Columns: rows, Widths: mpc.Widths(1, t.inputs), Bits: t.keyBits}, inputs)
	chosen = chosen.Gather(rows*splits, func(i int) int { return i%splits*rows + i/splits })
	above := p.Less(forEachRow(o.thresholds, t.keyBits, splits), chosen)

	wrong := p.Lookup(mpc.Table{Rows: t.splits, Columns: t.values.Rows, Bits: turnBits}, above, o.steps)
	wrong = wrong.Add(forEachRow(o.detours, turnBits, leaves))
	reached := p.Less(wrong, p.Input(mpc.Owner, mpc.Of(turnBits, slices.Repeat([]int64{1}, wrong.Len())...)))
	return p.Lookup(t.values, reached, o.values)
}

// inputsOf returns a matrix with a column for each row.
func (t *trees) inputsOf(rows []Row) mpc.Numbers {
	inputs := mpc.Zeros(t.keyBits, t.inputs*len(rows))
	for r, row := range rows {
		for i, c := range t.Columns {
			at := t.firstInput[i]*len(rows) + r
			for category := range c.Categories {
				inputs.SetWords(at+category*len(rows), isCategory(row[i], category))
			}
			if c.numeric() {
				key, missing := orderKey(row[i]), -isMissing(row[i])
				inputs.SetWords(at, key&^missing)
				inputs.SetWords(at+len(rows), key|missing)
			}
		}
	}
	return inputs
}

// orderKey maps numbers to integers in the same order, so a comparison loses nothing.
func orderKey(x float64) uint64 {
	b := math.Float64bits(x)
	negative := b >> 63
	return 1<<63 + (b&^(1<<63) ^ -negative) + negative
}

//secretflow:declassify value, timing: the caller holds both the model and the row, and no other party takes part
func (t *trees) predict(row Row) int {
	sums := make([]int64, t.values.Columns)
	for tree, nodes := range t.nodes {
		n := &nodes[0]
		for !n.IsLeaf() {
			x, next := row[n.Column], n.No
			if numeric := t.Columns[n.Column].numeric(); numeric && (x <= n.Threshold || n.Missing && math.IsNaN(x)) ||
				!numeric && slices.Contains(n.Categories, int(x)) {
				next = n.Yes
			}
			n = &nodes[next]
		}
		for column := range sums {
			sums[column] += t.value(tree, n, column)
		}
	}
	if t.lone {
		return int(sums[0])
	}
	return leading(mpc.Of(t.values.Bits, sums...))
}

// batchRows prefers rows to pieces, since a walk chooses each split's inputs once for all its rows.
func (t *trees) batchRows() int {
	split := t.inputs*(t.keyBits+7)/8 + compareTraffic(t.keyBits) + t.values.Rows + compareTraffic(turnBits) + t.values.Columns*t.values.Bits/8
	traffic := t.splits * split
	if !t.lone {
		traffic += argmaxTraffic(len(t.Classes), t.values.Bits)
	}
	if t.pieces > 1 {
		return min(walkSize, 4*batchBytes/traffic)
	}
	return batchBytes / traffic
}
