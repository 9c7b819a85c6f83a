package svr

import (
	"context"
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

// MaxExamples bounds the kernel matrix and its factor, which training holds whole, to 2 GiB.
const MaxExamples = 16_384

// ErrUnconverged reports that training gave up before it reached its tolerance.
var ErrUnconverged = errors.New("the regression did not converge")

// Options have the meaning of scikit-learn's C, epsilon, tol and coef0.
type Options struct {
	// C bounds each weight. Errors up to Epsilon cost nothing.
	C, Epsilon float64
	// Tolerance is the greatest violation of optimality that training leaves.
	Tolerance float64
	Offset    float64
}

// Train fits a model to one target for each vector. The same arguments give the same
// model, on any number of cores of one kind of processor.
func Train(ctx context.Context, vectors, targets []float32, o Options) (*Model, error) {
	switch n := len(targets); {
	case n < 1 || n > MaxExamples:
		return nil, fmt.Errorf("a regression takes 1 to %d examples, not %d", MaxExamples, n)
	case len(vectors) == 0 || len(vectors)%n != 0:
		return nil, fmt.Errorf("%d values are not %d whole vectors", len(vectors), n)
	case !finite(o.C, o.Epsilon, o.Tolerance, o.Offset) || o.C <= 0 || o.Tolerance <= 0 || o.Epsilon < 0 || o.Offset < 0:
		return nil, errors.New("the C and tolerance of a regression must be above 0, and its epsilon and offset at least 0")
	case !finite(vectors...) || !finite(targets...):
		return nil, errors.New("a number in the examples is not finite")
	}
	examples := rowsOf(vectors, len(vectors)/len(targets))
	gram, err := kernelMatrix(ctx, examples, float32(o.Offset))
	if err != nil {
		return nil, err
	}
	d := newDual(gram, targets, o)
	bias, err := d.solve(ctx)
	if err != nil {
		return nil, err
	}
	t := Terms{Dimension: examples.Cols, Offset: o.Offset, Bias: bias}
	for i, e := range d.examples {
		if e.weight != 0 {
			t.Weights, t.Vectors = append(t.Weights, e.weight), append(t.Vectors, examples.Row(i)...)
		}
	}
	return New(t)
}

// kernelMatrix computes the lower triangle, a strip of columns at a time, and mirrors it.
func kernelMatrix(ctx context.Context, examples tensor.Matrix, offset float32) (tensor.Matrix, error) {
	const strip = 128
	n := examples.Rows
	gram := tensor.New(n, n)
	return gram, parallel.Run(ctx, (n+strip-1)/strip, func(_ context.Context, s int) error {
		first, end := s*strip, min((s+1)*strip, n)
		var packed tensor.Packed
		packed.PackTransposed(examples.Slice(first, end))
		tensor.MulAdd(gram.Slice(first, n).Columns(first, end), examples.Slice(first, n), &packed)
		for top := first; top < n; top += tensor.Lanes { // a cache line of the mirror at a time
			for j := first; j < end; j++ {
				for i := max(top, j); i < min(top+tensor.Lanes, n); i++ {
					product := gram.Data[i*n+j] + offset
					gram.Data[i*n+j], gram.Data[j*n+i] = product*product, product*product
				}
			}
		}
		for i := first; i < end; i++ {
			if !finite(gram.Data[i*n+i]) {
				return fmt.Errorf("example %d is too long: its kernel overflows", i+1)
			}
		}
		return nil
	})
}
