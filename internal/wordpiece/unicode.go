package wordpiece

import (
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"
)

// The reference takes its categories from Unicode 8, its decompositions from
// Unicode 9 and its lower case from Unicode 17. This file derives the same from
// Go's tables, so that a newer Go does not change the ids of stored text either.
// That is version 0.23. Version 1 decomposes and lowercases some newer characters too.
var unicode8, unicode9 = rangetable.Assigned("8.0.0"), rangetable.Assigned("9.0.0")

type class uint8

const (
	control class = 1 << iota // dropped by cleaning
	space
	punctuation
	chinese
	accent // a nonspacing mark
)

// reclassified has the classes in Unicode 8 of characters that have since moved.
var reclassified = map[rune]class{
	0x166d: punctuation, 0x111c9: punctuation, 0x1734: accent, 0x1171e: accent, 0x1885: 0, 0x1886: 0, 0xa9bd: 0,
}

// newCapitals are the ranges that gained a lower case after Unicode 15.
var newCapitals = []struct{ first, last, lower rune }{
	{0x1c89, 0x1c89, 0x1c8a}, {0xa7cb, 0xa7cb, 0x264}, {0xa7cc, 0xa7cc, 0xa7cd}, {0xa7ce, 0xa7ce, 0xa7cf},
	{0xa7d2, 0xa7d2, 0xa7d3}, {0xa7d4, 0xa7d4, 0xa7d5}, {0xa7da, 0xa7da, 0xa7db}, {0xa7dc, 0xa7dc, 0x19b},
	{0x10d50, 0x10d65, 0x10d70}, {0x16ea0, 0x16eb8, 0x16ebb},
}

// ideographs are the CJK blocks that the reference sets apart. It starts
// Extension E at U+2B920, though the block starts at U+2B820.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4dbf, Stride: 1}, {Lo: 0x4e00, Hi: 0x9fff, Stride: 1}, {Lo: 0xf900, Hi: 0xfaff, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2a6df, Stride: 1}, {Lo: 0x2a700, Hi: 0x2b81f, Stride: 1},
		{Lo: 0x2b920, Hi: 0x2ceaf, Stride: 1}, {Lo: 0x2f800, Hi: 0x2fa1f, Stride: 1},
	},
}

// A character is all that the tokenizer asks about a code point.
type character struct {
	parts string // its canonical decomposition, if it has one
	lower rune
	class class
	order uint8 // its canonical combining class
}

// pages remembers the first two planes, each page from its first use.
var pages [0x20000 / pageSize]atomic.Pointer[[pageSize]character]

const pageSize = 64

var asciiClasses = func() (classes [utf8.RuneSelf]class) {
	for r := range classes {
		classes[r] = classify(rune(r))
	}
	return classes
}()

// lookUp is a faster describe.
func lookUp(r rune) character {
	if int(r/pageSize) >= len(pages) {
		return describe(r)
	}
	page := pages[r/pageSize].Load()
	if page == nil {
		page = new([pageSize]character)
		for i := range page {
			page[i] = describe(r - r%pageSize + rune(i))
		}
		pages[r/pageSize].Store(page)
	}
	return page[r%pageSize]
}

func describe(r rune) character {
	c := character{lower: unicode.ToLower(r), class: classify(r)}
	for _, capitals := range newCapitals {
		if capitals.first <= r && r <= capitals.last {
			c.lower = capitals.lower + r - capitals.first
		}
	}
	if text := string(r); unicode.Is(unicode9, r) {
		c.order = norm.NFD.PropertiesString(text).CCC()
		if parts := norm.NFD.String(text); parts != text {
			c.parts = parts
		}
	}
	return c
}

func classify(r rune) class {
	if c, ok := reclassified[r]; ok {
		return c
	}
	switch {
	case unicode.IsSpace(r):
		if r == '\v' || r == '\f' || r == 0x85 {
			return space | control
		}
		return space
	case unicode.Is(ideographs, r):
		return chinese
	case !unicode.Is(unicode8, r):
		return 0
	case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co):
		return control
	case unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r):
		return punctuation
	case unicode.Is(unicode.Mn, r):
		return accent
	}
	return 0
}
