package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLineBytes = 128 << 20

var errNotUTF8 = errors.New("invalid UTF-8: save the file as UTF-8 text")

// decodeText reads a source as text: UTF-8, or UTF-16 after a byte order mark.
func decodeText(src *source) *bufio.Reader {
	src.at.Unit = "line"
	return bufio.NewReader(transform.NewReader(src, unicode.BOMOverride(transform.Nop)))
}

// buffered returns the next bytes, at least one, without consuming them.
func buffered(r *bufio.Reader) ([]byte, error) {
	if _, err := r.Peek(1); err != nil {
		return nil, err
	}
	return r.Peek(r.Buffered())
}

// discard consumes bytes that are buffered, which cannot fail.
func discard(r *bufio.Reader, n int) { _, _ = r.Discard(n) }

// lines reads text whose lines end in LF, CRLF or CR.
type lines struct {
	src     *source
	decoded *bufio.Reader
	number  int64
	line    []byte
}

func newLines(src *source) *lines { return &lines{src: src, decoded: decodeText(src)} }

// readLines takes each line that is not blank for a text.
func readLines(src *source) decoder {
	l := newLines(src)
	return func() (Row, error) {
		text, err := l.next()
		return Row{Document: text}, err
	}
}

// next returns the next line that is not blank, trimmed, or io.EOF.
func (l *lines) next() (line string, err error) {
	for line == "" && err == nil {
		line, err = l.text()
		line = strings.TrimSpace(line)
	}
	return line, err
}

// text returns the next line without its end, or io.EOF.
func (l *lines) text() (string, error) {
	l.number++
	l.src.at.Index = l.number
	if err := l.read(); err != nil && (!errors.Is(err, io.EOF) || len(l.line) == 0) {
		return "", err
	}
	if !utf8.Valid(l.line) {
		return "", errNotUTF8
	}
	if bytes.IndexByte(l.line, 0) >= 0 {
		return "", errors.New("the line holds the control character NUL: save the file as UTF-8 text")
	}
	return string(l.line), nil
}

// read does not use bufio.Scanner, which takes quadratic time over a long line
// that arrives in small pieces.
func (l *lines) read() error {
	l.line = l.line[:0]
	for {
		piece, err := buffered(l.decoded)
		if err != nil {
			return err
		}
		text, _, _ := bytes.Cut(piece, []byte("\n"))
		text, _, endsInCR := bytes.Cut(text, []byte("\r"))
		if l.line = append(l.line, text...); len(l.line) > maxLineBytes {
			return fmt.Errorf("the line is longer than %d MiB", maxLineBytes>>20)
		}
		discard(l.decoded, min(len(text)+1, len(piece)))
		if endsInCR {
			if next, _ := l.decoded.Peek(1); string(next) == "\n" {
				discard(l.decoded, 1)
			}
		}
		if len(text) < len(piece) {
			return nil
		}
	}
}
