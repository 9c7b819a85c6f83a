package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sottodb/sotto/verify/proofs/vectors"
)

func TestTheProvedModelGivesTheSameProducts(t *testing.T) {
	cases := vectors.Read[struct {
		Q, Value, Quotient int32
		Words, Products    []int32
	}](t, "times")
	eachSet(t, func(t *testing.T, _ *Modulus, _ *rand.Rand) {
		for _, v := range cases {
			m, data, want := NewModulus(v.Q), make([]int32, 2*Lanes), slices.Clone(v.Products)
			factor := m.Factor(int64(v.Value))
			if active.name == setPlain.name { // Only the vector kernels leave a product uncentred.
				for i, product := range want {
					want[i] = m.Centre(int64(product))
				}
			}
			copy(data[Lanes:], v.Words)
			if m.Forward(data, []Factor{factor}); factor.quotient != v.Quotient || !slices.Equal(data[:len(want)], want) {
				t.Errorf("got %+v and %d, want %+v", factor, data[:len(want)], v)
			}
		}
	})
}

func TestTheProvedModelGivesTheSameSums(t *testing.T) {
	cases := vectors.Read[struct {
		Count                          int
		Q, Weight, Word, Start, Result int32
	}](t, "sums")
	eachSet(t, func(t *testing.T, _ *Modulus, _ *rand.Rand) {
		repeat := func(word int32, n int) []int32 { return slices.Repeat([]int32{word}, n) }
		for _, v := range cases {
			m, weights, matrix := NewModulus(v.Q), repeat(v.Weight, v.Count), repeat(v.Word, v.Count*Lanes)
			sums := repeat(v.Start, 2*Lanes)
			m.MulAdd(sums[:Lanes], weights, matrix)
			m.MulAddPacked(sums[Lanes:], weights, packed(matrix))
			if !slices.Equal(sums, repeat(v.Result, 2*Lanes)) {
				t.Errorf("got %d, want %+v", sums, v)
			}
		}
	})
}
