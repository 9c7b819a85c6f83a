package autoencoder

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/tensor"
	"github.com/sottodb/sotto/internal/testkit"
)

func (n *network) parameters() []*parameters {
	all := []*parameters{&n.embedding.parameters, &n.output.weights, &n.output.bias}
	for _, l := range slices.Concat(n.encoder, n.decoder) {
		if l, ok := l.(*linear); ok {
			all = append(all, &l.parameters)
		}
	}
	return all
}

func plainDot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func plainForward(s stack, x []float64) []float64 {
	for _, l := range s {
		y := make([]float64, len(x))
		for j := range y {
			if l, ok := l.(*linear); ok {
				for i := range x {
					y[j] += x[i] * float64(l.Row(i)[j])
				}
			} else {
				y[j] = math.Tanh(x[j])
			}
		}
		x = y
	}
	return x
}

func plainCode(n *network, text lexical.Vector) []float64 {
	x := make([]float64, n.embedding.Cols)
	for _, e := range text {
		for j, w := range n.embedding.Row(int(e.Index)) {
			x[j] += float64(e.Value) * float64(w)
		}
	}
	return plainForward(n.encoder, x)
}

// plainLoss is the twin of network.measure.
func plainLoss(n *network, b *batch) (loss float64) {
	var codes [][]float64
	for _, part := range b.parts {
		codes = append(codes, plainCode(n, part))
	}
	for i, text := range b.texts {
		hidden := plainForward(n.decoder, codes[i])
		for word := range n.output.weights.Rows {
			logit := float64(n.output.bias.Data[word])
			for j, w := range n.output.weights.Row(word) {
				logit += float64(w) * hidden[j]
			}
			right := 1 / (1 + math.Exp(logit))
			if slices.ContainsFunc(text, func(e lexical.Entry) bool { return int(e.Index) == word }) {
				right = 1 - right
			}
			loss += float64(n.reconstruction) * map[Loss]float64{BCE: -math.Log(right), MSE: (1 - right) * (1 - right)}[n.output.loss]
		}
		var odds []float64
		var total float64
		for j, other := range codes[len(b.texts):] {
			cosine := plainDot(codes[i], other) / math.Sqrt(plainDot(codes[i], codes[i])*plainDot(other, other))
			odds = append(odds, math.Exp(cosine/temperature))
			total += odds[j]
		}
		if odds != nil {
			loss -= math.Log(odds[i] / total)
		}
	}
	return loss
}

// randomTrainer has weights that are large enough for tanh to bend.
func randomTrainer(t *testing.T, o Options) (*trainer, *corpus) {
	rng, r := rand.New(rand.NewPCG(1, 2)), testkit.Must(o.recipe())
	r.outputs, r.reconstruction = 200, 0.3
	c := testkit.Must(newCorpus(t.Context(), topicTexts(19, 30), r, rng))
	n := testkit.Must(start(t.Context(), c, r, rng))
	for _, p := range n.parameters() {
		addNoise(p.Matrix, 0.5, rng)
	}
	return newTrainer(n, c.Rows, r, rng), c
}

func TestAStepFollowsTheGradientOfThePlainLoss(t *testing.T) {
	for _, o := range []Options{{}, {Depth: 3, Loss: MSE}, {Paper: true, Depth: 2}, {Paper: true, Loss: MSE}} {
		o.Width = 21
		t.Run(fmt.Sprint(o.Paper, o.Depth, o.Loss), func(t *testing.T) {
			tr, _ := randomTrainer(t, o)
			n, b := tr.network, tr.draw(tr.training, 1)
			if got, want := n.measure(b), plainLoss(n, b); !(math.Abs(got/want-1) < 1e-5) {
				t.Fatalf("the loss is %g, want %g", got, want)
			}
			// Plain descent at a rate of 1 subtracts the gradient itself.
			var before, gradients [][]float32
			for _, p := range n.parameters() {
				p.rate, p.squares, before = 1, nil, append(before, slices.Clone(p.Data))
			}
			n.learn(b)
			for i, p := range n.parameters() {
				gradients = append(gradients, slices.Clone(before[i]))
				tensor.AddScaled(gradients[i], p.Data, -1)
				copy(p.Data, before[i])
			}
			for i, p := range n.parameters() {
				for range 3 {
					const step = 1e-3
					direction := addNoise(tensor.New(p.Rows, p.Stride), 1, tr.rng).Data
					lossAt := func(distance float32) float64 {
						defer copy(p.Data, before[i])
						tensor.AddScaled(p.Data, direction, distance)
						return plainLoss(n, b) / float64(len(b.texts))
					}
					got, want := float64(tensor.Dot(gradients[i], direction)), (lossAt(step)-lossAt(-step))/(2*step)
					if !(math.Abs(got-want) < 2e-3*math.Sqrt(float64(tensor.Dot(gradients[i], gradients[i])))) {
						t.Errorf("parameters %d: the slope is %g, want %g", i, got, want)
					}
				}
			}
		})
	}
}

func TestAdagradDividesByTheRootOfARowsSquares(t *testing.T) {
	p := parameters{tensor.New(2, 2), 10, make([]float32, 2)}
	p.descend(1, []float32{3, 0})
	p.descend(1, []float32{0, -4})
	p.descend(0, []float32{0, 0})
	if got := fmt.Sprintf("%.4f", p.Data); got != "[0.0000 0.0000 -10.0000 8.0000]" {
		t.Error(got)
	}
}

func TestAModelEncodesAsItsNetwork(t *testing.T) {
	for o, tolerance := range map[*Options]float64{{Depth: 1}: 1e-4, {Depth: 3}: 1e-3, {Depth: 2, INT8: true, Paper: true}: 1e-2} {
		o.Width = 21
		tr, c := randomTrainer(t, *o)
		model := testkit.Must(newModel(tr.header(c.Cols), c, tr.network.copyEncoder(nil)))
		for _, text := range topicTexts(5, 30) {
			want := plainCode(tr.network, c.weights.Apply(c.vocabulary.Count(splitter(tr.stem)(text))))
			for i, x := range model.Encode(text) {
				if want := want[i] / math.Sqrt(plainDot(want, want)); !(math.Abs(float64(x)-want) < tolerance) {
					t.Fatalf("%+v: value %d is %g, want %g", o, i, x, want)
				}
			}
		}
	}
}
