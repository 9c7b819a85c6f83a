package chroma

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestEverySpellingOfAVectorIsTheSame(t *testing.T) {
	for _, text := range []string{`[1, 2e0]`, `"AACAPwAAAEA="`, `"AACAPwAAAEA\u003d"`} {
		var v vector
		if err := json.Unmarshal([]byte(text), &v); err != nil || !slices.Equal(v, vector{1, 2}) {
			t.Errorf("%s gave %v and the error %v", text, v, err)
		}
	}
}
