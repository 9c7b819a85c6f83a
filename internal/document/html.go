package document

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/charmap"
)

var (
	xmlEncoding = regexp.MustCompile(`^<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)`)
	hidingStyle = regexp.MustCompile(`(?i)(?:^|[;\s])(?:display\s*:\s*none|visibility\s*:\s*hidden)`)
)

// readHTML returns the text that a browser would show. It works on tokens, since a tree
// can take far more than linear time and memory, and cannot be nested at will.
func readHTML(data []byte) (sheet, error) {
	source, err := decodeHTML(data)
	if err != nil {
		return sheet{}, err
	}
	tokens := html.NewTokenizer(strings.NewReader(source))
	tokens.AllowCDATA(true)
	p := page{count: map[string]int{}}
	for tokens.Next() != html.ErrorToken { // a string can only end
		switch t := tokens.Token(); t.Type {
		case html.TextToken:
			p.write(t.Data)
		case html.StartTagToken:
			if t.DataAtom == atom.Noscript {
				tokens.NextIsNotRawText()
			}
			p.start(t)
		case html.SelfClosingTagToken:
			tokens.NextIsNotRawText() // XHTML has <script/> and <title/>
			p.start(t)
			p.end(t)
		case html.EndTagToken:
			p.end(t)
		}
	}
	p.endHeading()
	return sheet{text: p.text.String(), headings: p.headings}, nil
}

// decodeHTML reads a page in the encoding that it declares, or else as any other text.
func decodeHTML(data []byte) (string, error) {
	contentType := ""
	if m := xmlEncoding.FindSubmatch(data[:min(len(data), 1<<10)]); m != nil {
		contentType = "text/html; charset=" + string(m[1])
	}
	e, name, _ := charset.DetermineEncoding(data, contentType)
	// The bare Windows1252 is the library's guess for a page that declares nothing. Editors
	// save old pages as UTF-8 and leave the declaration, and Latin text is hardly ever valid
	// UTF-8 by chance.
	asText := e == charmap.Windows1252 || strings.HasPrefix(name, "utf-") || name == "windows-1252" && utf8.Valid(data)
	if !asText {
		var err error
		if data, err = e.NewDecoder().Bytes(data); err != nil {
			return "", err
		}
	}
	return decodeText(data)
}

// A page follows which elements are open, and so what is shown and how it is laid out.
type page struct {
	layout
	open  []element
	count map[string]int // of open elements, by name
}

type element struct {
	name   string
	atom   atom.Atom
	hidden bool // itself, or by an element around it
}

func (p *page) hidden() bool { return len(p.open) > 0 && p.open[len(p.open)-1].hidden }

func (p *page) write(text string) {
	if !p.hidden() {
		p.add(clean(text), p.count["pre"]+p.count["textarea"] > 0)
	}
}

func (p *page) start(t html.Token) {
	for len(p.open) > 0 && endsAt(p.open[len(p.open)-1].atom, t.DataAtom) {
		p.pop()
	}
	hides := hides(t)
	hidden, space := hides || p.hidden(), spaceAround(t.DataAtom)
	// Inline elements matter only if they hide, and are often left open.
	if !isVoid(t.DataAtom) && (hides || space > wordSpace || p.count[t.Data] > 0) {
		p.open = append(p.open, element{t.Data, t.DataAtom, hidden})
		p.count[t.Data]++
	}
	if hidden {
		return
	}
	p.separate(space)
	switch a := t.DataAtom; {
	case isHeading(a) || a == atom.Title && len(p.headings) == 0 && p.text.Len() == 0:
		p.startHeading()
	case t.Data == "text": // a label in SVG
		p.separate(wordSpace)
	case a == atom.Br:
		p.breakLine()
	case a == atom.Sup: // 10⁹ is not 109
		p.prefix = "^"
	case a == atom.Img:
		p.write(attribute(t, "alt") + " ")
	case a == atom.Input && !slices.Contains([]string{"hidden", "password", "checkbox", "radio"}, strings.ToLower(attribute(t, "type"))):
		p.write(attribute(t, "value") + " ")
	}
}

func (p *page) end(t html.Token) {
	hidden := p.hidden()
	for p.count[t.Data] > 0 {
		closed := p.pop()
		if hidden = closed.hidden; closed.name == t.Data {
			break
		}
	}
	if hidden {
		return
	}
	if isHeading(t.DataAtom) || t.DataAtom == atom.Title {
		p.endHeading()
	}
	if t.DataAtom == atom.Sup {
		p.prefix = ""
	}
	p.separate(spaceAround(t.DataAtom))
}

func (p *page) pop() element {
	last := p.open[len(p.open)-1]
	p.open = p.open[:len(p.open)-1]
	p.count[last.name]--
	return last
}

func attribute(t html.Token, name string) string {
	for _, a := range t.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func hides(t html.Token) bool {
	switch t.DataAtom {
	case atom.Script, atom.Style, atom.Template, atom.Iframe, atom.Noembed, atom.Noframes, atom.Datalist, atom.Annotation, atom.AnnotationXml:
		return true
	case atom.Html, atom.Body, atom.Head: // a page that is all hidden waits for a script to show it
		return false
	}
	return slices.ContainsFunc(t.Attr, func(a html.Attribute) bool {
		return a.Key == "hidden" && !strings.EqualFold(a.Val, "until-found") || a.Key == "style" && hidingStyle.MatchString(a.Val)
	})
}
