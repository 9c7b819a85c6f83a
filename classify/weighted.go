package classify

import (
	"crypto/subtle"
	"math"
	"math/bits"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/mpc"
)

// A number enters in one fixed point for all columns and models, so that a client learns
// nothing of their scales. It is offset by largest, to be positive.
const (
	wholeBits, fractionBits = 43, 52
	numberBits              = 1 + wholeBits + fractionBits
	largest, step           = float64(1 << wholeBits), 1.0 / (1 << fractionBits)
)

// weighted is a linear or Bayes model. A row becomes a vector of integers: 1; for each
// category, whether the row has it; for each number, whether it is missing, its value and,
// under Bayes, its square. That vector times the owner's table gives the leads.
type weighted struct {
	Form
	squares bool
	widths  []int
	bits    int

	table mpc.Numbers //secretflow:secret
	// dot computes shares of the product. The owner's inputs are empty.
	dot func(p *mpc.Party, s mpc.Shape, inputs mpc.Numbers) mpc.Numbers
}

func newWeighted(f Form) *weighted {
	w := &weighted{Form: f, squares: model.Kind(f.Kind) == model.Bayes, widths: []int{1}, bits: 64}
	for _, c := range f.Columns {
		switch {
		case !c.numeric():
			w.widths = append(w.widths, mpc.Widths(1, len(c.Categories))...)
		case w.squares:
			w.widths, w.bits = append(w.widths, 1, numberBits, 2*numberBits), 320
		default:
			w.widths, w.bits = append(w.widths, 1, numberBits), 192
		}
	}
	w.dot = func(p *mpc.Party, s mpc.Shape, inputs mpc.Numbers) mpc.Numbers {
		if p.Side() == mpc.Owner {
			return p.Dot(s, w.table)
		}
		return p.Dot(s, inputs)
	}
	return w
}

func (w *weighted) shape(rows int) mpc.Shape {
	return mpc.Shape{Left: mpc.Client, Count: 1, Rows: rows, Columns: len(w.Classes) - 1, Widths: w.widths, Bits: w.bits}
}

func (w *weighted) classify(p *mpc.Party, rows []Row) ([]int, error) {
	var inputs mpc.Numbers
	if p.Side() == mpc.Client {
		inputs = w.inputs(rows...)
	}
	return argmax(p, w.dot(p, w.shape(len(rows)), inputs), len(w.Classes))
}

//secretflow:declassify timing: the caller holds both the model and the row, and no other party takes part
func (w *weighted) predict(row Row) int { return leading(w.shape(1).Product(w.inputs(row), w.table)) }

func (w *weighted) batchRows() int {
	k, transfers := len(w.Classes), 0
	for _, width := range w.widths {
		transfers += width
	}
	return batchBytes / (transfers*(transferBytes+(k-1)*w.bits/8) + argmaxTraffic(k, w.bits))
}

func (w *weighted) inputs(rows ...Row) mpc.Numbers {
	inputs := mpc.Zeros(min(w.bits, 2*numberBits), len(rows)*len(w.widths))
	next := 0
	put := func(words ...uint64) {
		inputs.SetWords(next, words...)
		next++
	}
	for _, row := range rows {
		put(1)
		for i, c := range w.Columns {
			for category := range c.Categories {
				put(isCategory(row[i], category))
			}
			if !c.numeric() {
				continue
			}
			missing := isMissing(row[i])
			low, high := fixed(row[i])
			low, high = low&(missing-1), high&(missing-1)
			put(missing)
			if put(low, high); w.squares {
				put(square(low, high))
			}
		}
	}
	return inputs
}

// The functions below read a row's values without a branch.

func isCategory(x float64, category int) uint64 {
	return uint64(subtle.ConstantTimeEq(int32(x), int32(category)))
}

func isMissing(x float64) uint64 {
	const infinity = 0x7ff << 52
	return (infinity - math.Float64bits(x)&^(1<<63)) >> 63
}

// fixed returns the words of (x + largest) · 2^fractionBits, with x cut towards 0.
func fixed(x float64) (low, high uint64) {
	b := math.Float64bits(x)
	mantissa, negative := b&(1<<52-1)|1<<52, b>>63
	// The mantissa counts 2^-52 when the exponent is 0. Shifts past a word give 0.
	up := int64(b>>52&0x7ff) - 1023 + fractionBits - 52
	down := -up & (up >> 63)
	up += down
	low, high = mantissa>>uint64(down)<<uint64(up), mantissa>>uint64(64-up)
	low, carry := bits.Add64(low^-negative, 0, negative)
	return low, (high ^ -negative) + carry + 1<<(numberBits-1-64)
}

func square(low, high uint64) (w0, w1, w2 uint64) {
	w1, w0 = bits.Mul64(low, low)
	w2, middle := bits.Mul64(low, 2*high) // high has only 32 bits
	w1, carry := bits.Add64(w1, middle, 0)
	return w0, w1, w2 + high*high + carry
}
