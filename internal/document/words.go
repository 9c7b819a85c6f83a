package document

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A gap is a place to cut. A greater one is a better place.
type gap int

const (
	afterHeading gap = iota // or inside one
	inWord
	afterWord
	afterLine
	afterSentence
	afterSentenceAndLine
	afterParagraph
)

// words yields the start and end of each run of text between white space. Chinese and
// Japanese have none, so a run also ends after their full stops and commas.
func words(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		start, stopped := -1, false
		for i, r := range text {
			space, stop := unicode.IsSpace(r), r >= '、' && strings.ContainsRune("。！？，、；", r)
			if start >= 0 && (space || stopped && !stop && !closes(r)) {
				if !yield(start, i) {
					return
				}
				start, stopped = -1, false
			}
			if start < 0 && !space {
				start = i
			}
			stopped = stopped || stop
		}
		if start >= 0 {
			yield(start, len(text))
		}
	}
}

// closes reports whether r ends a quotation, a bracket or Markdown's emphasis.
func closes(r rune) bool { return strings.ContainsRune(`"')]*_’”»）」』】`, r) }

func gapBetween(before, space, after string) gap {
	switch lines, sentence := strings.Count(space, "\n"), endsSentence(before, after); {
	case lines > 1:
		return afterParagraph
	case lines == 1 && sentence:
		return afterSentenceAndLine
	case sentence:
		return afterSentence
	case lines == 1:
		return afterLine
	}
	return afterWord
}

// endsSentence errs towards no, which only makes another gap the better one.
func endsSentence(word, next string) bool {
	word = strings.TrimRightFunc(word, closes)
	last, _ := utf8.DecodeLastRuneInString(word)
	first, _ := utf8.DecodeRuneInString(next)
	if !unicode.Is(unicode.Sentence_Terminal, last) || unicode.IsLower(first) {
		return false
	}
	stem, dotted := strings.CutSuffix(strings.TrimLeft(word, "(["), ".")
	if !dotted {
		return true
	}
	// These are likely abbreviations or an item's number: "v.", "12.", "Dr.", "Prof.", "e.g.".
	initial, _ := utf8.DecodeRuneInString(stem)
	n := utf8.RuneCountInString(stem)
	return n > 4 || n > 2 && !unicode.IsUpper(initial) && !strings.Contains(stem, ".")
}

// middle returns a place near the middle of two or more characters, if possible not
// before an accent or vowel sign.
func middle(text string) int {
	at := len(text) / 2
	for !utf8.RuneStart(text[at]) {
		at--
	}
	if at == 0 {
		_, at = utf8.DecodeRuneInString(text)
	}
	near := text[at:min(len(text), at+32)]
	return at + max(0, strings.IndexFunc(near, func(r rune) bool { return !unicode.IsMark(r) }))
}
