package tensor

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTrainingKernelsAtAnyLength(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for n := range 100 {
			a, b := randomValues(rng, n, 1), randomValues(rng, n, 1)
			wantNear(t, "Dot", []float32{Dot(a, b)}, []float32{float32(plainDot(a, b))}, 1e-5)

			length, unit := float32(math.Sqrt(plainDot(a, a))), slices.Clone(a)
			wantNear(t, "the length", []float32{Unit(unit)}, []float32{length}, 1e-6)
			plainScale(a, 1/length)
			wantNear(t, "Unit", unit, a, 1e-6)

			got := append(randomValues(rng, n, 10), 1e30, -1e30, 0)
			slices.Reverse(got)
			want := slices.Clone(got)
			Sigmoid(got)
			plainSigmoid(want)
			for i := range want {
				wantNear(t, "Sigmoid, as a ratio", []float32{got[i] / want[i]}, []float32{1}, 1e-5)
			}
		}
		if zeros := make([]float32, 20); Unit(zeros) != 0 || slices.Max(zeros) != 0 {
			t.Errorf("zeros became %v", zeros)
		}
	})
}

func TestTransposedProductsOfAnyShape(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for range 200 {
			rows, cols, depth := rng.IntN(20), 1+rng.IntN(80), rng.IntN(30)
			dst, a, b := randomMatrix(rng, rows, cols), randomMatrix(rng, depth, rows), randomMatrix(rng, depth, cols)
			want := plusProduct(dst, transposed(a), b)
			MulAddTransposed(dst, a, b)
			wantNear(t, "the product", dst.Data, want, 1e-4)
		}
	})
}

func TestVectorProductsOfAnyShape(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for cols := 1; cols < 200; cols++ {
			depth := rng.IntN(10)
			dst, x, m := randomValues(rng, cols, 1), randomMatrix(rng, 1, depth), randomMatrix(rng, depth, cols)
			MulVector(dst, x.Row(0), m)
			wantNear(t, "the product", dst, plusProduct(New(1, cols), x, m), 1e-5)
		}
	})
}

func TestSparseProducts(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for range 200 {
			cols := 8 * (1 + rng.IntN(6))
			dst, dense, m := randomMatrix(rng, 1, cols), New(1, 9), randomMatrix(rng, 9, cols)
			v := make([]Entry, rng.IntN(14))
			for i := range v {
				v[i] = Entry{rng.Int32N(9), rng.Float32()}
				dense.Data[v[i].Index] += v[i].Value
			}
			want := plusProduct(dst, dense, m)
			MulAddSparse(dst.Row(0), v, m)
			wantNear(t, "the product", dst.Data, want, 1e-5)
		}
	})
}
