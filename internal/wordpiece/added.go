package wordpiece

import (
	"cmp"
	"slices"
)

type addedToken struct {
	text string
	id   int32
}

// An addedSet holds added tokens by their first byte, longest first.
type addedSet struct {
	starting [256][]addedToken
	longest  int
}

func (a *addedSet) add(token addedToken) {
	if token.text == "" {
		return
	}
	list := &a.starting[token.text[0]]
	at, _ := slices.BinarySearchFunc(*list, token, func(x, y addedToken) int { return cmp.Compare(len(y.text), len(x.text)) })
	*list = slices.Insert(*list, at, token)
	a.longest = max(a.longest, len(token.text))
}

// match returns the longest token that starts text, which is not empty, or nil.
func match[T string | []byte](a *addedSet, text T) *addedToken {
	list := a.starting[text[0]]
	for i := range list {
		if n := len(list[i].text); n <= len(text) && string(text[:n]) == list[i].text {
			return &list[i]
		}
	}
	return nil
}
