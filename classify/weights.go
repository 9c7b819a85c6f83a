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

// reach bounds the score of any row that Form.Check passes.
func (s score) reach() (reach float64) {
	for _, c := range s.constants {
		reach += math.Abs(c)
	}
	for i, weights := range s.categories {
		if len(weights) > 0 {
			reach += max(slices.Max(weights), -slices.Min(weights))
		}
		for _, t := range s.terms[i] {
			reach += math.Abs(t.weight) * math.Pow(2*largest, float64(t.degree))
		}
	}
	return reach
}

// parameters returns what each part of the score adds for a usual row.
func (s score) parameters() []float64 {
	all := slices.Concat(s.constants, slices.Concat(s.categories...))
	for _, t := range slices.Concat(s.terms...) {
		all = append(all, t.weight*math.Pow(t.spread, float64(t.degree)))
	}
	return all
}

// slip bounds how far rounding moves the score of a usual row, and names the greatest cause.
func (s score) slip(columns []table.Column, shift int) (total float64, cause error) {
	const uneven = "has parameters that are too large beside the others"
	unit, worst := math.Ldexp(1, -shift), 0.0
	add := func(amount float64, column int, why string) {
		if total += amount; amount > worst {
			worst, cause = amount, fmt.Errorf("column %.80q %s", columns[column].Name, why)
		}
	}
	for _, c := range s.constants {
		total += unit + floatStep*math.Abs(c)
	}
	worst, cause = total, errors.New("it "+uneven)
	for i, weights := range s.categories {
		if len(weights) > 0 {
			add(unit+floatStep*max(slices.Max(weights), -slices.Min(weights)), i, uneven)
		}
		for _, t := range s.terms[i] {
			degree, weight := float64(t.degree), math.Abs(t.weight)
			add(floatStep*weight*math.Pow(t.spread, degree), i, uneven)
			// Both the number and its centre are cut to a step.
			add(2*step*degree*weight*math.Pow(t.spread, degree-1), i, "turns on differences near the step of a number, 2e-16: give it in smaller units")
			add(unit*math.Pow(t.spread/step, degree), i, "is too wide beside the narrowest column: give it in larger units")
		}
	}
	return total, cause
}

// compile returns the owner's table. Each parameter is rounded once, and the rest is exact.
func (w *weighted) compile(f *model.File) (mpc.Numbers, error) {
	scores := make([]score, len(f.Classes))
	for class := range scores {
		scores[class] = scoreOf(f, class)
	}
	shift, slip, err := w.precision(scores, f.Schema.Columns)
	if err != nil {
		return mpc.Numbers{}, err
	}
	leads := len(scores) - 1
	table, first := mpc.Zeros(w.bits, len(w.widths)*leads), w.entries(scores[0], f.Schema.Columns, shift)
	for class := 1; class < len(scores); class++ {
		entries := w.entries(scores[class], f.Schema.Columns, shift)
		entries[0].Sub(entries[0], scaled(float64(class)*margin(slip), shift))
		for j, entry := range entries {
			table.Set(j*leads+class-1, entry.Sub(entry, first[j]))
		}
	}
	return table, nil
}

// precision chooses to multiply scores by 2^shift: as much as lets none wrap around.
func (w *weighted) precision(scores []score, columns []table.Column) (shift int, slip float64, err error) {
	reach, parameters := 0.0, []float64{}
	for _, s := range scores {
		reach, parameters = max(reach, s.reach()), append(parameters, s.parameters()...)
		for i, terms := range s.terms {
			if slices.ContainsFunc(terms, func(t term) bool { return !(max(math.Abs(t.centre), math.Abs(columns[i].Numeric.Mean)) < largest) }) {
				return 0, 0, fmt.Errorf("column %.80q has values beyond ±%.2g: give it in larger units", columns[i].Name, largest)
			}
		}
	}
	if !(reach <= math.MaxFloat64) {
		return 0, 0, errors.New("its scores overflow")
	}
	_, exponent := math.Frexp(reach)
	shift = w.bits - headroom(len(scores)) - exponent
	for _, s := range scores {
		if own, cause := s.slip(columns, shift); !(own <= slip) {
			slip, err = own, cause
		}
	}
	if tolerates(slip, len(scores), parameters) {
		return shift, slip, nil
	}
	return 0, 0, err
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
