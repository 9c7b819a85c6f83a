package autoencoder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/relevance"
	"github.com/sottodb/sotto/internal/tensor"
	"github.com/sottodb/sotto/internal/testkit"
)

// topicTexts returns texts on ten topics in turn. Text i alone has the word "own<i>".
func topicTexts(count, words int) []string {
	rng, texts := rand.New(rand.NewPCG(3, 4)), make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprint("the own", i)
		for range words {
			texts[i] += fmt.Sprintf(" t%dw%d", i%10, rng.IntN(40))
		}
	}
	return texts
}

func readSet(t testing.TB, name string) relevance.Set {
	return testkit.Must(relevance.ReadSet(testkit.Data(t, name)))
}

func TestTheDefaultRecipeBeatsLSI(t *testing.T) {
	for name, lsi := range map[string]float64{"med": 0.7543, "cranfield": 0.3846, "scifact": 0.3839} {
		t.Run(name, func(t *testing.T) {
			set := readSet(t, name)
			ndcg := func(o Options) float64 {
				return set.MeasureEncoder(testkit.Must(Train(t.Context(), set.Corpus.Texts, o)).Encode, 10).NDCG
			}
			got := ndcg(Options{})
			if got < lsi {
				t.Errorf("nDCG@10 is %.4f, and LSI's %.4f", got, lsi)
			}
			if name == "scifact" && got < 0.58 {
				t.Errorf("nDCG@10 is %.4f, little more than before training", got)
			}
			if name == "med" {
				if small := ndcg(Options{INT8: true}); small < got-0.005 {
					t.Errorf("INT8 takes nDCG@10 from %.4f to %.4f", got, small)
				}
			}
		})
	}
}

func TestTrainLSIMatchesTheReferenceFigure(t *testing.T) {
	set := readSet(t, "med")
	if got := set.MeasureEncoder(testkit.Must(TrainLSI(t.Context(), set.Corpus.Texts, Options{})).Encode, 10).NDCG; math.Abs(got-0.7543) > 0.001 {
		t.Errorf("nDCG@10 is %.4f", got)
	}
}

func TestOnlyTheSeedChangesAModel(t *testing.T) {
	texts := topicTexts(400, 20)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, o := range []Options{{Width: 24, Depth: 2, Epochs: 2}, {Paper: true, Width: 24, Epochs: 2}} {
		train := func(cores int, seed uint64) []byte {
			runtime.GOMAXPROCS(cores)
			o.Seed = seed
			return testkit.Must(testkit.Must(Train(t.Context(), texts, o)).MarshalBinary())
		}
		if first := train(1, 7); !bytes.Equal(first, train(5, 7)) || bytes.Equal(first, train(5, 8)) {
			t.Errorf("%+v: the model depends on the cores, or not on the seed", o)
		}
	}
}

func TestTrainingKeepsTheEpochOfLowestHeldOutLoss(t *testing.T) {
	texts := topicTexts(330, 6)
	var losses []float64
	o := Options{Width: 32, Epochs: 500, Patience: 2, Progress: func(p Progress) {
		if p.Epoch != len(losses) || p.Epochs != 500 {
			t.Errorf("report %d is %+v", len(losses), p)
		}
		losses = append(losses, p.Loss)
	}}
	stopped := testkit.Must(Train(t.Context(), texts, o))
	best := slices.Index(losses, slices.Min(losses))
	if best == 0 || len(losses)-1 != best+2 {
		t.Fatalf("the losses are %v", losses)
	}
	if !bytes.Equal(stopped.stored, testkit.Must(Train(t.Context(), texts, Options{Width: 32, Epochs: best})).stored) {
		t.Errorf("the model is not that of epoch %d", best)
	}
}

