package lattice

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

var testKey = bytes.Repeat([]byte{7}, 32)

func fixedPoint(v []float64, scale float64) []int32 {
	var squares float64
	for _, x := range v {
		squares += x * x
	}
	out := make([]int32, len(v))
	for i, x := range v {
		out[i] = int32(math.Round(x / math.Sqrt(squares) * scale))
	}
	return out
}

// shapes makes the vectors that stress the noise in different ways.
var shapes = map[string]func(rng *rand.Rand, row, i, dimension int) float64{
	"random":    func(rng *rand.Rand, _, _, _ int) float64 { return rng.NormFloat64() },
	"identical": func(_ *rand.Rand, _, _, _ int) float64 { return 1 },
	"opposite":  func(_ *rand.Rand, row, _, _ int) float64 { return float64(row%2*2 - 1) },
	"one-hot": func(_ *rand.Rand, row, i, dimension int) float64 {
		if i == row%dimension {
			return 1
		}
		return 0
	},
}

func vectors(shape string, rows, dimension int, scale float64) [][]int32 {
	rng := rand.New(rand.NewPCG(uint64(rows), uint64(dimension)))
	out := make([][]int32, rows)
	for row := range out {
		v := make([]float64, dimension)
		for i := range v {
			v[i] = shapes[shape](rng, row, i, dimension)
		}
		out[row] = fixedPoint(v, scale)
	}
	return out
}

// An index is some blocks, as client and server hold them.
type index struct {
	*Secret
	blocks [][]byte
	seeds  []Seed
	tag    Tag
}

func newIndex(rows [][]int32) index {
	x := index{Secret: NewSecret(testKey, len(rows[0]))}
	x.tag = x.NewTag()
	indexer := x.NewIndexer()
	for part := range slices.Chunk(rows, scan.Rows) {
		block, tag := make([]byte, scan.BlockBytes(x.dimension)), x.NewTag()
		x.seeds = append(x.seeds, indexer.Index(block, tag, len(part), func(row int, dst []int32) { copy(dst, part[row]) }))
		x.blocks = append(x.blocks, block)
		_ = x.tag.Add(tag.Bytes())
	}
	return x
}

// answers plays an honest server.
func (x index) answers(t testing.TB, queries []*Query) [][]byte {
	var sent, answers [][]byte
	for _, q := range queries {
		sent = append(sent, q.Bytes)
	}
	batch, err := scan.NewBatch(x.dimension, sent)
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range x.blocks {
		answer := make([]byte, len(queries)*scan.AnswerBytes)
		batch.Answer(answer, block)
		answers = append(answers, answer)
	}
	return answers
}

func (x index) finish(queries []*Query, answers [][]byte) ([]*Products, error) {
	round := x.NewRound(queries, x.seeds, x.tag)
	for block, answer := range answers {
		_ = round.Receive(block, answer) // Finish must refuse by itself
	}
	return round.Finish()
}

func TestProductsAreExact(t *testing.T) {
	for _, dimension := range []int{1, 2, 15, 16, 17, 100, 384, 2100, scan.MaxDimension} {
		for shape := range shapes {
			count := scan.Rows + 3
			if dimension > 384 {
				count = scan.Rows
				if shape != "identical" || testing.Short() {
					continue
				}
			}
			t.Run(fmt.Sprint(shape, dimension), func(t *testing.T) {
				rows, asked := vectors(shape, count, dimension, RowScale), vectors(shape, 3, dimension, QueryScale)
				x := newIndex(rows)
				queries := []*Query{x.Ask(asked[0]), x.Ask(asked[1]), x.Ask(asked[2])}
				products, err := x.finish(queries, x.answers(t, queries))
				if err != nil {
					t.Fatal(err)
				}
				for n, p := range products {
					checkProducts(t, p, rows, asked[n])
				}
			})
		}
	}
}

func checkProducts(t *testing.T, p *Products, rows [][]int32, query []int32) {
	for block, part := range slices.Collect(slices.Chunk(rows, scan.Rows)) {
		all, exact, estimates := make([]int, len(part)), make([]int64, len(part)), make([]float64, len(part))
		for row := range all {
			all[row] = row
		}
		p.Exact(exact, block, all)
		p.Estimate(estimates, block)
		if len(part) == scan.Rows && p.Peak(block) != slices.Max(estimates) {
			t.Fatalf("block %d: the peak is %v, want %v", block, p.Peak(block), slices.Max(estimates))
		}
		for row, vector := range part {
			var want int64
			for i := range vector {
				want += int64(vector[i]) * int64(query[i])
			}
			if exact[row] != want || math.Abs(estimates[row]-float64(want)) > Slack*0.6 {
				t.Fatalf("block %d row %d: exact %d, estimate %.0f, want %d", block, row, exact[row], estimates[row], want)
			}
		}
	}
}

