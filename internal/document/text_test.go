package document

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestSupported(t *testing.T) {
	for path, want := range map[string]bool{"a/b.TXT": true, "b.Pdf": true, "c.xhtml": true, "d.docx": false, "md": false, "e.md/f": false} {
		if Supported(path) != want {
			t.Errorf("Supported(%q) is not %v", path, want)
		}
	}
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	const text = "\n\nCafé 😀\nau lait\n"
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for _, saved := range []string{
		text, crlf, "\ufeff" + crlf, strings.ReplaceAll(text, "\n", "\r"), text + "\x1a", strings.Replace(text, "la", "la\u00ad", 1),
		utf16(crlf, unicode.LittleEndian), utf16(text, unicode.BigEndian),
	} {
		wantPassages(t, "a.txt", saved, Passage{Text: "Café 😀\nau lait", Line: 3})
	}
	for _, name := range []string{"a.txt", "a.md", "a.html"} {
		wantPassages(t, name, "")
		wantPassages(t, name, "\ufeff \r\n")
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"a.txt", "one\r\ntwo\r\ncaf\xe9 au lait", "line 3: invalid UTF-8"},
		{"a.txt", "\ufeffcaf\xe9", "line 1: invalid UTF-8"},
		{"a.md", "PK\x03\x04\x00\x00", "binary"},
		{"a.txt", "a\x00b\x00", "UTF-16 without"},
		{"a.txt", "%PDF-1.4\n", "is a PDF"},
		{"a.html", "<p>caf\xe9</p>", "invalid UTF-8"},
		{"a.html", "<meta charset=utf-8><p>caf\xe9</p>", "invalid UTF-8"},
		{"a.md", "a\n" + strings.Repeat("> ", 100_000), "line 2: lists or quotations are nested"},
		{"a.md", strings.Repeat("1. ", 100_000), "nested"},
		{"a.md", strings.Repeat("\n", maxMarkdownLines+1), "lines of Markdown"},
		{"a.txt", strings.Repeat(" ", maxTextBytes+1), "over 64 MiB"},
		{"a.pdf", "<html>", "not a PDF"},
		{"a.pdf", "", "empty"},
		{"a.docx", "a", "not named as"},
	} {
		r := &Reader{}
		if _, err := r.Passages(t.Context(), c[0], []byte(c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.40q: got %v, not %q", c[1], err, c[2])
		}
		if r.pdf.started != nil {
			t.Errorf("%.40q started the PDF library", c[1])
		}
	}
}

func TestMarkdown(t *testing.T) {
	want := []Passage{
		{Text: "---\ntitle: Notes\n---\nBefore.", Line: 1},
		{Text: "# The *first* [one](a.md) &amp; `x` #\n\n```sh\n# comment\n```\n\n    # code\n\n#tag\n\n- ~~~\n  # code\n  ~~~", Line: 5, Heading: "The first one & x"},
		{Text: "Second\nhalf\n------\nSee ![a chart]() here.", Line: 19, Heading: "Second half"},
		{Text: "## Empty\n### Third\nText.", Line: 23, Heading: "Third"},
	}
	source := want[0].Text + "\n" + want[1].Text + "\n\n" + want[2].Text + "\n" + want[3].Text
	wantPassages(t, "a.MD", strings.Replace(source, "]()", "](data:image/png;base64,iVBOR+w0/KGgo==)", 1), want...)

	deep := strings.Repeat("- ", maxNesting) + "a"
	wantPassages(t, "a.md", deep, Passage{Text: deep, Line: 1})

	long := "# " + strings.Repeat("é", 900)
	wantPassages(t, "a.md", long, Passage{Text: long, Line: 1, Heading: strings.Repeat("é", 119) + "…"})
}
