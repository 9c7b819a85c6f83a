// Package wordpiece is BERT's tokenizer. It gives the ids that Hugging Face's
// tokenizers library gives, since those are what the models were trained on.
package wordpiece

import (
	"unicode/utf8"
)

// A Tokenizer turns text into token ids. It is safe for concurrent use.
type Tokenizer struct {
	normalizer
	pieces        table
	longest       int    // bytes in the longest piece
	prefix        string // marks a piece that continues a word
	maxWord       int    // a word of more characters is unknown
	unk, cls, sep int32
	size          int
	// Added tokens are never split. Some are sought before normalizing, some after.
	raw, normalized addedSet
}

// Size is one more than the highest id.
func (t *Tokenizer) Size() int { return t.size }

// Encode returns the ids of text between [CLS] and [SEP]. It returns at most
// limit ids, but always those two, and reads little more of text than it needs.
// Bytes that are not UTF-8 count as U+FFFD.
func (t *Tokenizer) Encode(text string, limit int) []int32 {
	room := max(limit, 2) - 1
	ids := append(make([]int32, 0, min(room, len(text)/4)+8), t.cls)
	t.scan(text, func(more []int32) bool {
		ids = append(ids, more[:min(len(more), room-len(ids))]...)
		return len(ids) < room
	})
	return append(ids, t.sep)
}

// Count returns the number of tokens in text, without [CLS] and [SEP].
func (t *Tokenizer) Count(text string) int {
	n := 0
	t.scan(text, func(more []int32) bool { n += len(more); return true })
	return n
}

// stride is how many bytes are normalized before they are split.
const stride = 256

// A scanner carries what is unfinished from one stride to the next.
type scanner struct {
	*Tokenizer
	normal []byte // normalized, and not yet split
	marks  []mark // combining marks that await their canonical order
	word   []byte
	chars  int // in the word, which stops growing past maxWord
	key    []byte
	ids    []int32
}

// scan yields the ids of text, a few at a time, until yield returns false.
func (t *Tokenizer) scan(text string, yield func([]int32) bool) {
	s := scanner{Tokenizer: t, normal: make([]byte, 0, stride+64), word: make([]byte, 0, 64), ids: make([]int32, 0, stride/2)}
	for more := true; more; s.ids = s.ids[:0] {
		n, added := s.normalize(text, stride)
		text = text[n:]
		s.split(added != nil || text == "")
		if added != nil {
			s.ids, text = append(s.ids, added.id), text[len(added.text):]
		}
		more = yield(s.ids) && text != ""
	}
}

// split cuts the normalized text into words, at spaces and around punctuation.
// Unless last is set, it leaves what may yet turn out to be an added token.
func (s *scanner) split(last bool) {
	end := len(s.normal) - s.normalized.longest
	if last {
		s.settleMarks()
		end = len(s.normal)
	}
	normal, i := s.normal, 0
	for i < end {
		if added := match(&s.normalized, normal[i:]); added != nil {
			s.endWord()
			s.ids = append(s.ids, added.id)
			i += len(added.text)
			continue
		}
		var kind class
		size := 1
		if b := normal[i]; b < utf8.RuneSelf {
			kind = asciiClasses[b]
		} else {
			var r rune
			r, size = utf8.DecodeRune(normal[i:])
			kind = lookUp(r).class
		}
		if kind&(space|punctuation) != 0 {
			s.endWord()
		}
		if kind&space == 0 && s.chars <= s.maxWord {
			s.chars++
			if s.word = append(s.word, normal[i]); size > 1 {
				s.word = append(s.word, normal[i+1:i+size]...)
			}
		}
		if kind&punctuation != 0 {
			s.endWord()
		}
		i += size
	}
	s.normal = normal[:copy(normal, normal[i:])]
	if last {
		s.endWord()
	}
}

func (s *scanner) endWord() {
	if s.chars == 0 {
		return
	}
	if before := len(s.ids); s.chars > s.maxWord || !s.cover(s.word) {
		s.ids = append(s.ids[:before], s.unk)
	}
	s.word, s.chars = s.word[:0], 0
}

// cover spells word with the longest piece at each step, and reports whether
// that reached its end. Pieces are valid UTF-8, so none ends within a character.
func (s *scanner) cover(word []byte) bool {
	for key, skip := word, 0; ; key, skip = s.key, len(s.prefix) {
		n := min(len(key), s.longest)
		for ; n > skip; n-- {
			if id, ok := s.pieces.get(key[:n]); ok {
				s.ids = append(s.ids, id)
				break
			}
		}
		if n <= skip {
			return false
		}
		if word = word[n-skip:]; len(word) == 0 {
			return true
		}
		s.key = append(append(s.key[:0], s.prefix...), word[:min(len(word), s.longest)]...)
	}
}
