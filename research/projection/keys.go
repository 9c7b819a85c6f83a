package projection

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

// newKey starts each row on a cache line.
func newKey(rows, cols int) tensor.Matrix {
	return tensor.New(rows, tensor.Padded(cols)).Columns(0, cols)
}

// orthonormalRows draws a Gaussian matrix and makes its rows orthonormal.
func orthonormalRows(rows, cols int, rng *rand.Rand) tensor.Matrix {
	m := newKey(rows, cols)
	var done []*mat.VecDense
	for i := range rows {
		row := mat.NewVecDense(cols, nil)
		for j := range cols {
			row.SetVec(j, rng.NormFloat64())
		}
		for _, earlier := range done {
			row.AddScaledVec(row, -mat.Dot(row, earlier), earlier)
		}
		row.ScaleVec(1/row.Norm(2), row)
		for j := range cols {
			m.Row(i)[j] = float32(row.AtVec(j))
		}
		done = append(done, row)
	}
	return m
}

// A keySet holds the transpose of each Φ.
type keySet []tensor.Matrix

func newKeySet(p Params, rng *rand.Rand) (set keySet) {
	for range p.Keys {
		set = append(set, orthonormalRows(p.Features, p.Width(), rng))
	}
	return set
}

// taskRows vectors take long enough to be worth waking another core for.
const taskRows = 256

// project appends each vector's product with a key drawn for it.
func (s keySet) project(dst, vectors []float32, rng *rand.Rand) ([]float32, error) {
	features, width := s[0].Rows, s[0].Cols
	if len(vectors)%features != 0 {
		return nil, fmt.Errorf("%d values are not whole vectors of %d features", len(vectors), features)
	}
	rows, start := len(vectors)/features, len(dst)
	var few [taskRows]uint8
	drawn := few[:0]
	for vector := range slices.Chunk(vectors, features) {
		var squares float32
		for _, x := range vector {
			squares += x * x
		}
		if !(squares <= 1+1e-5) {
			return nil, fmt.Errorf("vector %d is longer than 1, or not finite: scale all the vectors down alike", len(drawn)+1)
		}
		drawn = append(drawn, uint8(rng.IntN(len(s))))
	}
	grown := slices.Grow(dst, rows*width)[:start+rows*width]
	if out := grown[start:]; rows <= taskRows {
		s.multiply(out, vectors, drawn)
	} else {
		s.multiplyOnAllCores(out, vectors, slices.Clone(drawn))
	}
	return grown, nil
}

// mustProject is for synthetic vectors, which are never refused.
func (s keySet) mustProject(dst, vectors []float32, rng *rand.Rand) []float32 {
	dst, err := s.project(dst, vectors, rng)
	if err != nil {
		panic(err)
	}
	return dst
}

func (s keySet) multiplyOnAllCores(out, vectors []float32, drawn []uint8) {
	parallel.Each((len(drawn)+taskRows-1)/taskRows, func(task int) {
		first := task * taskRows
		s.multiply(out[first*s[0].Cols:], vectors[first*s[0].Rows:], drawn[first:min(first+taskRows, len(drawn))])
	})
}

func (s keySet) multiply(out, vectors []float32, drawn []uint8) {
	features, width := s[0].Rows, s[0].Cols
	for i, key := range drawn {
		tensor.MulVector(out[i*width:][:width], vectors[i*features:][:features], s[key])
	}
}