func TestTinyCorporaFindTheirOwnTexts(t *testing.T) {
	for _, count := range []int{1, 2, 3, 10, 50} {
		for _, words := range []int{0, 8} {
			texts := topicTexts(count, words)
			corpus := append([]string{"", "?!"}, texts...)
			for kind, model := range []*Model{
				testkit.Must(Train(t.Context(), corpus, Options{})), testkit.Must(Train(t.Context(), corpus, Options{INT8: true, Depth: 2, Width: 64})),
				testkit.Must(TrainLSI(t.Context(), corpus, Options{})), testkit.Must(Train(t.Context(), corpus, Options{Paper: true})),
			} {
				var vectors [][]float32
				for _, text := range texts {
					vectors = append(vectors, model.Encode(text))
				}
				for i := range texts {
					query, scores := model.Encode(fmt.Sprint("own", i)), make([]float32, count)
					for j, vector := range vectors {
						scores[j] = tensor.Dot(query, vector)
					}
					if best := slices.Max(scores); !(best > 0) || scores[i] < best && kind != 3 {
						t.Errorf("model %d of %d texts of %d words: text %d scores %g, and another %g", kind, count, words, i, scores[i], best)
					}
				}
			}
		}
	}
}

func TestUnknownWords(t *testing.T) {
	long := strings.Repeat("x", maxWordBytes+1)
	model := testkit.Must(Train(t.Context(), []string{"Cafés lowered 血压 " + long, "same", "same"}, Options{Width: 5}))
	for text, want := range map[string]float64{"": 0, "dog " + long: 0, "CAFE lowering dog cat": 0.5, "血压": 1} {
		vector := model.Encode(text)
		length := float64(tensor.Dot(vector, vector))
		if got := model.Knows(text); got != want || len(vector) != 5 || math.Abs(length-math.Ceil(want)) > 1e-5 {
			t.Errorf("%q: knows %g, want %g; the vector is %v", text, got, want, vector)
		}
	}
	for _, texts := range [][]string{nil, {""}, {" ", "…", long}} {
		if _, err := Train(t.Context(), texts, Options{}); !errors.Is(err, ErrNoWords) {
			t.Errorf("%q: %v", texts, err)
		}
	}
}

func TestALargeCorpusIsSampled(t *testing.T) {
	texts := topicTexts(1000, 0)
	model := testkit.Must(TrainLSI(t.Context(), texts, Options{Sample: 100, Width: 4}))
	if early, late := model.Knows(strings.Join(texts[:500], " ")), model.Knows(strings.Join(texts[500:], " ")); math.Abs(early+late-1.1) > 1e-9 || min(early, late) < 0.53 {
		t.Errorf("it knows %g of the first half and %g of the second", early, late)
	}
}

func TestBadOptionsAreRefusedAtOnce(t *testing.T) {
	for want, o := range map[string]Options{
		"width is 513": {Width: 513}, "depth is -1": {Depth: -1}, "epochs is -2": {Epochs: -2}, "sample": {Sample: 1 << 30},
		"dropout is 1": {Dropout: 1}, "dropout is NaN": {Dropout: math.NaN()}, `loss is "l1"`: {Loss: "l1"},
		"limit of 60": {Vocabulary: 60_000, Width: 512},
	} {
		if _, err := Train(t.Context(), nil, o); err == nil || !strings.Contains(err.Error(), want) || o.Check() == nil {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if o := (Options{Depth: 2}); o.Check() != nil || o.CheckLSI() == nil {
		t.Error("LSI has one layer, and the autoencoder may have two")
	}
	for _, r := range []recipe{defaultRecipe, paperRecipe, lsiRecipe} {
		if size := r.header(r.Vocabulary).greatestSize(); size > 16<<20-64<<10 {
			t.Errorf("a model can take %d bytes", size)
		}
	}
}

func TestTrainingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	last := 0
	_, err := Train(ctx, topicTexts(20, 5), Options{Progress: func(p Progress) {
		if last = p.Epoch; last == 2 {
			cancel()
		}
	}})
	if cancel(); !errors.Is(err, context.Canceled) || last != 2 {
		t.Errorf("after epoch %d: %v", last, err)
	}
}
