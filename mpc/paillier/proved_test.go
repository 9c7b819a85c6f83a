package paillier

import (
	"math/big"
	"testing"

	"github.com/sottodb/sotto/internal/modular"
	"github.com/sottodb/sotto/internal/semiprime"
	"github.com/sottodb/sotto/verify/proofs/vectors"
)

func TestTheProvedModelGivesTheSameNumbers(t *testing.T) {
	for _, v := range vectors.Read[struct {
		P, Q, H, Dot, Sum                              *big.Int
		Plains, Exponents, Ciphers, Weights, Decrypted []*big.Int
	}](t, "paillier") {
		modulus := func(x *big.Int) *modular.Modulus { return modular.NewModulus(toWords(x)) }
		primes := semiprime.Key{N: modulus(new(big.Int).Mul(v.P, v.Q)), P: modulus(v.P), Q: modulus(v.Q)}
		public := withoutH(primes.N)
		public.h = public.square.Reduce(toWords(v.H))
		k := newPrivateKey(public, primes)
		expect := func(what string, c Ciphertext, want *big.Int) Ciphertext {
			if got := number(k.Append(nil, c)); got.Cmp(want) != 0 {
				t.Errorf("%s under %d and %d: got %d, want %d", what, v.P, v.Q, got, want)
			}
			return c
		}

		var cs []Ciphertext
		var widths []int
		var weights [][]uint64
		for i, want := range v.Ciphers {
			plain, exponent := toWords(v.Plains[i]), toWords(v.Exponents[i])
			expect("the private key's encryption", k.hide(plain, k.powerOfH(exponent)), want)
			cs = append(cs, expect("encryption", k.hide(plain, k.powersOfH().Exp(exponent)), want))
			widths, weights = append(widths, v.Weights[i].BitLen()), append(weights, toWords(v.Weights[i]))
		}
		cs = append(cs, expect("Dot", k.Dot(cs, widths, weights), v.Dot), expect("Add", k.Add(cs[1], cs[2]), v.Sum))
		for i, want := range v.Decrypted {
			if got := toBig(k.Decrypt(cs[i])); got.Cmp(want) != 0 {
				t.Errorf("ciphertext %d under %d and %d: got %d, want %d", i, v.P, v.Q, got, want)
			}
		}
	}
}
