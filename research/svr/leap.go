package svr

import (
	"context"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

const (
	// ridge is the share of the diagonal that is added to it, to stay above float32's rounding.
	ridge    = 1e-5
	maxLeaps = 40
)

// leap takes damped Newton steps in all the weights at once. With barely enough examples
// to determine the function, pairs alone would take thousands of rounds. A step is kept
// only if it is feasible and lowers the true objective, so the optimum stays the same.
func (d *dual) leap(ctx context.Context) {
	if slices.ContainsFunc(d.examples, func(e example) bool { return math.Abs(e.weight) == d.C }) {
		return
	}
	if d.factor == nil {
		factor, err := factorise(ctx, d.gram)
		if err != nil {
			return // and the next round reports it
		}
		d.factor = &factor
	}
	n, factor := len(d.examples), d.factor
	level, step, moves := slices.Repeat([]float32{1}, n), make([]float32, n), make([]tensor.Entry, n)
	factor.solve(level)
	for range maxLeaps {
		_, gain, loss := extremes(d.examples)
		if gain-loss <= d.Tolerance {
			return
		}
		for i, e := range d.examples {
			step[i] = float32((e.gain()+e.loss())/2 - (gain+loss)/2)
		}
		factor.solve(step)
		tensor.AddScaled(step, level, float32(-sum(step)/sum(level))) // keeps Σβ = 0
		for i, size := range step {
			moves[i] = tensor.Entry{Index: int32(i), Value: size}
		}
		changes := d.effect(moves)
		if !d.improves(step, changes) {
			return
		}
		for i := range d.examples {
			e := &d.examples[i]
			e.residual -= float64(changes[i])
			e.setWeight(e.weight+float64(step[i]), &d.Options)
		}
	}
}

func (d *dual) improves(step, changes []float32) bool {
	var rise float64
	for i, e := range d.examples {
		weight := e.weight + float64(step[i])
		if math.Abs(weight) > d.C {
			return false
		}
		rise += float64(step[i])*(float64(changes[i])/2-e.residual) + d.Epsilon*(math.Abs(weight)-math.Abs(e.weight))
	}
	return rise < 0
}

func sum(values []float32) (total float64) {
	for _, x := range values {
		total += float64(x)
	}
	return total
}

// A cholesky has in its lower triangle the L for which L·Lᵀ is a kernel matrix and its ridge.
type cholesky struct{ tensor.Matrix }

func factorise(ctx context.Context, gram tensor.Matrix) (cholesky, error) {
	const panel = 64
	n := gram.Rows
	l := cholesky{tensor.New(n, n)}
	var negated tensor.Matrix
	var packed tensor.Packed
	for first := 0; first < n; first += panel {
		end := min(first+panel, n)
		negated.Resize(end-first, first)
		negated.Fill(nil)
		for i := first; i < end; i++ {
			tensor.AddScaled(negated.Row(i-first), l.Row(i)[:first], -1)
		}
		if first > 0 {
			packed.PackTransposed(negated)
		}
		// finish computes the panel's columns of some rows.
		finish := func(top, bottom int) {
			rows := l.Slice(top, bottom)
			for i := top; i < bottom; i++ {
				copy(l.Row(i)[first:end], gram.Row(i)[first:end])
			}
			if first > 0 {
				tensor.MulAdd(rows.Columns(first, end), rows.Columns(0, first), &packed)
			}
			for j := first; j < end; j++ {
				pivot := l.Row(j)[first : j+1]
				if top == first {
					least := max(ridge*gram.Row(j)[j], 1e-20)
					known := pivot[:j-first]
					pivot[j-first] = float32(math.Sqrt(float64(least + max(pivot[j-first]-tensor.Dot(known, known), 0))))
				}
				for i := max(top, j+1); i < bottom; i++ {
					row := l.Row(i)[first:]
					row[j-first] = (row[j-first] - tensor.Dot(row[:j-first], pivot[:j-first])) / pivot[j-first]
				}
			}
		}
		if finish(first, end); end == n {
			break
		}
		if err := parallel.Run(ctx, (n-end+bandRows-1)/bandRows, func(_ context.Context, band int) error {
			finish(end+band*bandRows, min(end+(band+1)*bandRows, n))
			return nil
		}); err != nil {
			return l, err
		}
	}
	return l, nil
}

// solve replaces x by (L·Lᵀ)⁻¹·x.
func (l cholesky) solve(x []float32) {
	for i := range x {
		x[i] = (x[i] - tensor.Dot(l.Row(i)[:i], x[:i])) / l.Row(i)[i]
	}
	for i := len(x) - 1; i >= 0; i-- {
		x[i] /= l.Row(i)[i]
		tensor.AddScaled(x[:i], l.Row(i)[:i], -x[i])
	}
}
