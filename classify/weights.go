package classify

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/table"
	"github.com/sottodb/sotto/mpc"
)

// tolerance is the most that rounding a number, or its weight, may move a score, as a
// part of the score's own scale. It is the precision of float32.
const tolerance = 0x1p-24

// A term adds weight · (x - centre)^degree to a score, for a number x as the table has it.
type term struct {
	degree         int
	weight, centre float64
	// spread is how far x usually lies from centre.
	spread float64
}

// A score is one class's, column by column.
type score struct {
	constants  []float64
	categories [][]float64
	terms      [][]term
}

// scoreOf folds the schema's scaling into a class's parameters.
func scoreOf(f *model.File, class int) score {
	columns := f.Schema.Columns
	s := score{[]float64{f.Bias[class]}, make([][]float64, len(columns)), make([][]term, len(columns))}
	weights, numeric := f.Weights[class], 0
	for i, c := range columns {
		n := c.Numeric
		if n == nil {
			s.categories[i], weights = weights[:len(c.Categories)], weights[len(c.Categories):]
			continue
		}
		if weights[0] != 0 {
			s.terms[i] = append(s.terms[i], term{1, weights[0] / n.Unit, n.Centre, math.Abs(n.Unit)})
		}
		if f.Kind == model.Bayes {
			mean, variance := f.Means[class][numeric], f.Variances[class][numeric]
			deviation := math.Abs(n.Unit) * math.Sqrt(variance)
			s.terms[i] = append(s.terms[i], term{2, -0.5 / variance / n.Unit / n.Unit, math.FMA(mean, n.Unit, n.Centre), deviation})
			s.constants = append(s.constants, -(math.Log(2*math.Pi)+math.Log(variance))/2)
		}
		weights, numeric = weights[1:], numeric+1
	}
	return s
}

// reach bounds the score of any row that Form.Check passes. fixed bounds the part of it
// that no number moves.
func (s score) reach() (whole, fixed float64) {
	for _, c := range s.constants {
		fixed += math.Abs(c)
	}
	for i, weights := range s.categories {
		if len(weights) > 0 {
			fixed += max(slices.Max(weights), -slices.Min(weights))
		}
		for _, t := range s.terms[i] {
			whole += math.Abs(t.weight) * math.Pow(2*largest, float64(t.degree))
		}
	}
	return whole + fixed, fixed
}

// compile returns the owner's table. Each parameter is rounded once, and the rest is exact,
// so scores that are equal by symmetry stay equal.
func (w *weighted) compile(f *model.File) (mpc.Numbers, error) {
	scores := make([]score, len(f.Classes))
	var reach, scale float64
	for class := range scores {
		scores[class] = scoreOf(f, class)
		whole, fixed := scores[class].reach()
		reach, scale = max(reach, whole), max(scale, fixed, 1)
	}
	if !(reach <= math.MaxFloat64) {
		return mpc.Numbers{}, errors.New("its scores overflow")
	}
	// Scores are multiplied by 2^shift: as much as lets none wrap around.
	_, exponent := math.Frexp(reach)
	shift, leads := w.bits-headroom(len(scores))-exponent, len(scores)-1

	table := mpc.Zeros(w.bits, len(w.widths)*leads)
	var first []*big.Int
	for class, s := range scores {
		for i, c := range f.Schema.Columns {
			if err := checkTerms(s.terms[i], c.Numeric, shift, scale); err != nil {
				return mpc.Numbers{}, fmt.Errorf("column %.80q %w", c.Name, err)
			}
		}
		entries := w.entries(s, f.Schema.Columns, shift)
		if class == 0 {
			first = entries
			continue
		}
		for j, entry := range entries {
			table.Set(j*leads+class-1, entry.Sub(entry, first[j]))
		}
	}
	return table, nil
}

func checkTerms(terms []term, n *table.Numeric, shift int, scale float64) error {
	for _, t := range terms {
		degree, allowed := float64(t.degree), tolerance*scale
		switch {
		case !(max(math.Abs(t.centre), math.Abs(n.Mean)) < largest):
			return fmt.Errorf("has values beyond ±%.2g: give it in larger units", largest)
		case math.Ldexp(degree*math.Abs(t.weight)*math.Pow(t.spread, degree-1), -fractionBits) > allowed:
			return fmt.Errorf("turns on differences near %.1g, the step of a number: give it in smaller units", math.Ldexp(1, -fractionBits))
		case math.Ldexp(math.Pow(t.spread, degree), t.degree*fractionBits-shift) > allowed:
			return errors.New("is too wide beside the narrowest column: give it in larger units")
		}
	}
	return nil
}

// entries returns what each of a row's inputs adds to one score.
func (w *weighted) entries(s score, columns []table.Column, shift int) []*big.Int {
	constant := new(big.Int)
	for _, c := range s.constants {
		constant.Add(constant, scaled(c, shift))
	}
	entries := []*big.Int{constant}
	for i, c := range columns {
		for _, weight := range s.categories[i] {
			entries = append(entries, scaled(weight, shift))
		}
		if c.Numeric == nil {
			continue
		}
		p := expand(s.terms[i], shift)
		constant.Add(constant, p[0])
		// A missing number enters as 0, and its flag adds what the mean would have.
		mean, missing := fixedInt(c.Numeric.Mean), new(big.Int)
		missing.Mul(p[2], mean).Add(missing, p[1]).Mul(missing, mean)
		if entries = append(entries, missing, p[1]); w.squares {
			entries = append(entries, p[2])
		}
	}
	return entries
}

// expand returns the sum of terms as a polynomial in a fixed-point number, constant first.
func expand(terms []term, shift int) [3]*big.Int {
	sum := [3]*big.Int{new(big.Int), new(big.Int), new(big.Int)}
	for _, t := range terms {
		p, centre := [3]*big.Int{scaled(t.weight, shift-t.degree*fractionBits), new(big.Int), new(big.Int)}, fixedInt(t.centre)
		for range t.degree { // times (x - centre)
			p[2].Sub(p[1], p[2].Mul(p[2], centre))
			p[1].Sub(p[0], p[1].Mul(p[1], centre))
			p[0].Neg(p[0].Mul(p[0], centre))
		}
		for i := range sum {
			sum[i].Add(sum[i], p[i])
		}
	}
	return sum
}

// scaled returns x · 2^shift, cut towards 0.
func scaled(x float64, shift int) *big.Int {
	f := big.NewFloat(x)
	n, _ := f.SetMantExp(f, shift).Int(nil)
	return n
}

func fixedInt(x float64) *big.Int {
	n := mpc.Zeros(128, 1)
	low, high := fixed(x)
	n.SetWords(0, low, high)
	return n.Int(0)
}
