package document

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// The parser spends time and memory on each line, for each list or quotation around it.
const (
	maxNesting       = 20
	maxMarkdownLines = 2_000_000
)

var (
	embeddedFile = regexp.MustCompile(`data:[\w.+/=;-]*;base64,[\w+/=%-]*`)
	frontMatter  = regexp.MustCompile(`^---[ \t]*\n[\w"#](?:.*\n)+?(?:---|\.\.\.)[ \t]*\n`)
)

// readMarkdown keeps the text as it was written, but for embedded files.
func readMarkdown(data []byte) (sheet, error) {
	s, err := readText(data)
	if err != nil {
		return s, err
	}
	if strings.Count(s.text, "\n") > maxMarkdownLines {
		return s, fmt.Errorf("the file has over %d lines of Markdown: split it", maxMarkdownLines)
	}
	s.text = embeddedFile.ReplaceAllLiteralString(s.text, "")
	// The line that closes front matter would make a heading of it.
	skip := len(frontMatter.FindString(s.text[:min(len(s.text), 64<<10)]))
	source := []byte(s.text[skip:])
	depth := &depthGuard{}
	blocks := parser.NewParser(parser.WithBlockParsers(depth.guard(parser.DefaultBlockParsers())...))
	root := blocks.Parse(text.NewReader(source))
	if depth.exceededAt > 0 {
		return s, fmt.Errorf("line %d: lists or quotations are nested over %d deep", 1+strings.Count(s.text[:skip+depth.exceededAt], "\n"), maxNesting)
	}
	inline := goldmark.DefaultParser()
	for n := root.FirstChild(); n != nil; n = n.NextSibling() {
		if n.Kind() != ast.KindHeading || n.Lines().Len() == 0 {
			continue
		}
		first, last := n.Lines().At(0), n.Lines().At(n.Lines().Len()-1)
		start, end := strings.LastIndexByte(s.text[:skip+first.Start], '\n')+1, lineEnd(s.text, skip+last.Stop-1)
		if !strings.Contains(s.text[start:skip+first.Start], "#") {
			end = lineEnd(s.text, end) // the underline
		}
		s.headings = append(s.headings, heading{start, end, plainTitle(inline, s.text[skip+first.Start:skip+last.Stop])})
	}
	return s, nil
}

func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// plainTitle returns a heading's title without its emphasis, links and tags.
func plainTitle(inline parser.Parser, markup string) string {
	source := []byte("# " + strings.ReplaceAll(strings.ToValidUTF8(markup[:min(len(markup), 1<<10)], ""), "\n", " "))
	var plain []byte
	_ = ast.Walk(inline.Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, ok := n.(*ast.AutoLink); ok && entering {
			plain = append(plain, link.Label(source)...)
		} else if t, ok := n.(*ast.Text); ok && entering {
			plain = append(plain, t.Value(source)...)
		}
		return ast.WalkContinue, nil // and so the walk cannot fail
	})
	return title(clean(html.UnescapeString(string(util.UnescapePunctuations(plain)))))
}

// A depthGuard stops block parsers from nesting past maxNesting, and notes where.
type depthGuard struct{ exceededAt int }

func (d *depthGuard) guard(parsers []util.PrioritizedValue) []util.PrioritizedValue {
	for i, p := range parsers {
		parsers[i].Value = guardedParser{p.Value.(parser.BlockParser), d}
	}
	return parsers
}

type guardedParser struct {
	parser.BlockParser
	depth *depthGuard
}

func (g guardedParser) Open(parent ast.Node, r text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if g.depth.exceededAt == 0 && len(pc.OpenedBlocks()) > 2*maxNesting { // a list and its item are two blocks
		_, at := r.Position()
		g.depth.exceededAt = at.Start
	}
	if g.depth.exceededAt > 0 {
		return nil, parser.NoChildren
	}
	return g.BlockParser.Open(parent, r, pc)
}
