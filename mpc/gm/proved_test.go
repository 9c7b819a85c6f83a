package gm

import (
	"math/big"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/modular"
	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/verify/proofs/vectors"
)

func TestTheProvedModelGivesTheSameNumbers(t *testing.T) {
	for _, v := range vectors.Read[struct {
		P, Q, Y, Dot, Sum *big.Int
		Ciphers           []*big.Int
		Weights           []uint64
		Decrypted         []bool
	}](t, "gm") {
		words := func(x *big.Int) modular.Nat { return modular.FromBytes(x.Bytes()) }
		n := modular.NewModulus(words(new(big.Int).Mul(v.P, v.Q)))
		k := &PrivateKey{&PublicKey{n, n.Reduce(words(v.Y))}, modular.NewModulus(words(v.P))}
		var cs []Ciphertext
		for _, c := range v.Ciphers {
			cs = append(cs, testkit.Must(k.Parse(padded(k, c))))
		}
		widths, weights := slices.Repeat([]int{64}, len(cs)), slices.Collect(slices.Chunk(v.Weights, 1))
		cs = append(cs, k.Dot(cs, widths, weights), k.Add(cs[0], cs[1]))
		for i, want := range append(v.Ciphers, v.Dot, v.Sum) {
			if got, bit := number(k.Append(nil, cs[i])), k.Decrypt(cs[i])[0] == 1; got.Cmp(want) != 0 || bit != v.Decrypted[i] {
				t.Errorf("ciphertext %d: got %d of %t, want %d of %t", i, got, bit, want, v.Decrypted[i])
			}
		}
	}
}