// editWords changes the residues of one answer and packs them properly again.
func editWords(answer []byte, edit func(y []int32)) {
	y := make([]int32, scan.AnswerWords)
	kernel.Unpack(y, answer[:scan.AnswerBytes])
	edit(y)
	kernel.Pack(answer[:scan.AnswerBytes], y)
}

func bump(y []int32, word int, by int64) {
	y[word] = scan.Moduli[word/scan.Rows].Centre(int64(y[word]) + by)
}

func TestForgeriesAreRefused(t *testing.T) {
	x := newIndex(vectors("random", 3*scan.Rows, 8, RowScale))
	vector := vectors("random", 1, 8, QueryScale)[0]
	earlier := x.answers(t, []*Query{x.Ask(vector), x.Ask(vector)})
	const second = scan.AnswerBytes

	for name, forge := range map[string]func(a [][]byte) [][]byte{
		"first limb":   func(a [][]byte) [][]byte { editWords(a[0], func(y []int32) { bump(y, 5, 1) }); return a },
		"second limb":  func(a [][]byte) [][]byte { editWords(a[2], func(y []int32) { bump(y, 4095, 1) }); return a },
		"second query": func(a [][]byte) [][]byte { editWords(a[1][second:], func(y []int32) { bump(y, 9, 1) }); return a },
		"cancelling across lanes": func(a [][]byte) [][]byte {
			editWords(a[0], func(y []int32) { bump(y, 0, 1); bump(y, 1, -1) })
			return a
		},
		"cancelling across blocks": func(a [][]byte) [][]byte {
			editWords(a[0], func(y []int32) { bump(y, 0, 1) })
			editWords(a[1], func(y []int32) { bump(y, 0, -1) })
			return a
		},
		"cancelling across queries": func(a [][]byte) [][]byte {
			editWords(a[0], func(y []int32) { bump(y, 0, 1) })
			editWords(a[0][second:], func(y []int32) { bump(y, 0, -1) })
			return a
		},
		"stray spare bit": func(a [][]byte) [][]byte { a[0][second-4] ^= 1; return a },
		"zeros":           func(a [][]byte) [][]byte { clear(a[0]); clear(a[1]); clear(a[2]); return a },
		"replayed":        func([][]byte) [][]byte { return earlier },
		"dropped":         func(a [][]byte) [][]byte { return a[:2] },
		"repeated":        func(a [][]byte) [][]byte { return [][]byte{a[0], a[0], a[2]} },
		"swapped":         func(a [][]byte) [][]byte { return [][]byte{a[1], a[0], a[2]} },
		"extra":           func(a [][]byte) [][]byte { return append(a, a[0]) },
		"sent twice":      func(a [][]byte) [][]byte { return [][]byte{slices.Concat(a[0], a[1]), a[1], a[2]} },
		"cut short":       func(a [][]byte) [][]byte { return [][]byte{a[0], a[1], a[2][1:]} },
	} {
		queries := []*Query{x.Ask(vector), x.Ask(vector)}
		answers := x.answers(t, queries)
		if _, err := x.finish(queries, answers); err != nil {
			t.Fatalf("honest answers: %v", err)
		}
		if products, err := x.finish(queries, forge(answers)); !errors.Is(err, ErrForged) || products != nil {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWordsOutOfRangeAreRefused(t *testing.T) {
	y, packed := make([]int32, scan.AnswerWords), make([]byte, scan.AnswerBytes)
	for word, want := range map[int32]bool{scan.Q0 / 2: true, scan.Q0/2 + 1: false, -scan.Q0/2 - 1: false} {
		y[3] = word
		kernel.Pack(packed, y)
		if got := new(receiver).unpack(packed, scan.Limbs); got != want {
			t.Errorf("word %d: accepted = %v", word, got)
		}
	}
}

func TestTagOfAnotherDimensionIsRefused(t *testing.T) {
	if err := NewSecret(testKey, 50).NewTag().Add(NewSecret(testKey, 5).NewTag().Bytes()); err == nil {
		t.Fatal("accepted")
	}
}

func BenchmarkClient(b *testing.B) {
	rows := vectors("random", scan.Rows, 384, RowScale)
	x := newIndex(rows)
	vector := vectors("random", 1, 384, QueryScale)[0]
	queries := []*Query{x.Ask(vector)}
	answer, indexer, block := x.answers(b, queries)[0], x.NewIndexer(), make([]byte, len(x.blocks[0]))
	round := x.NewRound(queries, x.seeds, x.tag)
	for name, work := range map[string]func(){
		"expand":  func() { NewSecret(testKey, 384) },
		"index":   func() { indexer.Index(block, x.tag, len(rows), func(row int, dst []int32) { copy(dst, rows[row]) }) },
		"ask":     func() { x.Ask(vector) },
		"prepare": func() { x.NewRound(queries, x.seeds, x.tag) },
		"receive": func() { round.ledger.received[0] = false; _ = round.Receive(0, answer) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}
