package learn

import (
	"context"
	"math"
	"slices"

	"github.com/sottodb/sotto/internal/model"
	"github.com/sottodb/sotto/internal/parallel"
)

// varianceSmoothing is the share of the largest variance that is added to every
// other, since a class may have only one value in a column.
const varianceSmoothing = 1e-9

func fitBayes(ctx context.Context, s *sample, f *model.File) error {
	f.Weights = matrix(len(s.classes), s.dim)
	for _, size := range s.sizes {
		f.Bias = append(f.Bias, math.Log(float64(size)/float64(len(s.rows))))
	}
	spreads, byClass := make([]float64, len(s.columns)), make([][]moments, len(s.columns))
	err := parallel.Run(ctx, len(s.columns), func(_ context.Context, i int) error {
		if s.columns[i].Numeric == nil {
			weighCategories(s, i, f.Weights)
			return nil
		}
		var all moments
		all, byClass[i] = s.measure(i)
		spreads[i] = all.variance()
		return nil
	})
	if err == nil {
		setNormals(f, spreads, byClass)
	}
	return err
}

// weighCategories sets a column's log likelihoods, with one more of each category counted.
func weighCategories(s *sample, column int, weights [][]float64) {
	c := s.columns[column]
	for i := range s.rows {
		if category := int(s.rows[i].Cells[column]); category >= 0 {
			weights[s.classOf[i]][c.first+category]++
		}
	}
	for class, size := range s.sizes {
		counts := weights[class][c.first:][:len(c.Categories)]
		for i, count := range counts {
			counts[i] = math.Log((count + 1) / float64(size+len(counts)))
		}
	}
}

// setNormals is given each column's variance, and its moments if it is numeric.
func setNormals(f *model.File, spreads []float64, byClass [][]moments) {
	widest := slices.Max(spreads)
	for i, classes := range byClass {
		if classes != nil && f.Means == nil {
			f.Means, f.Variances = make([][]float64, len(classes)), make([][]float64, len(classes))
		}
		for class, m := range classes {
			variance := m.variance() + varianceSmoothing*widest
			if spreads[i] == 0 { // all classes get the same term, which must not swamp the others
				variance = 1
			}
			f.Means[class], f.Variances[class] = append(f.Means[class], m.mean), append(f.Variances[class], variance)
		}
	}
}
