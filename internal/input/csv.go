package input

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// The separator, the header and the decimal mark are judged from this much.
const (
	sampleLines = 1000
	sampleBytes = 1 << 20
)

// A sheet is a CSV or TSV file, positioned at its first row below any title.
type sheet struct {
	splitter
	notation
	src    *source
	sample [][]string // the first rows; not empty
	row    []string   // has the width of the first
	totals int        // rows that start with "Total"
	total  int64      // the line of the last row, if it is one
}

var separatorLine = regexp.MustCompile(`(?i)^"?sep=(.)"?[,;\t]*$`)

// openSheet returns io.EOF if the file has no rows.
func openSheet(src *source) (*sheet, error) {
	lines := newLines(src)
	first, err := lines.sample()
	if err != nil {
		return nil, err
	}
	// A tie goes to the earlier, since commas and spaces also occur inside cells.
	separators := []string{"\t", ";", "|", ",", " "}
	if stated := separatorLine.FindStringSubmatch(first[0]); stated != nil {
		separators, first[0] = stated[1:], ""
	}
	s, best := &sheet{src: src}, -1
	for _, separator := range separators {
		if rows, agreeing := splitSample(first, separator); agreeing > best && (separator != " " || best <= 0 && allNumbers(rows)) {
			s.separator, s.sample, best = separator, rows, agreeing
		}
	}
	s.nextLine = replay(first, lines.text)
	title := titleRows(s.sample)
	for range title {
		if _, _, err := s.splitter.next(); err != nil {
			return nil, err
		}
	}
	if s.sample = s.sample[title:]; len(s.sample) == 0 {
		if _, _, err = s.splitter.next(); err == nil {
			err = errors.New("the first row spans too many lines: look for a quote that is not closed")
		}
		src.at.Index = s.start
		return nil, err
	}
	s.notation, s.row = findNotation(s.sample, s.separator), make([]string, len(s.sample[0]))
	return s, nil
}

// sample returns the first lines, or io.EOF if there are none.
func (l *lines) sample() (first []string, err error) {
	for size := 0; len(first) < sampleLines && size < sampleBytes; {
		line, err := l.text()
		if errors.Is(err, io.EOF) && len(first) > 0 {
			break
		}
		if err != nil {
			return nil, err
		}
		first, size = append(first, line), size+len(line)
	}
	return first, nil
}

func allNumbers(rows [][]string) bool {
	return len(rows) > 0 && count(rows[0], isNumber) == len(rows[0])
}

func count[T any](all []T, test func(T) bool) (n int) {
	for _, x := range all {
		if test(x) {
			n++
		}
	}
	return n
}

func isFilled(cell string) bool { return cell != "" }

// titleRows counts the rows above the table: text that leaves most rows' columns
// empty. Only a row of names may follow more than lone cells, so that a header
// with a gap is not taken for a title.
func titleRows(rows [][]string) int {
	var filled []int
	for _, row := range rows {
		filled = append(filled, count(row, isFilled))
	}
	if len(rows) == 0 {
		return 0
	}
	usual := slices.Sorted(slices.Values(filled))[len(rows)*3/4]
	lone := 0
	for i, row := range rows {
		numbers := count(row, isNumber)
		// An index column has no name.
		if filled[i] >= usual || row[0] == "" && filled[i] == usual-1 && len(row) >= len(rows[len(rows)-1]) {
			if numbers == 0 {
				return i
			}
			break
		}
		if numbers == filled[i] {
			break
		}
		if filled[i] == 1 && lone == i {
			lone++
		}
	}
	return lone
}

// header reads the first row as names.
func (s *sheet) header() ([]string, error) {
	cells, err := s.next()
	if err != nil {
		return nil, err
	}
	names := slices.Clone(cells)
	names[0] = strings.TrimPrefix(names[0], "# ") // as numpy.savetxt writes it
	return names, nil
}

// next returns the next row, which is as wide as the first, or io.EOF.
func (s *sheet) next() ([]string, error) {
	cells, width, err := s.splitter.next()
	s.src.at.Index = s.start
	if errors.Is(err, io.EOF) && s.total > 0 && s.totals == 1 {
		s.src.at.Index = s.total
		err = errors.New("the last row looks like a row of totals: delete it")
	}
	if err != nil {
		return nil, err
	}
	if width < len(s.row) || len(cells) > len(s.row) {
		return nil, fmt.Errorf("the row %.40q has %d cells, but the first has %d: give each column a name and a cell, and quote any cell that holds %q",
			strings.Join(cells, s.separator), max(len(cells), min(width, len(s.row))), len(s.row), s.separator)
	}
	if s.total = 0; slices.Contains([]string{"Total", "TOTAL", "Totals", "Total:", "Grand Total", "Sum"}, cells[0]) {
		s.total = s.start
		s.totals++
	}
	clear(s.row[copy(s.row, cells):])
	return s.row, nil
}

func csvLayout(src *source) (layout, error) {
	s, names, err := openWithHeader(src)
	if errors.Is(err, io.EOF) {
		return layout{}, nil
	}
	if err != nil {
		return layout{}, err
	}
	return layout{names, s.notation, func(src *source) (cellDecoder, error) {
		s, _, err := openWithHeader(src)
		return s.next, err
	}}, nil
}

func openWithHeader(src *source) (s *sheet, names []string, err error) {
	if s, err = openSheet(src); err == nil {
		names, err = s.header()
	}
	return s, names, err
}
