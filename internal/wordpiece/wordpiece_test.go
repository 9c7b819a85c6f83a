package wordpiece

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/sottodb/sotto/internal/testkit"
)

var small = strings.Fields(`[PAD] [UNK] [CLS] [SEP] [MASK] un ##aff ##able ##a cafe café Cafe Café a b ##b i ##s ##ab
	, [ ] $ — 中 文 ##文 ᄒ ##ᅡ ##ᆫ 😀 σ ##σ ##ς sep`)

type fields = map[string]any

// file returns an uncased tokenizer.json, with some fields of its parts changed.
func file(t testing.TB, pieces []string, changes map[string]fields, added ...string) []byte {
	vocab := fields{}
	for id, piece := range pieces {
		vocab[piece] = id
	}
	var tokens []fields
	for i, text := range slices.Concat(pieces[:5], added) {
		id := i
		if i >= 5 {
			id += len(pieces) - 5
		}
		tokens = append(tokens, fields{"id": id, "content": text, "special": i < 5, "normalized": text[0] != '[', "single_word": false, "lstrip": i == 4, "rstrip": i == 4})
	}
	parts := fields{
		"version":        "1.0",
		"added_tokens":   tokens,
		"normalizer":     fields{"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": nil, "lowercase": true},
		"pre_tokenizer":  fields{"type": "BertPreTokenizer"},
		"post_processor": fields{"type": "BertProcessing", "cls": []any{"[CLS]", 2}, "sep": []any{"[SEP]", 3}},
		"model":          fields{"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100, "vocab": vocab},
	}
	for part, changed := range changes {
		maps.Copy(parts[part].(fields), changed)
	}
	return testkit.Need(json.Marshal(parts))(t)
}

var extra = []string{"COVID", "covid 19", "[SEP]x", "中国"}

// spell returns the tokens of text, without the two that frame it.
func spell(t *testing.T, tokenizer *Tokenizer, text string) string {
	t.Helper()
	ids := tokenizer.Encode(text, math.MaxInt)
	if ids[0] != 2 || ids[len(ids)-1] != 3 {
		t.Errorf("%q is not framed: %v", text, ids)
	}
	var tokens []string
	for _, id := range ids[1 : len(ids)-1] {
		tokens = append(tokens, slices.Concat(small, extra)[id])
	}
	return strings.Join(tokens, " ")
}

func TestTokens(t *testing.T) {
	for _, c := range []struct {
		options    fields
		text, want string
	}{
		{nil, "", ""},
		{nil, " \t\nUNaffable,\u00a0a$b—a", "un ##aff ##able , a $ b — a"},
		{nil, "unaffablez aab", "[UNK] a ##ab"},
		{nil, "CAFÉ cafe\u0301 İs ΣΣ", "cafe cafe i ##s σ ##σ"},
		{nil, "a中文b 한 😀", "a 中 文 b ᄒ ##ᅡ ##ᆫ 😀"},
		{nil, "a\x00\u200b\v\xff\ufffdb", "a ##b"},
		{nil, "a[SEP]b [sep] [MASK][SEP]x", "a [SEP] b [ sep ] [MASK] [SEP]x"},
		{nil, "aCóvidb COVID\n19 中国", "a COVID b covid 19 中国"},
		{nil, strings.Repeat("á", 100), "a" + strings.Repeat(" ##a", 99)},
		{nil, strings.Repeat("a", 101) + " b", "[UNK] b"},
		{fields{"lowercase": false}, "Café cafe", "Café cafe"},
		{fields{"lowercase": false, "strip_accents": true}, "Café", "Cafe"},
		{fields{"strip_accents": false}, "Café", "café"},
		{fields{"handle_chinese_chars": false}, "中文", "中 ##文"},
		{fields{"clean_text": false}, "a\vb a\x00", "a b [UNK]"},
	} {
		tokenizer := testkit.Need(Parse(file(t, small, map[string]fields{"normalizer": c.options}, extra...)))(t)
		if got := spell(t, tokenizer, c.text); got != c.want {
			t.Errorf("%q with %v: got %q, want %q", c.text, c.options, got, c.want)
		}
		if tokenizer.Size() != len(small)+len(extra) {
			t.Errorf("size %d", tokenizer.Size())
		}
	}
}

func TestVocabFile(t *testing.T) {
	vocab := strings.Join(small, "\n")
	for _, c := range []struct{ vocab, config, want string }{
		{vocab, "", "cafe [MASK] 中 文"},
		{"\ufeff" + strings.ReplaceAll(vocab, "\n", "\r\n") + "\r\n", "\ufeff{}", "cafe [MASK] 中 文"},
		{vocab, `{"do_lower_case": false, "tokenize_chinese_chars": false, "unk_token": {"content": "[UNK]"}}`, "Café [MASK] 中 ##文"},
		{vocab, `{"strip_accents": false, "mask_token": "<mask>", "tokenizer_class": "BertTokenizerFast"}`, "café [ [UNK] ] 中 文"},
		{vocab, `{"added_tokens_decoder": {"0": {"content": "afé"}}}`, "[UNK] [PAD] [MASK] 中 文"},
	} {
		tokenizer := testkit.Need(ParseVocab([]byte(c.vocab), []byte(c.config)))(t)
		if got := spell(t, tokenizer, "Café [MASK] 中文"); got != c.want || tokenizer.Size() != len(small) {
			t.Errorf("%s: got %q and size %d, want %q", c.config, got, tokenizer.Size(), c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	changed := func(part string, to fields) []byte { return file(t, small, map[string]fields{part: to}) }
	refused := func(want string) func(*Tokenizer, error) {
		return func(_ *Tokenizer, err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
	refused("not a JSON object")(Parse(changed("model", nil)[:200]))
	refused("not a JSON object")(Parse([]byte(strings.Repeat(`{"a":`, 1e5))))
	refused("over the limit")(Parse(make([]byte, maxFileBytes+1)))
	refused(`model is "BPE"`)(Parse(changed("model", fields{"type": "BPE"})))
	refused(`model is "BPE"`)(Parse([]byte(`{"model": {"vocab": {}, "merges": []}}`)))
	refused(`model is "Unigram"`)(Parse([]byte(`{"model": {"vocab": []}}`)))
	refused(`normalizer is "NFKC"`)(Parse(changed("normalizer", fields{"type": "NFKC"})))
	refused(`pre-tokenizer is "Whitespace"`)(Parse(changed("pre_tokenizer", fields{"type": "Whitespace"})))
	refused("post-processor")(Parse(changed("post_processor", fields{"type": "TemplateProcessing"})))
	refused("out of range")(Parse(changed("model", fields{"max_input_chars_per_word": 0})))
	refused(`lacks the special token "<unk>"`)(Parse(changed("model", fields{"unk_token": "<unk>"})))
	for _, id := range []any{-1, 1.5, "7", 1 << 40} {
		refused("whole number")(Parse(changed("model", fields{"vocab": fields{"[UNK]": id}})))
	}
	refused("single_word")(Parse([]byte(strings.Replace(string(changed("model", nil)), `"single_word":false`, `"single_word":true`, 1))))
	refused(`lacks the special token "[CLS]"`)(ParseVocab([]byte("[UNK]\n"), nil))
	refused("not UTF-8")(ParseVocab([]byte("caf\xe9\n"), nil))
	refused(`"BertJapaneseTokenizer"`)(ParseVocab(nil, []byte(`{"tokenizer_class": "BertJapaneseTokenizer"}`)))
}

// plain is Encode with whole strings in place of strides, and no limit.
func plain(t *Tokenizer, text string) []int32 {
	ids := []int32{t.cls}
	around := func(set *addedSet, text string, between func(string)) {
		for i := 0; i < len(text); i++ {
			if added := match(set, text[i:]); added != nil {
				between(text[:i])
				ids, text, i = append(ids, added.id), text[i+len(added.text):], -1
			}
		}
		between(text)
	}
	around(&t.raw, text, func(text string) {
		around(&t.normalized, t.apply(text), func(text string) {
			var spaced strings.Builder
			for _, r := range text {
				if classify(r)&punctuation != 0 {
					spaced.WriteString(" " + string(r) + " ")
				} else {
					spaced.WriteRune(r)
				}
			}
			for word := range strings.FieldsSeq(spaced.String()) {
				ids = append(ids, plainWord(t, word)...)
			}
		})
	})
	return append(ids, t.sep)
}

func plainWord(t *Tokenizer, word string) (ids []int32) {
	if utf8.RuneCountInString(word) > t.maxWord {
		return []int32{t.unk}
	}
	for prefix, n := "", len(word); word != ""; {
		if id, ok := t.pieces.get([]byte(prefix + word[:n])); ok {
			ids, word, prefix = append(ids, id), word[n:], t.prefix
			n = len(word)
		} else if n--; n == 0 {
			return []int32{t.unk}
		}
	}
	return ids
}

func checkEncode(t *testing.T, tokenizer *Tokenizer, text string, limit int) {
	want := plain(tokenizer, text)
	if got := tokenizer.Count(text); got != len(want)-2 {
		t.Errorf("%q: counted %d, want %d", text, got, len(want)-2)
	}
	want = append(want[:min(len(want), max(limit, 2))-1], tokenizer.sep)
	if got := tokenizer.Encode(text, limit); !slices.Equal(got, want) || int(slices.Max(got)) >= tokenizer.Size() {
		t.Errorf("%q within %d: got %v, want %v of %d", text, limit, got, want, tokenizer.Size())
	}
}

// awkward returns a text of up to n fragments that try to upset one another.
func awkward(random *rand.Rand, n int) string {
	fragments := slices.Concat(small, extra, []string{
		" ", " ", " ", " ", "\n", "\r\n", "\u3000", "\x00", "\u0085", "\u200d", "\ufeff", "\ufffd", "É", "ñ", "İ", "ß", "Σ", "ǅ", "ﬁ", "한국어",
		"がぎ", "\uf900", "\u0301", "\u0323", "\u034f", "\u302e", "\U0001d165", "\U0001d16d", "\U0001d160", "\u08d4", "≠", "\u1fef",
		"👩‍👩‍👧", "🇫🇷", "❤️", "ไทย", "हिन्दी", "عَرَبِيّ", "don't", "3.14", "[SE", "P]", "covid", "19", strings.Repeat("a", 49),
	})
	var text strings.Builder
	for range random.IntN(n) {
		text.WriteString(fragments[random.IntN(len(fragments))])
	}
	return text.String()
}

func TestEncodeMatchesPlainConcurrently(t *testing.T) {
	tokenizer := testkit.Need(Parse(file(t, small, nil, extra...)))(t)
	var workers sync.WaitGroup
	for seed := range uint64(4) {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 150 {
				checkEncode(t, tokenizer, awkward(random, 400), random.IntN(300)-2)
			}
		})
	}
	workers.Wait()
}

func TestTableMatchesMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{1, 2, 7, 8, 20000} {
		pieces, want := newTable(n), map[string]int32{}
		for id := range int32(n) {
			piece := strconv.Itoa(random.IntN(2 * n))
			pieces.set(piece, id)
			want[piece] = id
		}
		for i := range 4 * n {
			piece := strconv.Itoa(i)
			id, ok := pieces.get([]byte(piece))
			if wantID, wantOK := want[piece]; id != wantID || ok != wantOK {
				t.Fatalf("%s among %d: got %d, %t", piece, n, id, ok)
			}
		}
	}
}

func TestStopsEarly(t *testing.T) {
	tokenizer := testkit.Need(Parse(file(t, small, nil, extra...)))(t)
	for _, unit := range []string{"a ", "中", ","} {
		seen := 0
		tokenizer.scan(strings.Repeat(unit, 1e6), func(ids []int32) bool { seen += len(ids); return seen < 10 })
		if seen < 10 || seen > 10+stride {
			t.Errorf("made %d tokens of %q to give 10", seen, unit)
		}
	}
}

func FuzzTokenizer(f *testing.F) {
	f.Add(file(f, small, nil, extra...), "Unaffable café[SEP]中国 covid 19 \xff한\u302e\U0001d165", 9)
	f.Add([]byte(strings.Join(small, "\n")), "a,b [MASK]", 100)
	f.Fuzz(func(t *testing.T, data []byte, text string, limit int) {
		if tokenizer, err := Parse(data); err == nil {
			checkEncode(t, tokenizer, text, limit)
		}
		if tokenizer, err := ParseVocab(data, nil); err == nil {
			checkEncode(t, tokenizer, text, limit)
		}
	})
}
