package document

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func readText(data []byte) (sheet, error) {
	text, err := decodeText(data)
	return sheet{text: text, line: 1}, err
}

// decodeText reads UTF-8, or UTF-16 after a byte order mark, and cleans it.
func decodeText(data []byte) (string, error) {
	// The decoder would hide invalid UTF-8 that follows UTF-8's own mark.
	data, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), bytes.TrimPrefix(data, []byte("\ufeff")))
	switch {
	case err != nil:
		return "", err
	case bytes.IndexByte(data, 0) >= 0:
		return "", errors.New("the file is binary, or UTF-16 without a byte order mark: save it as UTF-8 text")
	case bytes.HasPrefix(data, []byte("%PDF-")):
		return "", errors.New("the file is a PDF: name it .pdf")
	case !utf8.Valid(data):
		valid, _, _ := transform.Bytes(encoding.UTF8Validator, data)
		return "", fmt.Errorf("line %d: invalid UTF-8: save the file as UTF-8 text", 1+strings.Count(clean(string(valid)), "\n"))
	}
	return clean(string(data)), nil
}

// clean ends lines with LF, and drops invisible characters that would split a word.
// Other controls become spaces: tokenizers disagree on them, and terminals obey them.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r' || r == '\n':
			return '\n'
		case r == '\u00ad' || r == '\ufeff':
			return -1
		case unicode.IsControl(r) && r != '\t' || r == '\u2028' || r == '\u2029':
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

const maxTitleRunes = 120

// title puts a heading on one short line.
func title(text string) string {
	var short []rune
	for word := range strings.FieldsSeq(text) {
		for _, r := range word {
			if len(short) >= maxTitleRunes {
				return strings.TrimSpace(string(short[:maxTitleRunes-1])) + "…"
			}
			short = append(short, r)
		}
		short = append(short, ' ')
	}
	return strings.TrimSpace(string(short))
}
