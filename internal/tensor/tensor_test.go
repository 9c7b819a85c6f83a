package tensor

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func onEverySet(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	defer func(before set) { active = before }(active)
	for _, active = range supported() {
		t.Run(active.name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

func randomValues(rng *rand.Rand, n int, spread float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(rng.NormFloat64() * spread)
	}
	return values
}

// randomMatrix has values between its rows too, which a product must leave alone.
func randomMatrix(rng *rand.Rand, rows, cols int) Matrix {
	stride := cols + rng.IntN(3)
	return Matrix{rows, cols, stride, randomValues(rng, rows*stride, 1)}
}

func transposed(m Matrix) Matrix {
	t := New(m.Cols, m.Rows)
	for i := range m.Rows {
		for j, x := range m.Row(i) {
			t.Row(j)[i] = x
		}
	}
	return t
}

// plusProduct returns the data of dst + a·b.
func plusProduct(dst, a, b Matrix) []float32 {
	dst.Data = slices.Clone(dst.Data)
	for i := range dst.Rows {
		for j := range dst.Cols {
			var sum float64
			for k, x := range a.Row(i) {
				sum += float64(x) * float64(b.Row(k)[j])
			}
			dst.Row(i)[j] += float32(sum)
		}
	}
	return dst.Data
}

func wantNear(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance*max(1, math.Abs(float64(want[i])))) {
			t.Fatalf("%s: value %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

func TestProductsOfAnyShape(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		var packed Packed
		shapes := [][3]int{{0, 5, 5}, {1, 1, 1}, {6, 384, 32}, {13, 801, 300}}
		for range 100 {
			shapes = append(shapes, [3]int{1 + rng.IntN(20), 1 + rng.IntN(40), 1 + rng.IntN(70)})
		}
		for n, shape := range shapes {
			dst, a, b := randomMatrix(rng, shape[0], shape[2]), randomMatrix(rng, shape[0], shape[1]), randomMatrix(rng, shape[1], shape[2])
			if n%2 == 0 {
				packed.Pack(b)
			} else {
				packed.PackTransposed(transposed(b))
			}
			want := plusProduct(dst, a, b)
			MulAdd(dst, a, &packed)
			wantNear(t, fmt.Sprint(shape), dst.Data, want, 1e-4)

			bias := randomValues(rng, dst.Cols, 1)
			filled := Matrix{dst.Rows, dst.Cols, dst.Stride, slices.Clone(dst.Data)}
			filled.Fill(bias)
			packed.Mul(dst, Repeat(bias, dst.Rows), a)
			wantNear(t, fmt.Sprint(shape, " from a bias"), dst.Data, plusProduct(filled, a, b), 1e-4)
		}
	})
}

func TestQuantisedProducts(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for n := range 30 {
			rows, depth, cols := 1+rng.IntN(20), Block*(1+rng.IntN(4)), 1+rng.IntN(70)
			dst, a, b := randomMatrix(rng, rows, cols), randomMatrix(rng, rows, depth), randomMatrix(rng, cols, depth)
			if n < 4 { // the sums that come nearest to overflowing
				a.Fill(slices.Repeat([]float32{float32(1 - n%2*2)}, depth))
				b.Fill(slices.Repeat([]float32{float32(1 - n/2*2)}, depth))
			}
			clear(a.Row(rows - 1)[:Block])
			clear(b.Row(cols - 1)[:Block])
			exact, twin := plusProduct(dst, a, transposed(b)), dst
			twin.Data = slices.Clone(dst.Data)
			QuantiseTransposed(b).Mul(dst, dst, a)
			wantNear(t, "against floats", dst.Data, exact, 0.1*math.Sqrt(float64(depth)))

			fast := active
			active = setPlain
			QuantiseTransposed(b).Mul(twin, twin, a)
			active = fast
			wantNear(t, "against the twin", dst.Data, twin.Data, 1e-4)
		}
	})
}

func TestFunctionsOfRows(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for _, spread := range []float64{0, 0.01, 1, 5, 1e4} {
			n := Lanes * (1 + rng.IntN(20))
			x, gain, bias := randomValues(rng, n, spread), randomValues(rng, n, 1), randomValues(rng, n, 1)
			for name, pair := range map[string][2]func([]float32){
				"GELU":      {GELU, plainGELU},
				"AddScaled": {func(y []float32) { AddScaled(y[1:], gain[1:], 3) }, func(y []float32) { plainAddScaled(y[1:], gain[1:], 3) }},
				"Softmax": {
					func(y []float32) { y[0] = float32(math.Inf(-1)); Softmax(y, 0.25) },
					func(y []float32) { y[0] = float32(math.Inf(-1)); plainSoftmax(y, 0.25) },
				},
				"Normalise": {
					func(y []float32) { Normalise(y, y, gain, bias, 1e-6) },
					func(y []float32) { plainNormalise(y, y, gain, bias, 1/float32(n), 1e-6) },
				},
			} {
				got, want := slices.Clone(x), slices.Clone(x)
				pair[0](got)
				pair[1](want)
				wantNear(t, fmt.Sprint(name, " at ", spread), got, want, 3e-6)
			}
		}
	})
}

func BenchmarkProduct(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][3]int{{256, 384, 1536}, {256, 1536, 384}} {
		dst, a, w := New(shape[0], shape[2]), Of(randomValues(rng, shape[0]*shape[1], 1), shape[0], shape[1]), randomMatrix(rng, shape[2], shape[1])
		packed, quantised := new(Packed), QuantiseTransposed(w)
		packed.PackTransposed(w)
		for name, multiply := range map[string]func(){
			"float32": func() { MulAdd(dst, a, packed) }, "int8": func() { quantised.Mul(dst, dst, a) },
		} {
			b.Run(fmt.Sprint(name, shape), func(b *testing.B) {
				fastest := math.Inf(1)
				for b.Loop() {
					start := time.Now()
					multiply()
					fastest = min(fastest, float64(time.Since(start)))
				}
				b.ReportMetric(2*float64(shape[0]*shape[1]*shape[2])/fastest, "GFLOPS")
			})
		}
	}
}
