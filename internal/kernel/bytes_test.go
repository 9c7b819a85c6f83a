package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestByteProductsAreExact(t *testing.T) {
	const stride = 3 * LineBytes
	eachSet(t, func(t *testing.T, m *Modulus, rng *rand.Rand) {
		for _, terms := range []int{2, 6, 128, MaxByteTerms - 1} {
			bytes, weights := make([]byte, terms*stride), words(rng, terms, m.half)
			for i := range bytes {
				bytes[i] = byte(rng.Uint32())
			}
			if terms == MaxByteTerms-1 { // the largest sums that there can be
				bytes, weights = slices.Repeat([]byte{0x80}, len(bytes)), slices.Repeat([]int32{-1<<26 + 1<<13}, terms)
			}
			want, widened := make([]int64, LineBytes), make([]int32, terms*LineBytes)
			Widen(widened, bytes, stride)
			for term, w := range weights {
				for i, word := range widened[term*LineBytes:][:LineBytes] {
					if word != int32(int8(bytes[term*stride+ByteOf(i)])) {
						t.Fatalf("Widen: word %d of line %d is %d", i, term, word)
					}
					want[i] += int64(word) * int64(w)
				}
			}

			pairs, low, high := make([]int32, terms/2*LineBytes), make([]int32, LineBytes), make([]int32, LineBytes)
			low[1], high[40] = 5, -3
			want[1], want[40] = want[1]+5, want[40]-3<<SplitBits
			SplitWeights(weights)
			PairUp(pairs, bytes, stride, nil)
			MulPairs(low, high, weights, pairs)
			for i := range want {
				if got := int64(low[i]) + int64(high[i])<<SplitBits; got != want[i] {
					t.Fatalf("%d terms: sum %d is %d, want %d", terms, i, got, want[i])
				}
			}
		}
	})
}
