package mpc

import (
	"math/big"
	"slices"
	"testing"

	"github.com/sottodb/sotto/mpc/paillier"
	"github.com/sottodb/sotto/verify/proofs/vectors"
)

// provedShares are both parties' inputs to a vector of the proved model.
type provedShares struct {
	Bits          int
	Client, Owner []*big.Int
}

func (s provedShares) of(p *Party) Numbers {
	return numbersFrom(s.Bits, [][]*big.Int{Client: s.Client, Owner: s.Owner}[p.side])
}

func numbersFrom(bits int, values []*big.Int) Numbers {
	x := Zeros(bits, len(values))
	for i, v := range values {
		x.Set(i, v)
	}
	return x
}

func TestTheProvedModelFindsTheSameSigns(t *testing.T) {
	cases := vectors.Read[struct {
		provedShares
		Negative []bool
	}](t, "compare")
	signs := play(t, Connect, func(p *Party) (signs []Numbers) {
		for _, v := range cases {
			signs = append(signs, p.Reveal(Client, p.Negative(v.of(p))))
		}
		return signs
	})[Client]
	for n, v := range cases {
		for i, want := range v.Negative {
			if got := signs[n].Uint64(i) == 1; got != want {
				t.Errorf("%d + %d in %d bits: got %t, want %t", v.Client[i], v.Owner[i], v.Bits, got, want)
			}
		}
	}
}

// modelDraws replays a shuffle, whose draw below n is the n-th.
type modelDraws []uint64

func (d modelDraws) Uint64N(n uint64) uint64 { return d[n-1] }

func TestTheProvedModelFindsTheSameWinners(t *testing.T) {
	cases := vectors.Read[struct {
		provedShares
		Draws  modelDraws
		Order  []int
		Winner int
	}](t, "argmax")
	winners := play(t, Connect, func(p *Party) (winners []int) {
		for _, v := range cases {
			p.random = v.Draws
			winners = append(winners, p.Argmax(v.of(p), len(v.Order))...)
		}
		return winners
	})[Client]
	for n, v := range cases {
		if order := (&Party{random: v.Draws}).randomOrder(len(v.Order)); !slices.Equal(order, v.Order) || winners[n] != v.Winner {
			t.Errorf("case %d: got the order %d and winner %d, want %d and %d", n, order, winners[n], v.Order, v.Winner)
		}
	}
}

// A roomyKey has a capacity and nothing else.
type roomyKey struct{ PublicKey[paillier.Ciphertext] }

func (roomyKey) Capacity() int { return 2047 }

func TestTheProvedModelPacksTheSameSlots(t *testing.T) {
	for _, v := range vectors.Read[struct {
		Bits, Width, Terms, MaskBits, SlotBits int
		Row                                    []*big.Int
		Plain                                  *big.Int
	}](t, "packing") {
		s := Shape{Count: 1, Rows: 1, Columns: len(v.Row), Widths: Widths(v.Width, v.Terms), Bits: v.Bits}
		k := Homomorphic[paillier.Ciphertext]{}.packing(roomyKey{}, s)
		if plain := exactly(k.pack(numbersFrom(v.Bits, v.Row), 0)...); k.maskBits != v.MaskBits || 64*k.slotWords != v.SlotBits || plain.Cmp(v.Plain) != 0 {
			t.Errorf("got %+v and %d, want %+v", k, plain, v)
		}
	}
}
