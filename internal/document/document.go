// Package document reads users' text, Markdown, HTML and PDF files, and cuts them into
// passages that an encoder can take whole.
package document

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// MaxBytes is the size of the largest PDF that a Reader accepts. Other files have a
// quarter of that.
const MaxBytes = 256 << 20

const (
	maxTextBytes = MaxBytes / 4
	defaultLimit = 200
)

var errTooMuchText = fmt.Errorf("the file has over %d MiB of text: split it", maxTextBytes>>20)

// A Passage is a piece of a document.
type Passage struct {
	Text    string // valid UTF-8 with LF line ends, not blank, of at most 8 KiB
	Line    int    // where it starts in a text or Markdown file, from 1; otherwise 0
	Page    int    // its page of a PDF, from 1; otherwise 0
	Heading string // the nearest heading above its text in Markdown or HTML, shortened
}

// A sheet is running text: that of a file, or of a PDF's page.
type sheet struct {
	text       string
	headings   []heading // in order
	line, page int       // where it starts, or 0
}

// A heading is the text of a sheet from start to end.
type heading struct {
	start, end int
	title      string
}

// textFormats holds the readers of all formats but PDF, by extension.
var textFormats = map[string]func([]byte) (sheet, error){
	".txt": readText, ".text": readText, ".rst": readText,
	".md": readMarkdown, ".markdown": readMarkdown,
	".html": readHTML, ".htm": readHTML, ".xhtml": readHTML,
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// Supported reports whether a file's extension is that of a document that a Reader reads.
func Supported(path string) bool {
	return textFormats[extension(path)] != nil || extension(path) == ".pdf"
}

// A Reader cuts documents into passages. It is safe for concurrent use if Size is. Its
// fields must not change once it is in use.
type Reader struct {
	// Size counts a text's tokens, and must add up over pieces that white space
	// separates. If it is nil, words are counted.
	Size func(string) int
	// Limit is the greatest Size of a passage, or 0 for 200. Only a passage of one
	// character can exceed it.
	Limit int
	// CacheDir is a folder in which to keep the compiled PDF library, or "" for none.
	// Nothing from a document is written there.
	CacheDir string

	pdf pdfEngine
}

// Passages returns the passages of a file, in order, or none if its text is blank.
// The extension of name gives the format. An error does not repeat the name.
func (r *Reader) Passages(ctx context.Context, name string, data []byte) ([]Passage, error) {
	sheets, err := r.read(ctx, extension(name), data)
	if err != nil {
		return nil, err
	}
	c := cutter{size: r.Size, limit: r.Limit}
	if c.size == nil {
		c.size = func(text string) int { return len(strings.Fields(text)) }
	}
	if c.limit <= 0 {
		c.limit = defaultLimit
	}
	for _, s := range sheets {
		if err := c.cut(ctx, s); err != nil {
			return nil, err
		}
	}
	return c.passages, nil
}

func (r *Reader) read(ctx context.Context, extension string, data []byte) ([]sheet, error) {
	switch read := textFormats[extension]; {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case extension == ".pdf":
		return r.pdf.read(ctx, r.CacheDir, data)
	case read == nil:
		return nil, errors.New("the file is not named as text, Markdown, HTML or PDF")
	case len(data) > maxTextBytes:
		return nil, errTooMuchText
	default:
		s, err := read(data)
		return []sheet{s}, err
	}
}

// Close releases the PDF library, if it was started, and ends any reading of a PDF.
func (r *Reader) Close() { r.pdf.close() }
