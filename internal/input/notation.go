package input

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// ErrNotNumber is the cause for a cell that is no number in any notation.
var ErrNotNumber = errors.New("not a number")

// marks is a set of decimal marks.
type marks uint8

const (
	point marks = 1 << iota
	comma
)

// A notation holds, for each column, the decimal marks that a file has shown it to
// use. They decide cells such as 1,234 and 1.234, which can be read in two ways.
// With none, a point is a decimal point and a comma is in doubt.
type notation []marks

func findNotation(rows [][]string, separator string) notation {
	n := make(notation, len(rows[0]))
	var all marks
	for _, row := range rows {
		for i, cell := range row[:min(len(row), len(n))] {
			_, byPoint := readWith(".", cell)
			_, byComma := readWith(",", cell)
			switch {
			case byPoint && !byComma:
				n[i] |= point
			case byComma && !byPoint && strings.Contains(cell, ","): // not an address such as 10.100.200.100
				n[i] |= comma
			}
			all |= n[i]
		}
	}
	if all == 0 && separator == ";" { // the separator of those who write decimal commas
		all = point | comma
	}
	for i := range n {
		if n[i] == 0 {
			n[i] = all
		}
	}
	return n
}

// Plain rewrites a cell of the given column as a number that strconv reads: with a
// decimal point, and without marks between thousands. It fails with ErrNotNumber,
// or with another error if the file leaves the cell's meaning in doubt.
func (n notation) Plain(column int, cell string) (string, error) {
	var shown marks
	if column < len(n) {
		shown = n[column]
	}
	if shown&comma == 0 && isDecimal(cell) {
		return cell, nil
	}
	withPoint, byPoint := readWith(".", cell)
	withComma, byComma := readWith(",", cell)
	switch {
	case byPoint && (!byComma || shown == point || withPoint == withComma):
		return withPoint, nil
	case byComma && (shown == comma || !byPoint && strings.Contains(cell, ",")):
		return withComma, nil
	case byPoint && byComma:
		return "", fmt.Errorf("%.40q could mean %.40s or %.40s: save the file with decimal points, commas between cells and no marks between thousands",
			cell, withPoint, withComma)
	}
	return "", fmt.Errorf("%.40q is %w", cell, ErrNotNumber)
}

// isNumber reports whether a cell is a number in some notation.
func isNumber(cell string) bool {
	_, byPoint := readWith(".", cell)
	_, byComma := readWith(",", cell)
	return byPoint || byComma
}

// readWith rewrites a cell on the assumption of a decimal mark.
func readWith(mark, cell string) (plain string, ok bool) {
	whole, fraction, hasMark := strings.Cut(strings.Replace(cell, "−", "-", 1), mark)
	if i := strings.IndexAny(whole, ".,'’ \u00a0\u202f"); i >= 0 {
		_, size := utf8.DecodeRuneInString(whole[i:])
		lead, between := trimSign(whole[:i]), whole[i:i+size]
		if lead == "" || len(lead) > 3 || lead[0] == '0' || skipDigits(lead) != "" {
			return "", false
		}
		for group := range strings.SplitSeq(whole[i+size:], between) {
			if len(group) != 3 || skipDigits(group) != "" {
				return "", false
			}
		}
		whole = strings.ReplaceAll(whole, between, "")
	}
	if plain = whole; hasMark {
		plain += "." + fraction
	}
	return plain, isDecimal(plain)
}

// isDecimal accepts what strconv does, but for NaN, infinities, hexadecimal and underscores.
func isDecimal(text string) bool {
	text = trimSign(text)
	rest := skipDigits(strings.TrimPrefix(skipDigits(text), "."))
	if digits := text[:len(text)-len(rest)]; digits == "" || digits == "." {
		return false
	}
	if rest == "" {
		return true
	}
	exponent := trimSign(rest[1:])
	return rest[0]|0x20 == 'e' && exponent != "" && skipDigits(exponent) == ""
}

func trimSign(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func skipDigits(text string) string {
	for text != "" && text[0]-'0' <= 9 {
		text = text[1:]
	}
	return text
}
