package document

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func passages(t *testing.T, r *Reader, name, content string) []Passage {
	t.Helper()
	got, err := r.Passages(t.Context(), name, []byte(content))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return got
}

func texts(passages []Passage) (all []string) {
	for _, p := range passages {
		all = append(all, p.Text)
	}
	return all
}

// tokens adds up over words but, like a real tokenizer, not over the parts of one.
func tokens(text string) (n int) {
	for word := range strings.FieldsSeq(text) {
		runes := utf8.RuneCountInString(word)
		n += (runes+2)/3 + runes/7
	}
	return n
}

func TestWhereCutsFall(t *testing.T) {
	for name, want := range map[string][]string{
		"small paragraphs join": {"a b\n\nc d\n\ne f"},
		"paragraphs":            {"a b c\n\n", "One two three. Four five six."},
		"sentences":             {"One two three. ", "Four five\nsix seven eight nine."},
		"abbreviations":         {"She came here. ", "So did Dr. Ray, e.g. On Monday"},
		"lines":                 {"a b c\nd e f\n", "g h i j"},
		"words, with no scrap":  {"a b c d e f g ", "h i"},
		"a short opening":       {"Note\n\nOne two three four. ", "Five six seven eight."},
		"a heading stays":       {"# A b\n\nc d e f g ", "h i j"},
		"headings part":         {"a\n", "# B\n## C\nd\n", "# E"},
	} {
		got := texts(passages(t, &Reader{Limit: 8}, "a.md", strings.Join(want, "")))
		if !slices.EqualFunc(got, want, func(g, w string) bool { return g == strings.TrimSpace(w) }) {
			t.Errorf("%s: got %q", name, got)
		}
	}
	want := []string{"他说：「一二三。」", "四五六，七八九十。"}
	if got := texts(passages(t, &Reader{Size: utf8.RuneCountInString, Limit: 14}, "a.txt", strings.Join(want, ""))); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func unspaced(text string) string { return strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "") }

func TestNothingIsLostAndAllFits(t *testing.T) {
	parts := rapid.SampledFrom([]string{
		"a", "Word", "end. ", " ", " ", "\n", "\n\n", "\t", "\u00a0", "\n# ", "\n===\n", "\n```\n", "\n> ", "\n- ", "漢字", "。", "」", "e\u0301", "😀",
		strings.Repeat("x", 90), strings.Repeat("語", 3000), strings.Repeat(" ", 9000),
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(parts, 0, 60).Draw(t, "parts"), "")
		r := &Reader{Size: tokens, Limit: rapid.SampledFrom([]int{1, 5, 30, 250, 1 << 20}).Draw(t, "limit")}
		got, err := r.Passages(t.Context(), rapid.SampledFrom([]string{"a.txt", "a.md"}).Draw(t, "name"), []byte(text))
		if err != nil || unspaced(strings.Join(texts(got), "")) != unspaced(text) {
			t.Fatalf("text was lost: %v", err)
		}
		at, line := 0, 1
		for _, p := range got {
			skipped := strings.Index(text[at:], p.Text)
			line += strings.Count(text[at:at+skipped], "\n")
			if p.Line != line || p.Text == "" || tokens(p.Text) > r.Limit || len(p.Text) > maxPassageBytes || !utf8.ValidString(p.Text) {
				t.Fatalf("at line %d: %+v", line, p)
			}
			at, line = at+skipped+len(p.Text), line+strings.Count(p.Text, "\n")
		}
	})
}

func TestWorkIsLinear(t *testing.T) {
	for _, unit := range []string{"x", "a ", "語", "語。", "a\n\n", "# h\n"} {
		text, measured := strings.Repeat(unit, 200_000/len(unit)), 0
		got := passages(t, &Reader{Size: func(s string) int { measured += len(s); return tokens(s) }}, "a.md", text)
		if measured > 15*len(text) || len(got) > 2*tokens(text)/defaultLimit {
			t.Errorf("%q: measured %d bytes of %d, for %d passages", unit, measured, len(text), len(got))
		}
	}
}

func TestCuttingCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := &Reader{Size: func(string) int { cancel(); return 1 }}
	if _, err := r.Passages(ctx, "a.txt", []byte(strings.Repeat("a ", 1000))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func wantPassages(t *testing.T, name, content string, want ...Passage) {
	t.Helper()
	if got := passages(t, &Reader{}, name, content); !reflect.DeepEqual(got, want) {
		t.Errorf("%.200q gave\n%#v, not\n%#v", content, got, want)
	}
}

func FuzzPassages(f *testing.F) {
	f.Add("---\na: b\n---\n# H *e*\ntext\n\nSetext\n===\n> - ```\n# no\n![x](data:image/png;base64,AAAA)")
	f.Add("<title>t</title><h1>a<p hidden>b<li>c<table><tr><td>d<sup>2<pre>\r\n&#13;</b>")
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"a.txt", "a.md", "a.html"} {
			got, _ := (&Reader{Size: tokens, Limit: 6}).Passages(t.Context(), name, []byte(content))
			for _, p := range got {
				if all := p.Text + " " + p.Heading; tokens(p.Text) > 6 || unspaced(p.Text) == "" || !utf8.ValidString(all) || strings.ContainsAny(all, "\r\x00\x1b") {
					t.Errorf("%s: %#v", name, p)
				}
			}
		}
	})
}
