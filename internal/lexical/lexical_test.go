package lexical

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"gonum.org/v1/gonum/mat"

	"github.com/sottodb/sotto/internal/relevance"
	"github.com/sottodb/sotto/internal/testkit"
)

// The figures are nDCG@10, MAP and P@10, found independently, with ARPACK for the SVD
// and only ASCII letters and digits in words.
func TestBaselinesMatchTheReferenceFigures(t *testing.T) {
	for name, want := range map[string][3]string{
		"med":       {"0.6700 0.4948 0.6167", "0.6625 0.5047 0.6233", "0.7543 0.6523 0.7233"},
		"cranfield": {"0.3437 0.2775 0.2244", "0.3415 0.2817 0.2218", "0.3846 0.3316 0.2520"},
		"scifact":   {"0.6622 0.6233 0.0867", "0.6329 0.5873 0.0860", "0.3839 0.3462 0.0623"},
	} {
		t.Run(name, func(t *testing.T) {
			set := testkit.Must(relevance.ReadSet(testkit.Data(t, name)))
			notASCII := regexp.MustCompile(`[^[:ascii:]]`)
			for _, texts := range [][]string{set.Corpus.Texts, set.Queries.Texts} {
				for i := range texts {
					texts[i] = notASCII.ReplaceAllString(texts[i], " ")
				}
			}
			corpus := testkit.Must(NewCorpus(t.Context(), set.Corpus.Texts))
			for i, scorer := range []Scorer{corpus.BM25(), corpus.TFIDF(), testkit.Must(corpus.LSI(t.Context(), 128))} {
				m := set.Measure(scorer, 10)
				if got := fmt.Sprintf("%.4f %.4f %.4f", m.NDCG, m.MAP, m.Precision); got != want[i] {
					t.Errorf("baseline %d: got %s, want %s", i, got, want[i])
				}
			}
		})
	}
}

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"It's a B-52, x_1!":                 "it s a b 52 x 1",
		"Café CAFE\u0301 İzmir Straße":      "cafe cafe izmir strasse",
		"ﬁn Ｆｕｌｌ hy\u00adphen a\u00a0b":     "fin full hyphen a b",
		"ΟΔΌΣ οδός Ёлка":                    "οδοσ οδοσ елка",
		"हिन्दी भाषा":                       "हिन्दी भाषा",
		"كَتَبَ שָׁלוֹם":                    "كتب שלום",
		"DNA检测法。好2":                         "dna 检 检测 测 测法 法 好 2",
		"ﾃﾞｰﾀ 한국":                           "デ デー ー ータ タ 한 한국 국",
		"ดี":                                "ด ดี ี",
		"1\ufe0f\u20e3 🙂 \u20e3 a\xffb\x00": "1\u20e3 a b",
		"":                                  "",
	} {
		if got := strings.Join(Words(text), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzWords(f *testing.F) {
	f.Add("Running café 检测 ดี")
	var stemmer Stemmer
	f.Fuzz(func(t *testing.T, text string) {
		for _, word := range stemmer.Stems(text) {
			if word == "" || !utf8.ValidString(word) || strings.ContainsAny(word, " \n\x00") {
				t.Errorf("%q is a word", word)
			}
		}
	})
}

// Stored models hold stems, so a new version of the stemmer must give the same.
func TestStems(t *testing.T) {
	var stemmer Stemmer
	for range 2 {
		got := strings.Join(stemmer.Stems("Statins lowered generously dying cells' viscosities, p53s дома"), " ")
		if want := "statin lower generous die cell viscos p53s дома"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCountAllKeepsTheWordsOfMostTexts(t *testing.T) {
	vocabulary, counts, err := CountAll(t.Context(), []string{"x x x b a", "", "a a b", "a y"}, Words, 2)
	if got := fmt.Sprint(vocabulary.Words(), counts, err); got != "[a b] {[[{0 1} {1 1}] [] [{0 2} {1 1}] [{0 1}]] 2} <nil>" {
		t.Error(got)
	}
}

// Some matrices have repeated rows, and some repeated singular values.
func TestSVDMatchesADenseOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 300 {
		rows, cols, k := 1+rng.IntN(60), 1+rng.IntN(60), 8+rng.IntN(12)
		m, dense := Matrix{make([]Vector, rows), cols}, mat.NewDense(rows, cols, nil)
		for i := range rows {
			for j := range cols {
				if trial%3 == 0 && j == i%cols {
					m.Rows[i] = Vector{{Index: int32(j), Value: 1}}
				} else if trial%3 > 0 && rng.IntN(4) == 0 {
					m.Rows[i] = append(m.Rows[i], Entry{Index: int32(j), Value: rng.Float32()})
				}
			}
			if trial%3 == 2 {
				m.Rows[i] = m.Rows[i%5]
			}
			for _, e := range m.Rows[i] {
				dense.Set(i, int(e.Index), float64(e.Value))
			}
		}
		var plain mat.SVD
		plain.Factorize(dense, mat.SVDNone)
		want := append(plain.Values(nil), make([]float64, k)...)

		vectors, values, err := SVD(t.Context(), m, k, Exact, uint64(trial))
		v := mat.NewDense(cols, k, nil)
		v.Apply(func(i, j int, _ float64) float64 { return float64(testkit.Must(vectors, err).Row(i)[j]) }, v)
		var image, gram, overlap mat.Dense
		image.Mul(dense, v)
		gram.Mul(image.T(), &image)
		overlap.Mul(v.T(), v)
		for i := range k {
			gram.Set(i, i, gram.At(i, i)-want[i]*want[i])
			if values[i] > 0 {
				overlap.Set(i, i, overlap.At(i, i)-1)
			}
			if math.Abs(float64(values[i])-want[i]) > 0.004*want[0] {
				t.Fatalf("trial %d: the values are %v, want %v", trial, values, want[:k])
			}
		}
		if off := max(mat.Norm(&gram, 2), mat.Norm(&overlap, 2)); !(off < 0.01) {
			t.Fatalf("trial %d: the vectors are off by %g", trial, off)
		}
	}
}

func TestBaselinesOnTinyCorpora(t *testing.T) {
	for _, texts := range [][]string{nil, {""}, {"", "!"}, {"cat"}, {"dog", "", "cat", "dog"}} {
		corpus := testkit.Must(NewCorpus(t.Context(), texts))
		for i, scorer := range []Scorer{corpus.BM25(), corpus.TFIDF(), testkit.Must(corpus.LSI(t.Context(), 128))} {
			scores := scorer("a cat")
			if !slices.EqualFunc(scores, texts, func(score float32, text string) bool {
				return text == "cat" && score > 0.1 || text != "cat" && math.Abs(float64(score)) < 1e-5
			}) {
				t.Errorf("baseline %d on %q: %v", i, texts, scores)
			}
		}
	}
}

func TestLSIStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	corpus := testkit.Must(NewCorpus(ctx, []string{"a"}))
	cancel()
	if _, err := corpus.LSI(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
