package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
)

var errUnfinished = errors.New("the record is not closed: the file is truncated, or lacks a quote or a bracket")

// A scanner steps through a record of JSON. It lets vectors bypass encoding/json,
// which is several times slower over them and would read a null as 0.
type scanner struct {
	rest string // never starts with a space
}

func (s *scanner) advance(n int) { s.rest = strings.TrimLeft(s.rest[n:], jsonSpace) }

// skip steps over token if it comes next.
func (s *scanner) skip(token string) bool {
	found := strings.HasPrefix(s.rest, token)
	if found {
		s.advance(len(token))
	}
	return found
}

func (s *scanner) expected(what string) error {
	if s.rest == "" {
		return errUnfinished
	}
	return fmt.Errorf("expected %s, found %#.30q", what, s.rest)
}

// text reads a string. what describes it, should something else come next.
func (s *scanner) text(what string) (text string, err error) {
	if !strings.HasPrefix(s.rest, `"`) {
		return "", s.expected(what)
	}
	for i := 1; i < len(s.rest) && s.rest[i] >= ' ' && s.rest[i] != '\\'; i++ {
		if s.rest[i] == '"' {
			text = strings.Clone(s.rest[1:i]) // or a kept id would keep its whole line
			s.advance(i + 1)
			return text, nil
		}
	}
	var unescaped string
	err = s.decode(&unescaped)
	return unescaped, err
}

// members reads an object to its closing brace. read must consume each key's value.
func (s *scanner) members(read func(key string) error) error {
	for first := true; !s.skip("}"); first = false {
		if !first && !s.skip(",") {
			return s.expected(`"," or "}"`)
		}
		key, err := s.text("a key in double quotes")
		if err != nil {
			return err
		}
		if !s.skip(":") {
			return s.expected(`":"`)
		}
		if err := read(key); err != nil {
			return err
		}
	}
	return nil
}

func errTwice(key string) error { return fmt.Errorf("the key %.80q appears twice", key) }

func (s *scanner) decode(v any) error {
	decoder := json.NewDecoder(strings.NewReader(s.rest))
	decoder.UseNumber()
	err := decoder.Decode(v)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errUnfinished
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("invalid JSON at %#.20q: %w", s.rest[max(syntax.Offset-1, 0):], err)
	}
	s.advance(int(decoder.InputOffset()))
	return err
}

// checkSurrogates refuses an escape that is half of a character. encoding/json
// would replace it in silence, and could so make two ids one.
func checkSurrogates(line string) error {
	for {
		i := strings.IndexByte(line, '\\')
		if i < 0 {
			return nil
		}
		line = line[i:]
		first := escapedRune(line)
		switch {
		case !utf16.IsSurrogate(first):
			line = line[min(2, len(line)):]
		case utf16.DecodeRune(first, escapedRune(line[6:])) == '\uFFFD':
			return fmt.Errorf("invalid Unicode: %s is half of a surrogate pair", line[:6])
		default:
			line = line[12:]
		}
	}
}

// escapedRune returns the value of a leading \uXXXX, or 0.
func escapedRune(text string) rune {
	if len(text) < 6 || text[:2] != `\u` {
		return 0
	}
	r, _ := strconv.ParseUint(text[2:6], 16, 16)
	return rune(r)
}
