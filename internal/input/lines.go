package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLineBytes = 128 << 20

// lines reads a source as text: UTF-8, or UTF-16 after a byte order mark.
type lines struct {
	src  *source
	text *bufio.Reader
	line []byte
}

func newLines(src *source) *lines {
	src.at.Unit = "line"
	return &lines{src: src, text: bufio.NewReader(transform.NewReader(src, unicode.BOMOverride(transform.Nop)))}
}

// next returns the next line that is not blank, trimmed, or io.EOF. The line is
// valid until the next call.
func (l *lines) next() ([]byte, error) {
	for {
		l.src.at.Index++
		err := l.read()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if !utf8.Valid(l.line) {
			return nil, errors.New("invalid UTF-8: save the file as UTF-8 text")
		}
		line := bytes.TrimSpace(l.line)
		if bytes.IndexByte(line, '\r') >= 0 {
			return nil, errors.New("a line ends in CR alone: save the file with LF or CRLF line ends")
		}
		if len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// read does not use bufio.Scanner, which takes quadratic time over a long line
// that arrives in small pieces.
func (l *lines) read() error {
	l.line = l.line[:0]
	for {
		piece, err := l.text.ReadSlice('\n')
		if len(l.line)+len(piece) > maxLineBytes {
			return fmt.Errorf("the line is longer than %d MiB", maxLineBytes>>20)
		}
		if l.line = append(l.line, piece...); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
