package lexical

import (
	"strings"
	"sync"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

const (
	maxStemmedBytes = 48
	maxRemembered   = 1 << 18
)

// A Stemmer remembers the stems that it has found, since finding one takes twenty
// times as long as looking it up. Its zero value is ready, and safe for concurrent use.
type Stemmer struct {
	mutex sync.RWMutex
	stems map[string]string
}

// Stems returns the [Words] of a text, with English endings taken off those that
// have only the letters a to z.
func (s *Stemmer) Stems(text string) []string {
	words := Words(text)
	var missing []int
	s.mutex.RLock()
	for i, word := range words {
		if stem, ok := s.stems[word]; ok {
			words[i] = stem
		} else if len(word) <= maxStemmedBytes && !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
			missing = append(missing, i)
		}
	}
	s.mutex.RUnlock()
	for _, i := range missing {
		words[i] = s.learn(strings.Clone(words[i])) // lest it hold on to the whole text
	}
	return words
}

func (s *Stemmer) learn(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.stems == nil || len(s.stems) == maxRemembered {
		s.stems = map[string]string{}
	}
	s.stems[word] = env.Current()
	return env.Current()
}
