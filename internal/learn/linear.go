package learn

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/parallel"
)

const (
	gradientTolerance = 1e-7
	maxIterations     = 1000
	// The rows are summed in parts that do not depend on the cores, and so neither does the rounding.
	maxParts    = 16
	minPartRows = 512
)

// A regression is the mean logistic loss of a sample, with an L2 penalty on all but the biases.
//
// Its variables are the weights of each class, followed by its bias. They apply to features
// that are centred, and stretched to a like curvature. That leaves the optimum where it is,
// and shortens the search, above all on columns that are not scaled.
type regression struct {
	*sample
	pinned         int       // 1 if the first class keeps a score of 0, as it does of two
	shift, stretch []float64 // by feature
	penalty        float64

	at, gradient []float64 // the last evaluation
	plain        []float64 // the same point, for the features as they are
	loss         float64
	parts        [][]float64 // a gradient for each
}

func fitLinear(ctx context.Context, s *sample, strength float64, f *model.File) error {
	r, err := newRegression(ctx, s, strength)
	if err != nil {
		return err
	}
	problem := optimize.Problem{
		Func:   func(x []float64) float64 { r.evaluate(ctx, x); return r.loss },
		Grad:   func(gradient, x []float64) { r.evaluate(ctx, x); copy(gradient, r.gradient) },
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, context.Cause(ctx) },
	}
	settings := &optimize.Settings{GradientThreshold: gradientTolerance, MajorIterations: maxIterations}
	// A line search fails once rounding hides all progress, and the best point so far stands.
	result, err := optimize.Minimize(problem, make([]float64, len(r.gradient)), settings, &optimize.LBFGS{})
	if result == nil {
		return fmt.Errorf("fitting the weights: %w", err)
	}
	r.moveTo(result.X)
	f.Bias, f.Weights = make([]float64, len(s.classes)), matrix(len(s.classes), s.dim)
	for class := r.pinned; class < len(s.classes); class++ {
		plain := r.ofClass(r.plain, class)
		copy(f.Weights[class], plain)
		f.Bias[class] = plain[s.dim]
	}
	return context.Cause(ctx)
}

func newRegression(ctx context.Context, s *sample, strength float64) (*regression, error) {
	r := &regression{sample: s, penalty: strength / float64(len(s.rows))}
	if len(s.classes) == 2 {
		r.pinned = 1
	}
	r.shift, r.stretch = make([]float64, s.dim), make([]float64, s.dim)
	r.gradient = make([]float64, (len(s.classes)-r.pinned)*(s.dim+1))
	r.parts = matrix(min(maxParts, 1+len(s.rows)/minPartRows), len(r.gradient))
	return r, parallel.Run(ctx, len(s.columns), func(_ context.Context, i int) error {
		r.balance(i)
		return nil
	})
}

// balance sets the shift and the stretch of a column's features.
func (r *regression) balance(column int) {
	c, variance := r.columns[column], 0.0
	shifts := r.shift[c.first:][:max(1, len(c.Categories))]
	if c.Numeric != nil {
		all, _ := r.measure(column)
		shifts[0], variance = all.mean, all.variance()
	} else {
		for i := range r.rows {
			if category := int(r.rows[i].Cells[column]); category >= 0 {
				shifts[category] += 1 / float64(len(r.rows))
			}
		}
		for _, share := range shifts {
			variance = max(variance, share*(1-share))
		}
	}
	// With one stretch for all categories, no step changes their sum, which only the penalty would mend.
	for i := range shifts {
		r.stretch[c.first+i] = 1 / math.Sqrt(variance+r.penalty)
	}
}

func (r *regression) moveTo(x []float64) {
	r.at, r.plain = append(r.at[:0], x...), append(r.plain[:0], x...)
	for plain := range slices.Chunk(r.plain, r.dim+1) {
		floats.Mul(plain[:r.dim], r.stretch)
		plain[r.dim] -= floats.Dot(plain[:r.dim], r.shift)
	}
}

func (r *regression) ofClass(variables []float64, class int) []float64 {
	return variables[(class-r.pinned)*(r.dim+1):][:r.dim+1]
}

// evaluate sets the loss and the gradient, which the search asks for in turn.
func (r *regression) evaluate(ctx context.Context, x []float64) {
	if slices.Equal(x, r.at) {
		return
	}
	r.moveTo(x)
	losses := make([]float64, len(r.parts))
	parallel.Each(len(r.parts), func(i int) {
		if ctx.Err() == nil {
			losses[i] = r.sumRows(len(r.rows)*i/len(r.parts), len(r.rows)*(i+1)/len(r.parts), r.parts[i])
		}
	})
	share := 1 / float64(len(r.rows))
	r.loss = share * floats.Sum(losses)
	clear(r.gradient)
	for _, part := range r.parts {
		floats.AddScaled(r.gradient, share, part)
	}
	for class := r.pinned; class < len(r.classes); class++ {
		weights, gradient := r.ofClass(r.plain, class), r.ofClass(r.gradient, class)
		for i, weight := range weights[:r.dim] {
			r.loss += r.penalty * weight * weight / 2
			gradient[i] = r.stretch[i] * (gradient[i] + r.penalty*weight - r.shift[i]*gradient[r.dim])
		}
	}
}

// sumRows returns the loss of some rows, and overwrites gradient with that of the plain variables.
func (r *regression) sumRows(from, to int, gradient []float64) (loss float64) {
	clear(gradient)
	var terms []term
	scores := make([]float64, len(r.classes))
	for i := from; i < to; i++ {
		terms = r.appendTerms(terms[:0], r.rows[i].Cells)
		scores[0] = 0
		for class := r.pinned; class < len(scores); class++ {
			weights, score := r.ofClass(r.plain, class), 0.0
			for _, t := range terms {
				score += weights[t.feature] * t.value
			}
			scores[class] = score
		}
		loss += residuals(scores, int(r.classOf[i]))
		for class := r.pinned; class < len(scores); class++ {
			sums, residual := r.ofClass(gradient, class), scores[class]
			for _, t := range terms {
				sums[t.feature] += residual * t.value
			}
		}
	}
	return loss
}

// A term is a feature that is not 0. A column has one at most, however many its categories.
type term struct {
	feature int
	value   float64
}

func (r *regression) appendTerms(terms []term, cells []float64) []term {
	for i, cell := range cells {
		if c := &r.columns[i]; c.Numeric != nil {
			terms = append(terms, term{c.first, c.Numeric.Scaled(cell)})
		} else if cell >= 0 {
			terms = append(terms, term{c.first + int(cell), 1})
		}
	}
	return append(terms, term{r.dim, 1})
}

// residuals returns a row's loss, and replaces its scores by the loss's derivatives.
func residuals(scores []float64, truth int) (loss float64) {
	top, sum := slices.Max(scores), 0.0
	loss = top - scores[truth]
	for class, score := range scores {
		scores[class] = math.Exp(score - top)
		sum += scores[class]
	}
	floats.Scale(1/sum, scores)
	scores[truth]--
	return loss + math.Log(sum)
}
