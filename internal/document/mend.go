package document

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// lineHyphen is what PDFium puts for a hyphen and the line end after it.
const lineHyphen = "\ufffe"

var ligatures = strings.NewReplacer("ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "ﬅ", "st", "ﬆ", "st")

// mend undoes the typesetting of a PDF's pages: ligatures, and words broken over lines.
// Such a word keeps its hyphen before a capital or digit ("anti-HIV", "COVID-19"), or
// if the document more often writes it with one.
func mend(pages []string) []string {
	mended := make([]string, len(pages))
	written := map[string]int{}
	for i, page := range pages {
		mended[i] = clean(ligatures.Replace(page))
		for word := range strings.FieldsFuncSeq(strings.ToLower(mended[i]), outsideWord) {
			written[word]++
		}
	}
	for i, page := range mended {
		parts := strings.Split(page, lineHyphen)
		var text strings.Builder
		text.WriteString(parts[0])
		for j, after := range parts[1:] {
			head := parts[j][len(strings.TrimRightFunc(parts[j], insideWord)):]
			tail := after[:len(after)-len(strings.TrimLeftFunc(after, insideWord))]
			last, _ := utf8.DecodeLastRuneInString(head)
			first, _ := utf8.DecodeRuneInString(tail)
			alike := unicode.IsLetter(last) && unicode.IsLetter(first) && unicode.IsUpper(last) == unicode.IsUpper(first)
			if !alike || written[strings.ToLower(head+"-"+tail)] > written[strings.ToLower(head+tail)] {
				text.WriteByte('-')
			}
			text.WriteString(after)
		}
		mended[i] = text.String()
	}
	return mended
}

func insideWord(r rune) bool  { return r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r) }
func outsideWord(r rune) bool { return !insideWord(r) }
