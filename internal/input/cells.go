package input

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const maxColumns = 1 << 16

// A splitter cuts lines into cells. It stands in for encoding/csv, which buffers a
// stray quote without limit, and cannot skip spaces before a quote but keep tabs.
type splitter struct {
	separator string
	nextLine  func() (string, error)
	line      int64 // the last one read
	start     int64 // the first line of the last row
	cells     []string
}

// next returns the next row that is not empty, without its empty cells at the end,
// and how many cells it had with them. The cells are valid until the next call.
func (s *splitter) next() (cells []string, width int, err error) {
	for len(cells) == 0 {
		s.start = s.line + 1
		if err := s.split(); err != nil {
			return nil, 0, err
		}
		for cells = s.cells; len(cells) > 0 && cells[len(cells)-1] == ""; {
			cells = cells[:len(cells)-1]
		}
	}
	return cells, len(s.cells), nil
}

func (s *splitter) read() (string, error) {
	s.line++
	return s.nextLine()
}

func (s *splitter) split() error {
	rest, err := s.read()
	s.cells = s.cells[:0]
	for more, size := true, 0; more && err == nil; {
		var cell string
		if text := strings.TrimLeft(rest, " "); strings.HasPrefix(text, `"`) {
			cell, rest, more, err = s.quoted(text, maxLineBytes-size)
		} else {
			cell, rest, more = strings.Cut(rest, s.separator)
		}
		if len(s.cells) == maxColumns {
			return fmt.Errorf("the row has more than %d cells", maxColumns)
		}
		s.cells, size = append(s.cells, strings.TrimSpace(cell)), size+len(cell)
	}
	return err
}

var errQuote = errors.New(`a quote is not closed: write a quote inside a cell as "", and quote the cell`)

// quoted cuts off a cell that starts with a quote, and may span lines.
func (s *splitter) quoted(text string, limit int) (cell, rest string, more bool, err error) {
	var inside strings.Builder
	firstLine := s.line
	for rest = text[1:]; inside.Len() <= limit; {
		before, after, closed := strings.Cut(rest, `"`)
		inside.WriteString(before)
		switch {
		case !closed:
			inside.WriteByte('\n')
			if rest, err = s.read(); errors.Is(err, io.EOF) {
				return "", "", false, errQuote
			} else if err != nil {
				return "", "", false, err
			}
			continue
		case strings.HasPrefix(after, `"`):
			inside.WriteByte('"')
			rest = after[1:]
			continue
		}
		var extra string
		if extra, rest, more = strings.Cut(after, s.separator); strings.TrimSpace(extra) == "" {
			return inside.String(), rest, more, nil
		}
		if s.line == firstLine { // the cell only begins with a quotation
			cell, rest, more = strings.Cut(text, s.separator)
			return cell, rest, more, nil
		}
		break
	}
	return "", "", false, errQuote
}

// replay returns the lines one by one, and then those of more.
func replay(lines []string, more func() (string, error)) func() (string, error) {
	return func() (line string, err error) {
		if len(lines) == 0 {
			return more()
		}
		line, lines = lines[0], lines[1:]
		return line, nil
	}
}

// splitSample returns the rows of a file's first lines, as far as they can be read,
// and how many of those rows have the commonest width above 1.
func splitSample(lines []string, separator string) (rows [][]string, agreeing int) {
	s := splitter{separator: separator, nextLine: replay(lines, func() (string, error) { return "", io.EOF })}
	widths := map[int]int{}
	for {
		cells, width, err := s.next()
		if err != nil {
			return rows, agreeing
		}
		rows = append(rows, slices.Clone(cells))
		if widths[width]++; width > 1 {
			agreeing = max(agreeing, widths[width])
		}
	}
}
