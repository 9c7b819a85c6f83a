package chroma

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sottodb/sotto/gateway/internal/rest"
)

// Limits of one where_document.
const (
	maxPatterns     = 1024
	maxPatternBytes = 256 << 10 // in all
)

type documentTest = func(document []byte) bool

// documentTestOf compiles a where_document clause. A document that is not text counts as none.
func documentTestOf(where any) (documentTest, error) {
	test, err := new(documentParser).parse(where)
	return func(document []byte) bool {
		if !utf8.Valid(document) {
			document = nil
		}
		return test(document)
	}, err
}

type documentParser struct{ patterns, bytes int }

func (p *documentParser) parse(where any) (documentTest, error) {
	operator, operand, err := only(where, "where_document")
	if err != nil {
		return nil, err
	}
	if operator == "$and" || operator == "$or" {
		tests, err := clausesOf(operator, operand, p.parse)
		decisive := operator == "$or"
		return func(document []byte) bool {
			return decisive == slices.ContainsFunc(tests, func(test documentTest) bool { return test(document) == decisive })
		}, err
	}
	pattern, ok := operand.(string)
	if !ok {
		return nil, rest.Invalid.Errorf("%.40q in where_document needs a string", operator)
	}
	if p.patterns, p.bytes = p.patterns+1, p.bytes+len(pattern); p.patterns > maxPatterns || p.bytes > maxPatternBytes {
		return nil, rest.Invalid.Errorf("where_document has more than %d patterns, or %d KiB of them", maxPatterns, maxPatternBytes>>10)
	}
	var matches documentTest
	switch operator {
	case "$contains", "$not_contains":
		wanted := []byte(pattern)
		matches = func(document []byte) bool { return bytes.Contains(document, wanted) }
	case "$regex", "$not_regex":
		compiled, err := regexp.Compile(withUnicodeClasses(pattern))
		if err != nil {
			return nil, rest.Invalid.Errorf("%s in where_document: %.200s", operator, err)
		}
		matches = compiled.Match
	default:
		return nil, rest.Invalid.Errorf("where_document has the unknown operator %.40q", operator)
	}
	negated := strings.HasPrefix(operator, "$not_")
	return func(document []byte) bool { return (len(document) > 0 && matches(document)) != negated }, nil
}

// unicodeClasses are what \d, \s and \w mean to Chroma. To Go they mean only ASCII.
var unicodeClasses = map[string]string{`\d`: `\p{Nd}`, `\s`: `\t-\r\x{85}\p{Z}`, `\w`: `\pL\pM\p{Nd}\p{Nl}\p{Pc}`}

// patternPart matches quoted text, a bracketed class, or an escape outside those.
var (
	patternPart = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\\.`)
	escape      = regexp.MustCompile(`(?s)\\.`)
)

func withUnicodeClasses(pattern string) string {
	return patternPart.ReplaceAllStringFunc(pattern, func(part string) string {
		switch class := unicodeClasses[strings.ToLower(part)]; {
		case part[0] == '[':
			return escape.ReplaceAllStringFunc(part, func(inner string) string { return cmp.Or(unicodeClasses[inner], inner) })
		case class == "":
			return part
		case part[1] < 'a':
			return "[^" + class + "]"
		default:
			return "[" + class + "]"
		}
	})
}
