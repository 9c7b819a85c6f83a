package wordpiece

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"

	"github.com/sottodb/sotto/internal/hub/hubtest"
	"github.com/sottodb/sotto/internal/testkit"
)

var exhaustive = flag.Bool("exhaustive", false, "compare all of SciFact and every code point with the reference, not a sample")

var models = []string{"sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2", "google-bert/bert-base-cased"}

// compare checks ids against Hugging Face's, for a tokenizer.json and any twins of it.
func compare(t *testing.T, data []byte, texts []string, twins ...*Tokenizer) {
	if err := exec.Command("python3", "-c", "import tokenizers").Run(); err != nil {
		t.Skip("needs python3 with tokenizers:", err)
	}
	path := filepath.Join(t.TempDir(), "tokenizer.json")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	var input bytes.Buffer
	for _, text := range texts {
		input.Write(append(testkit.Need(json.Marshal(text))(t), '\n'))
	}
	python := exec.Command("python3", "testdata/reference.py", path)
	python.Stdin, python.Stderr = &input, t.Output()
	answers := json.NewDecoder(bytes.NewReader(testkit.Need(python.Output())(t)))
	twins = append(twins, testkit.Need(Parse(data))(t))
	wrong := 0
	for _, text := range texts {
		var want []int32
		if err := answers.Decode(&want); err != nil {
			t.Fatal(err)
		}
		for _, tokenizer := range twins {
			if got := tokenizer.Encode(text, math.MaxInt); !slices.Equal(got, want) {
				at := 0
				for at < min(len(got), len(want))-1 && got[at] == want[at] {
					at++
				}
				t.Errorf("%+.60q: from token %d, got %v, want %v", text, at, got[at:min(at+6, len(got))], want[at:min(at+6, len(want))])
				if wrong++; wrong == 10 {
					t.FailNow()
				}
			}
		}
	}
}

func awkwardTexts() (texts []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 600 {
		texts = append(texts, awkward(random, 30))
	}
	return append(texts, awkward(random, 20000), strings.Repeat("é", 100), strings.Repeat("é", 101), strings.Repeat("x", 1e4),
		"a"+strings.Repeat("\u0301\U0001d16d\U0001d165", 40))
}

// codePoints returns those in use, but only a sample of the large uniform ranges.
func codePoints() (points []rune) {
	assigned := rangetable.Assigned("17.0.0")
	for r := range rune(unicode.MaxRune + 1) {
		uniform := !unicode.Is(assigned, r) || unicode.In(r, unicode.Co, unicode.Hangul, unicode.Unified_Ideograph) || 0x17000 <= r && r < 0x19000 || r >= 0x20000 && r < 0x2f800 || r >= 0x30000 && r < 0xe0000
		edge := unicode.Is(ideographs, r-1) != unicode.Is(ideographs, r+1)
		if utf8.ValidRune(r) && (*exhaustive || !uniform || edge || r%257 == 0) {
			points = append(points, r)
		}
	}
	return points
}

// inContexts puts each code point alone, within a word, and between two marks
// that it may be reordered with.
func inContexts(points []rune) (texts []string) {
	for chunk := range slices.Chunk(points, 16) {
		var text strings.Builder
		for _, r := range chunk {
			fmt.Fprintf(&text, "%c A%[1]c\u0301b a\U0001d16d%[1]c\U0001d165 ", r)
		}
		texts = append(texts, text.String())
	}
	return texts
}

// Real vocabularies turn most characters into [UNK], which would hide a wrong
// normalization. This one has a piece for each.
func TestCharactersMatchReference(t *testing.T) {
	points := codePoints()
	pieces := slices.Clone(small[:5])
	for _, r := range points {
		pieces = append(pieces, string(r))
	}
	texts := inContexts(points)
	cases := []fields{nil}
	if *exhaustive {
		cases = append(cases, fields{"lowercase": false}, fields{"strip_accents": false, "clean_text": false, "handle_chinese_chars": false})
	}
	for _, options := range cases {
		compare(t, file(t, pieces, map[string]fields{"normalizer": options, "model": {"continuing_subword_prefix": ""}}), texts)
	}
}

func TestOptionsMatchReference(t *testing.T) {
	pieces := slices.Concat(small, []string{"##\u302e", "##\U0001d165", "##\U0001d16d", "##\u0301", "##\u08d4", "##\u0307"})
	for _, options := range []fields{nil, {"clean_text": false, "handle_chinese_chars": false}, {"strip_accents": false}, {"lowercase": false, "strip_accents": true}} {
		compare(t, file(t, pieces, map[string]fields{"normalizer": options}, extra...), awkwardTexts())
	}
}

func modelFile(t testing.TB, repo, name string) []byte {
	return testkit.Need(os.ReadFile(hubtest.Path(t, repo, name)))(t)
}

func scifact(t testing.TB) (texts []string) {
	corpus := testkit.Need(os.Open(testkit.Data(t, "scifact", "corpus.jsonl.gz")))(t)
	defer corpus.Close()
	for lines := json.NewDecoder(testkit.Need(gzip.NewReader(corpus))(t)); lines.More() && (*exhaustive || len(texts) < 300); {
		var record struct{ Title, Text string }
		if err := lines.Decode(&record); err != nil {
			t.Fatal(err)
		}
		texts = append(texts, record.Title+" "+record.Text)
	}
	return texts
}

func TestModelsMatchReference(t *testing.T) {
	texts := append(scifact(t), awkwardTexts()...)
	if *exhaustive {
		texts = append(texts, inContexts(codePoints())...)
	}
	for _, repo := range models {
		t.Run(repo, func(t *testing.T) {
			older := testkit.Need(ParseVocab(modelFile(t, repo, "vocab.txt"), modelFile(t, repo, "tokenizer_config.json")))(t)
			compare(t, modelFile(t, repo, "tokenizer.json"), texts, older)
		})
	}
}

func BenchmarkParse(b *testing.B) {
	data := modelFile(b, models[0], "tokenizer.json")
	for b.Loop() {
		testkit.Need(Parse(data))(b)
	}
}

func BenchmarkEncode(b *testing.B) {
	tokenizer := testkit.Need(Parse(modelFile(b, models[0], "tokenizer.json")))(b)
	texts := scifact(b)
	b.SetBytes(int64(len(strings.Join(texts, ""))))
	for b.Loop() {
		for _, text := range texts {
			tokenizer.Encode(text, math.MaxInt)
		}
	}
}
