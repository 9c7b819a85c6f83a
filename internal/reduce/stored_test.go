package reduce

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

// known are stored forms from 3 to 2 dimensions, worked out by hand. Collections hold such bytes for ever.
var known = []struct {
	stored  string
	method  Method
	metric  metric.Metric
	in, out []float32
}{
	// W = ¼·[4 0; 0 4; 1 −2]
	{"00 00 0300 0200 0000  0000803e 0400 0000 0000 0400 0100 feff", PCA, metric.Cosine, []float32{2, 6, 4}, []float32{0.6, 0.8}},
	{"00 01 0300 0200 0000  0000803e 0400 0000 0000 0400 0100 feff", PCA, metric.Dot, []float32{2, 6, 4}, []float32{3, 4}},
	// The centre is (1, 2, −1), W is as above, A = ¼·[4 −4; 0 0; 2 1] and B = ½·[1 −3; 7 9].
	{
		"01 02 0300 0200 0200  0000803f 00000040 000080bf" +
			"0000803e 0400 0000 0400 fcff  0000 0400 0000 0000  0100 feff 0200 0100  0000003f 0100 fdff 0700 0900",
		Network, metric.L2, []float32{3, 8, 3, -1, 2, -1}, []float32{5, -2, 5, 9},
	},
}

func knownBytes(t testing.TB, i int) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(known[i].stored, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return append([]byte("sottoDR1"), data...)
}

func near(a, b []float32, slack float64) bool {
	return slices.EqualFunc(a, b, func(x, y float32) bool { return math.Abs(float64(x)-float64(y)) <= slack })
}

func TestKnownAnswers(t *testing.T) {
	for i, k := range known {
		m, err := Parse(knownBytes(t, i))
		if err != nil {
			t.Fatal(err)
		}
		if m.From() != 3 || m.To() != 2 || m.Method() != k.method || m.Metric() != k.metric || !bytes.Equal(m.Bytes(), knownBytes(t, i)) {
			t.Errorf("%d: read as %+v", i, m.header)
		}
		if got := m.Apply(k.in); !near(got, k.out, 1e-5) {
			t.Errorf("%d: got %v, want %v", i, got, k.out)
		}
	}
}

func TestParseRefusesDamage(t *testing.T) {
	good := knownBytes(t, 2)
	with := func(at int, values ...byte) []byte {
		return slices.Replace(slices.Clone(good), at, at+len(values), values...)
	}
	bad := map[string][]byte{
		"a later version":       with(7, '2'),
		"an unknown method":     with(8, 2),
		"PCA with hidden units": with(8, 0),
		"an unknown metric":     with(9, 3),
		"dot with hidden units": slices.Delete(with(9, 1), 16, 28),
		"no outputs":            slices.Concat(knownBytes(t, 0)[:12], []byte{0, 0, 0, 0, 0, 0, 0x80, 0x3e}),
		"no reduction":          append(slices.Replace(knownBytes(t, 0), 12, 13, 3), 0, 0, 0, 0, 0, 0),
		"an infinite centre":    with(16, 0, 0, 0x80, 0x7f),
		"a step that is NaN":    with(28, 0, 0, 0xc0, 0x7f),
		"a step of zero":        with(28, 0, 0, 0, 0),
		"a huge second step":    with(56, 0, 0, 0, 0x7f),
		"a byte more":           append(slices.Clone(good), 0),
	}
	for size := range good {
		bad["a part of "+hex.EncodeToString(good[:size])] = good[:size]
	}
	for name, data := range bad {
		if _, err := Parse(data); err == nil {
			t.Errorf("read %s", name)
		}
	}
}

// extremes are rows of the least and the greatest values.
func extremes(dimension int) (rows []float32) {
	for _, x := range []float32{0, math.SmallestNonzeroFloat32, 1, 1e38, math.MaxFloat32, -math.MaxFloat32} {
		rows = append(rows, slices.Repeat([]float32{x}, dimension)...)
		rows = append(append(rows, x), make([]float32, dimension-1)...)
	}
	return rows
}

func FuzzParse(f *testing.F) {
	for i := range known {
		f.Add(knownBytes(f, i))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := Parse(data); err == nil && (!bytes.Equal(m.Bytes(), data) || !finite(m.Apply(extremes(m.From())))) {
			t.Errorf("stored as %x, and gives %v", m.Bytes(), m.Apply(extremes(m.From())))
		}
	})
}

func randomMatrix(rows, cols int, rng *rand.Rand) tensor.Matrix {
	m := tensor.New(rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(rng.NormFloat64() / math.Sqrt(float64(rows)))
	}
	return m
}

// plainApply is the plain twin of Apply, on weights that were not rounded.
func plainApply(m metric.Metric, x, centre []float32, first, second tensor.Matrix) []float32 {
	sums := make([]float32, first.Cols)
	for i := range x {
		for j, w := range first.Row(i) {
			sums[j] += (x[i] - centre[i]) * w
		}
	}
	y := sums[:second.Cols]
	for i, h := range sums[second.Cols:] {
		for j, w := range second.Row(i) {
			y[j] += max(h, 0) * w
		}
	}
	if m == metric.Cosine {
		tensor.Unit(y)
	}
	return y
}

func TestApply(t *testing.T) {
	const from, to, rows = 401, 37, 2*applyRows + 5
	for _, m := range metrics {
		rng, centre, hidden := rand.New(rand.NewPCG(3, 4)), make([]float32, from), 21
		switch m {
		case metric.L2:
			centre = randomMatrix(1, from, rng).Data
		case metric.Dot:
			hidden = 0
		}
		first, second := randomMatrix(from, to+hidden, rng), randomMatrix(hidden, to, rng)
		model, err := newModel(Options{Metric: m}.header(Network, from, to, hidden), centre, first, second)
		if err != nil {
			t.Fatal(err)
		}
		in := slices.Concat(randomMatrix(1, rows*from, rng).Data, extremes(from))
		out := tensor.Of(model.Apply(in), len(in)/from, to)
		var all sync.WaitGroup
		for i := range out.Rows {
			all.Go(func() {
				row := in[i*from:][:from]
				if alone := model.Apply(row); !slices.Equal(alone, out.Row(i)) || !finite(alone) {
					t.Errorf("metric %d: row %d gives %v alone, and %v among others", m, i, alone, out.Row(i))
				}
				if want := plainApply(m, row, centre, first, second); i < rows && !near(out.Row(i), want, 1e-3) {
					t.Errorf("metric %d: row %d gives %v, want %v", m, i, out.Row(i), want)
				}
			})
		}
		all.Wait()
		if m != metric.Cosine {
			continue
		}
		for _, factor := range []float32{1e-30, 7, 1e37} {
			row := slices.Clone(in[:from])
			if tensor.Scale(row, factor); !near(model.Apply(row), out.Row(0), 1e-6) {
				t.Errorf("under cosine, a row %g times as long gives another result", factor)
			}
		}
	}
}

func BenchmarkApply(b *testing.B) {
	const from, to = 512, 32
	rng := rand.New(rand.NewPCG(0, 0))
	m, err := newModel(Options{}.header(Network, from, to, hiddenUnits), nil, randomMatrix(from, to+hiddenUnits, rng), randomMatrix(hiddenUnits, to, rng))
	if err != nil {
		b.Fatal(err)
	}
	for name, rows := range map[string]int{"one": 1, "many": 2048} {
		in := randomMatrix(rows, from, rng).Data
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				m.Apply(in)
			}
		})
	}
}
