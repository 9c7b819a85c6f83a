package wordpiece

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

// A normalizer holds the options of a BertNormalizer, in the order they apply.
type normalizer struct {
	clean, padChinese, stripAccents, lowercase bool
}

type mark struct {
	r     rune
	order uint8
}

// normalize appends about the first n bytes of text to s.normal, and returns how
// many it read. It stops short at an added token, which it returns unread.
func (s *scanner) normalize(text string, n int) (int, *addedToken) {
	i := 0
	for end := min(n, len(text)); i < end; {
		if added := match(&s.raw, text[i:]); added != nil {
			return i, added
		}
		if b := text[i]; ' ' <= b && b <= '~' && len(s.marks) == 0 {
			if s.lowercase && b-'A' < 26 {
				b += 'a' - 'A'
			}
			s.normal = append(s.normal, b)
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		i += size
		switch c := lookUp(r); {
		case s.clean && c.class&control != 0:
		case s.clean && c.class&space != 0:
			s.decompose(' ', lookUp(' '))
		case s.padChinese && c.class&chinese != 0:
			s.decompose(' ', lookUp(' '))
			s.decompose(r, c)
			s.normal = append(s.normal, ' ')
		default:
			s.decompose(r, c)
		}
	}
	return i, nil
}

// decompose appends r, in NFD and without its accents if those are stripped.
// Package norm cannot do it: it knows newer characters than the reference does,
// and breaks up long runs of marks.
func (s *scanner) decompose(r rune, c character) {
	switch {
	case !s.stripAccents:
		s.emit(r, c)
	case c.parts != "":
		for _, part := range c.parts {
			s.decompose(part, lookUp(part))
		}
	case c.order == 0:
		s.settleMarks()
		if c.class&accent == 0 {
			s.emit(r, c)
		}
	case c.class&accent == 0:
		s.marks = append(s.marks, mark{r, c.order})
	}
}

// settleMarks ends a run of combining marks.
func (s *scanner) settleMarks() {
	if len(s.marks) == 0 {
		return
	}
	slices.SortStableFunc(s.marks, func(a, b mark) int { return cmp.Compare(a.order, b.order) })
	for _, m := range s.marks {
		s.emit(m.r, lookUp(m.r))
	}
	s.marks = s.marks[:0]
}

func (s *scanner) emit(r rune, c character) {
	switch {
	case !s.lowercase:
		s.normal = utf8.AppendRune(s.normal, r)
	case r == 'İ': // the one letter whose lower case is two characters
		s.normal = append(s.normal, "i\u0307"...)
	default:
		s.normal = utf8.AppendRune(s.normal, c.lower)
	}
}

// apply normalizes the whole of text.
func (n normalizer) apply(text string) string {
	s := scanner{Tokenizer: &Tokenizer{normalizer: n}}
	s.normalize(text, len(text))
	s.settleMarks()
	return string(s.normal)
}
