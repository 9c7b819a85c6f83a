package scan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/kernel"
)

func randomBytes(seed byte, n int) []byte {
	out := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(out)
	return out
}

func unpacked(packed []byte, n int) []int32 {
	words := make([]int32, n)
	kernel.Unpack(words, packed)
	return words
}

func TestAnswerIsTheProductInEachGroup(t *testing.T) {
	for _, dimension := range []int{1, 8, 100, 500} {
		for _, count := range []int{1, 3, 4, 9} {
			columns, block := Helpers+dimension, randomBytes(0, BlockBytes(dimension))
			var queries [][]byte
			for i := range count {
				queries = append(queries, randomBytes(byte(1+i), QueryBytes(dimension)))
			}
			batch, err := NewBatch(dimension, queries)
			if err != nil {
				t.Fatal(err)
			}
			answers := make([]byte, count*AnswerBytes)
			batch.Answer(answers, block)

			for i, query := range queries {
				weights, want := unpacked(query, QueryWords(dimension)), []int32{}
				for tile := range Limbs * Groups {
					words := unpacked(block[tile*TileBytes(dimension):][:TileBytes(dimension)], columns*kernel.Lanes)
					for lane := range kernel.Lanes {
						var sum int64
						for c := range columns {
							sum += int64(words[c*kernel.Lanes+lane]) * int64(weights[tile*columns+c])
						}
						want = append(want, Moduli[tile/Groups].Centre(sum))
					}
				}
				if !slices.Equal(unpacked(answers[i*AnswerBytes:][:AnswerBytes], AnswerWords), want) {
					t.Fatalf("dimension %d: answer %d of %d is wrong", dimension, i, count)
				}
			}
		}
	}
}

func TestNewBatchRefusesWrongShapes(t *testing.T) {
	good := make([]byte, QueryBytes(4))
	for name, c := range map[string]struct {
		dimension int
		queries   [][]byte
	}{
		"no dimension": {0, [][]byte{good}},
		"too long":     {MaxDimension + 1, [][]byte{make([]byte, QueryBytes(MaxDimension+1))}},
		"no queries":   {4, nil},
		"short query":  {4, [][]byte{good, good[1:]}},
	} {
		if _, err := NewBatch(c.dimension, c.queries); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
