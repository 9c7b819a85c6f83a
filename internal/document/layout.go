package document

import (
	"strings"

	"golang.org/x/net/html/atom"
)

// A space parts two runs of a page's text. Where several meet, the greatest wins.
type space int

const (
	noSpace space = iota
	wordSpace
	cellSpace
	lineSpace
	blockSpace
)

// A layout turns a page's runs of text into plain lines and paragraphs.
type layout struct {
	text      strings.Builder
	headings  []heading
	pending   space
	prefix    string // for the next word
	inHeading bool
	headingAt int
}

func (l *layout) separate(s space) {
	if s == blockSpace && l.text.Len() > l.headingAt {
		l.endHeading() // its end tag may be missing
	}
	l.pending = max(l.pending, s)
}

// breakLine starts a line, or a paragraph if it has just done so.
func (l *layout) breakLine() { l.pending = min(max(l.pending+1, lineSpace), blockSpace) }

func (l *layout) add(text string, preformatted bool) {
	for text != "" {
		n := strings.IndexAny(text, " \t\n")
		if n < 0 || preformatted {
			n = len(text)
		}
		if n == 0 {
			l.separate(wordSpace)
			text = text[1:]
			continue
		}
		if l.text.Len() > 0 {
			l.text.WriteString([...]string{"", " ", "\t", "\n", "\n\n"}[l.pending])
		}
		l.text.WriteString(l.prefix)
		l.text.WriteString(text[:n])
		text, l.pending, l.prefix = text[n:], noSpace, ""
	}
}

func (l *layout) startHeading() { l.inHeading, l.headingAt = true, l.text.Len() }

func (l *layout) endHeading() {
	if l.inHeading {
		if name := title(l.text.String()[l.headingAt:]); name != "" {
			l.headings = append(l.headings, heading{l.headingAt, l.text.Len(), name})
		}
	}
	l.inHeading = false
}

func spaceAround(a atom.Atom) space {
	switch a {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Center, atom.Details, atom.Dialog,
		atom.Dir, atom.Div, atom.Dl, atom.Fieldset, atom.Figure, atom.Footer, atom.Form, atom.H1, atom.H2, atom.H3,
		atom.H4, atom.H5, atom.H6, atom.Header, atom.Hgroup, atom.Hr, atom.Main, atom.Menu, atom.Nav, atom.Ol, atom.P,
		atom.Pre, atom.Section, atom.Table, atom.Title, atom.Ul, atom.Xmp:
		return blockSpace
	case atom.Caption, atom.Dd, atom.Dt, atom.Figcaption, atom.Legend, atom.Li, atom.Summary, atom.Tbody, atom.Textarea,
		atom.Tfoot, atom.Thead, atom.Tr:
		return lineSpace
	case atom.Td, atom.Th, atom.Option, atom.Select:
		return cellSpace
	case atom.Button, atom.Img, atom.Input, atom.Label, atom.Rt, atom.Svg:
		return wordSpace
	}
	return noSpace
}

func isHeading(a atom.Atom) bool {
	return a == atom.H1 || a == atom.H2 || a == atom.H3 || a == atom.H4 || a == atom.H5 || a == atom.H6
}

func isVoid(a atom.Atom) bool {
	switch a {
	case atom.Area, atom.Base, atom.Br, atom.Col, atom.Embed, atom.Frame, atom.Hr, atom.Img, atom.Input, atom.Link,
		atom.Meta, atom.Param, atom.Source, atom.Track, atom.Wbr:
		return true
	}
	return false
}

// endsAt reports whether an open element, whose end tag is optional, ends where next starts.
func endsAt(open, next atom.Atom) bool {
	rows := next == atom.Tbody || next == atom.Tfoot || next == atom.Thead
	cell := next == atom.Td || next == atom.Th || next == atom.Tr || rows
	switch open {
	case atom.P:
		return cell || spaceAround(next) >= lineSpace && next != atom.Textarea && next != atom.Title
	case atom.Li:
		return next == atom.Li
	case atom.Dd, atom.Dt:
		return next == atom.Dd || next == atom.Dt
	case atom.Td, atom.Th, atom.Caption, atom.Colgroup:
		return cell
	case atom.Tr:
		return next == atom.Tr || rows
	case atom.Tbody, atom.Tfoot, atom.Thead:
		return rows
	case atom.Option:
		return next == atom.Option || next == atom.Optgroup
	}
	return false
}
