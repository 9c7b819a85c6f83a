package transformer

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/transformer/toy"
)

func load(model toy.Model, quantise bool) (*BERT, error) {
	c, err := ParseConfig(model["config.json"])
	if err != nil {
		return nil, err
	}
	return LoadBERT(c, model["model.safetensors"], quantise)
}

func mustLoad(t testing.TB, model toy.Model, quantise bool) *BERT {
	m, err := load(model, quantise)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func randomTokens(rng *rand.Rand, lengths ...int) (sequences [][]int32) {
	for _, length := range lengths {
		tokens := make([]int32, length)
		for i := range tokens {
			tokens[i] = rng.Int32N(70)
		}
		sequences = append(sequences, tokens)
	}
	return sequences
}

// plainBERT returns every token's state, one number at a time.
func plainBERT(c Config, w *weights, tokens []int32) (x [][]float64) {
	linear := func(name string, x []float64, out int) []float64 {
		weight, y := w.values(name+".weight", out, len(x)), make([]float64, out)
		for i, bias := range w.values(name+".bias", out) {
			y[i] = float64(bias)
			for j := range x {
				y[i] += float64(weight[i*len(x)+j]) * x[j]
			}
		}
		return y
	}
	addAndNormalise := func(name string, x, y []float64) {
		var sum, squares float64
		for i := range y {
			x[i] += y[i]
		}
		for _, v := range x {
			sum, squares = sum+v, squares+v*v
		}
		n, mean := w.norm(name, c), sum/float64(len(x))
		for i := range x {
			x[i] = (x[i]-mean)/math.Sqrt(squares/float64(len(x))-mean*mean)*float64(n.gain[i]) + float64(n.bias[i])
		}
	}
	for position, token := range tokens {
		row := make([]float64, c.Width)
		for name, at := range map[string][2]int{"word": {c.Vocabulary, int(token)}, "position": {c.Positions, position}, "token_type": {2, 0}} {
			for i, v := range w.table("embeddings."+name+"_embeddings.weight", at[0], c.Width).Row(at[1]) {
				row[i] += float64(v)
			}
		}
		addAndNormalise("embeddings.LayerNorm", row, nil)
		x = append(x, row)
	}
	for n := range c.Layers {
		layer, size := fmt.Sprintf("encoder.layer.%d.", n), c.Width/c.Heads
		var keys, values [][]float64
		for _, row := range x {
			keys, values = append(keys, linear(layer+bertNames.key, row, c.Width)), append(values, linear(layer+bertNames.value, row, c.Width))
		}
		for _, row := range x {
			query, mixed, totals := linear(layer+bertNames.query, row, c.Width), make([]float64, c.Width), make([]float64, c.Heads)
			for other := range keys {
				scores := make([]float64, c.Heads)
				for i := range query {
					scores[i/size] += query[i] * keys[other][i] / math.Sqrt(float64(size))
				}
				for i := range mixed {
					mixed[i] += math.Exp(scores[i/size]) * values[other][i]
					totals[i/size] += math.Exp(scores[i/size]) / float64(size)
				}
			}
			for i := range mixed {
				mixed[i] /= totals[i/size]
			}
			addAndNormalise(layer+bertNames.attentionNorm, row, linear(layer+bertNames.merge, mixed, c.Width))
			wide := linear(layer+bertNames.widen, row, c.Inner)
			for i, v := range wide {
				wide[i] = v * (1 + math.Erf(v/math.Sqrt2)) / 2
			}
			addAndNormalise(layer+bertNames.feedNorm, row, linear(layer+bertNames.narrow, wide, c.Width))
		}
	}
	return x
}

func TestBERTAgreesWithItsPlainTwin(t *testing.T) {
	model, sequences := toy.BERT(toy.Small, 1), randomTokens(rand.New(rand.NewPCG(1, 2)), 1, 17, 2, 32, 13)
	w, _ := parseWeights(model["model.safetensors"], "")
	for quantise, tolerance := range map[bool]float64{false: 2e-5, true: 0.15} {
		m := mustLoad(t, model, quantise)
		firsts, means := m.Embed(sequences, false), m.Embed(sequences, true)
		for n, tokens := range sequences {
			states, alone := plainBERT(m.Config, w, tokens), m.Embed(sequences[n:n+1], false)[0]
			if !slices.Equal(means[n], m.Embed(sequences[n:n+1], true)[0]) {
				t.Errorf("INT8 %v: sequence %d has another vector among others than alone", quantise, n)
			}
			for i, first := range states[0] {
				var mean float64
				for _, state := range states {
					mean += state[i] / float64(len(states))
				}
				if off := max(math.Abs(float64(firsts[n][i])-first), math.Abs(float64(alone[i])-first), math.Abs(float64(means[n][i])-mean)); !(off < tolerance) {
					t.Fatalf("INT8 %v: value %d of sequence %d is off by %g", quantise, i, n, off)
				}
			}
		}
	}
}

func TestHalfPrecisionValues(t *testing.T) {
	for kind, data := range map[string]string{"F16": "\x00\x00\x00\x3e\x00\xc1", "BF16": "\x00\x00\xc0\x3f\x20\xc0"} {
		got := make([]float32, 2)
		if (array{Type: kind, data: []byte(data)}).read(got, 1); !slices.Equal(got, []float32{1.5, -2.5}) {
			t.Errorf("%s: got %v", kind, got)
		}
	}
}

func TestModelsThatAreRefused(t *testing.T) {
	for _, test := range [][4]string{
		{"config.json", `"bert"`, `"mpnet"`, `type is "mpnet"`},
		{"config.json", `{`, `{"hidden_act": "relu",`, "with gelu"},
		{"config.json", `{`, `{"position_embedding_type": "relative_key",`, "absolute positions"},
		{"config.json", `"num_hidden_layers": 2`, `"num_hidden_layers": 3`, "lack encoder.layer.2"},
		{"config.json", `"num_attention_heads": 4`, `"num_attention_heads": 0`, "out of range"},
		{"config.json", `"num_attention_heads": 4`, `"num_attention_heads": 5`, "its 5 heads"},
		{"config.json", `"hidden_size": 128`, `"hidden_size": 256`, "config.json implies"},
		{"model.safetensors", `"F32"`, `"I64"`, `is "I64"`},
		{"model.safetensors", `"data_offsets":[0,`, `"data_offsets":[4,`, "misplaced"},
		{"model.safetensors", "\x00\x00\x00\x00{", "vers{", "not a safetensors file"},
	} {
		model := toy.BERT(toy.Small, 1)
		model[test[0]] = bytes.Replace(model[test[0]], []byte(test[1]), []byte(test[2]), 1)
		if _, err := load(model, false); err == nil || !strings.Contains(err.Error(), test[3]) {
			t.Errorf("with %s: got %v, want %q", test[2], err, test[3])
		}
	}
	if _, err := load(toy.BERT(toy.Shape{Width: 48, Layers: 1, Heads: 2, Positions: 8}, 1), true); err == nil {
		t.Error("INT8 took a width of 48")
	}
}

func FuzzLoad(f *testing.F) {
	tiny := toy.Shape{Width: 16, Layers: 1, Heads: 2, Positions: 4}
	for _, model := range []toy.Model{toy.BERT(tiny, 1), toy.DINO(tiny, 1)} {
		f.Add(model["config.json"], model["model.safetensors"])
	}
	f.Fuzz(func(t *testing.T, config, file []byte) {
		c, err := ParseConfig(config)
		if err != nil {
			return
		}
		var vector []float32
		if !c.SeesImages() {
			m, err := LoadBERT(c, file, false)
			if err != nil {
				return
			}
			vector = m.Embed([][]int32{{int32(c.Vocabulary - 1)}}, true)[0]
		} else {
			m, err := LoadDINO(c, Pixels{Side: 13, Deviation: [3]float32{1, 1, 1}}, file, false)
			if err != nil {
				return
			}
			vector = m.Embed(image.NewRGBA(image.Rect(0, 0, 13, 13)))
		}
		if len(vector) != c.Width {
			t.Errorf("the vector has %d values, want %d", len(vector), c.Width)
		}
	})
}

func BenchmarkBERT(b *testing.B) {
	model := toy.BERT(toy.Shape{Width: 384, Layers: 6, Heads: 12, Positions: 256}, 1)
	sequences := randomTokens(rand.New(rand.NewPCG(1, 2)), 235)
	for _, quantise := range []bool{false, true} {
		b.Run(fmt.Sprint("int8=", quantise), func(b *testing.B) {
			m, fastest := mustLoad(b, model, quantise), math.Inf(1)
			for b.Loop() {
				start := time.Now()
				m.Embed(sequences, true)
				fastest = min(fastest, float64(time.Since(start)))
			}
			b.ReportMetric(fastest/1e6, "fastest-ms")
		})
	}
}
