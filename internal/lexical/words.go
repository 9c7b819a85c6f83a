// Package lexical searches text by its words: TF-IDF, BM25 and latent semantic
// indexing, and the vocabularies and sparse matrices beneath them.
// docs/autoencoder.md gives the formulas.
package lexical

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// unspaced are the scripts in which spaces do not mark where a word ends.
var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
	{R16: []unicode.Range16{{Lo: 'ー', Hi: 'ー', Stride: 1}}}, // both kana share it, so it is in neither
}

// Words returns the runs of letters and digits in a text, in lower case and without
// accents. In a script without spaces, each character and each adjacent pair is a word.
//
// Stored models hold these words, so the result for a text must not change.
func Words(text string) []string {
	text = fold(text)
	words := make([]string, 0, len(text)/6)
	start := -1    // of the word being read
	previous := -1 // the start of the last character, if it is unspaced
	for i, r := range text {
		inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && max(start, previous) >= 0 && unicode.IsMark(r)
		alone := inWord && r >= utf8.RuneSelf && unicode.In(r, unspaced...)
		if start >= 0 && (alone || !inWord) {
			words, start = append(words, text[start:i]), -1
		}
		if !alone {
			if previous = -1; inWord && start < 0 {
				start = i
			}
			continue
		}
		end := i + utf8.RuneLen(r)
		if previous >= 0 {
			words = append(words, text[previous:end])
		}
		words, previous = append(words, text[i:end]), i
	}
	if start >= 0 {
		words = append(words, text[start:])
	}
	return words
}

func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if isOptional(r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text))))
}

// isOptional reports whether people write the same word with and without r.
func isOptional(r rune) bool {
	switch {
	case r < '\u00ad':
		return false
	case r >= '\u0300' && r <= '\u036f', // accents
		r >= '\u064b' && r <= '\u0652',                     // Arabic vowels
		unicode.Is(unicode.Hebrew, r) && unicode.IsMark(r), // Hebrew vowels
		r == '\u00ad', r == '\u200c', r == '\u200d': // the soft hyphen and the joiners
		return true
	}
	return unicode.Is(unicode.Variation_Selector, r)
}
