package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

const jsonSpace = " \t\r\n"

// A jsonSplitter cuts text into records, whether they follow one another, as in
// JSON Lines, or are the elements of one array. It only matches brackets and
// quotes, and leaves the rest of the grammar to whoever parses a record.
type jsonSplitter struct {
	src     *source
	text    *bufio.Reader
	line    int64
	started bool
	inArray bool
	record  []byte
}

func newJSONSplitter(src *source) *jsonSplitter {
	return &jsonSplitter{src: src, text: decodeText(src), line: 1}
}

// peek skips white space and returns the byte after it.
func (j *jsonSplitter) peek() (byte, error) {
	for {
		j.src.at.Index = j.line
		next, err := j.text.Peek(1)
		if err != nil {
			return 0, err
		}
		if !strings.Contains(jsonSpace, string(next[0])) {
			return next[0], nil
		}
		if next[0] == '\n' {
			j.line++
		}
		discard(j.text, 1)
	}
}

// next returns the text of the next record, or io.EOF.
func (j *jsonSplitter) next() (string, error) {
	if err := j.toRecord(); err != nil {
		return "", err
	}
	if err := j.readRecord(); err != nil {
		return "", err
	}
	if !utf8.Valid(j.record) {
		return "", errNotUTF8
	}
	j.line += int64(bytes.Count(j.record, []byte("\n")))
	record := string(j.record)
	return record, checkSurrogates(record)
}

// toRecord steps over the punctuation of an enclosing array.
func (j *jsonSplitter) toRecord() error {
	next, err := j.peek()
	switch first := !j.started; {
	case first && next == '[' && j.opensArray():
		j.started, j.inArray = true, true
		discard(j.text, 1)
		if next, err = j.peek(); next != ']' {
			return truncatedIfEOF(err)
		}
	case !j.inArray:
		j.started = true
		return err
	}
	if err != nil {
		return truncatedIfEOF(err)
	}
	if next != ',' && next != ']' {
		return fmt.Errorf(`expected "," or "]" after a record, found %q`, next)
	}
	discard(j.text, 1)
	if _, err = j.peek(); next == ',' {
		return truncatedIfEOF(err)
	}
	if err == nil {
		err = errors.New("more text follows the array")
	}
	return err
}

// opensArray tells an array of records from a bare vector.
func (j *jsonSplitter) opensArray() bool {
	start, _ := j.text.Peek(j.text.Size())
	return bytes.IndexAny(bytes.TrimLeft(start[1:], jsonSpace), "[{]") == 0
}

var jsonStructure = [256]bool{'"': true, '\\': true, '[': true, ']': true, '{': true, '}': true, '\n': true}

// readRecord reads to the bracket that closes the first one. A broken record ends
// early, so that its parser can say what is wrong.
func (j *jsonSplitter) readRecord() error {
	j.record = j.record[:0]
	depth, quoted, escaped := 0, false, -1
	for done := false; !done; {
		piece, err := buffered(j.text)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for i, c := range piece {
			if !jsonStructure[c] || len(j.record)+i == escaped {
				continue
			}
			switch {
			case c == '\n':
				done = quoted || depth == 0
			case c == '\\':
				escaped = len(j.record) + i + 1
			case c == '"':
				quoted = !quoted
			case quoted:
			case c == '[' || c == '{':
				depth++
			default:
				depth--
				done = depth <= 0
			}
			if done {
				piece = piece[:i+1]
				break
			}
		}
		if j.record = append(j.record, piece...); len(j.record) > maxLineBytes {
			return fmt.Errorf("the record is not closed within %d MiB", maxLineBytes>>20)
		}
		discard(j.text, len(piece))
	}
	return nil
}
