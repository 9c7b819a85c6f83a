package mpc

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"math/bits"
)

// Permute shuffles each group of k shared numbers, in a random order that only the
// client knows. For the client, from says where in its group each result was.
func (p *Party) Permute(x Numbers, k int) (shuffled Numbers, from []int) {
	s := Shape{Left: Client, Count: x.Len() / k, Rows: k, Columns: 1, Widths: Widths(1, k), Bits: x.bits}
	var matrices Numbers
	if p.side == Client {
		matrices = Zeros(1, x.Len()*k)
		for range s.Count {
			from = append(from, p.randomOrder(k)...)
		}
		for i := range matrices.words {
			matrices.words[i] = uint64(equal(from[i/k], i%k))
		}
	}
	return p.apply(s, matrices, x), from
}

// randomOrder is Fisher and Yates's shuffle, without a secret index.
func (p *Party) randomOrder(k int) []int {
	order := make([]int, k)
	for i := range order {
		order[i] = i
		chosen := int(p.random.Uint64N(uint64(i + 1)))
		for j := range i {
			differ := (order[i] ^ order[j]) & -equal(j, chosen)
			order[i], order[j] = order[i]^differ, order[j]^differ
		}
	}
	return order
}

func equal(a, b int) int { return subtle.ConstantTimeEq(int32(a), int32(b)) }

// Argmax tells the client which of each k shared numbers is the largest, or the first
// of equals. The owner gets nil, and neither learns more. It takes log₂ k comparisons
// in a row. Any two of a group must differ by less than 2^(bits-1)/k - 1.
func (p *Party) Argmax(x Numbers, k int) []int {
	groups := x.Len() / k
	x.mustBe(x.bits, groups*k)
	var places Numbers
	var from []int
	if k == 2 { // The one comparison is the answer, so the owner need not see any.
		places = p.Less(x.column(0, 2), x.column(1, 2))
	} else {
		x, from = p.Permute(p.breakTies(x, k), k)
		places = p.tournament(x, k)
	}
	if places = p.Reveal(Client, places); p.side == Owner {
		return nil
	}
	winners := make([]int, groups)
	for i := range winners {
		place := int(places.Uint64(i))
		switch {
		case place >= k:
			p.err = cmp.Or(p.err, fmt.Errorf("%w: place %d among %d", ErrMalformed, place, k))
		case k == 2:
			winners[i] = place
		default:
			//secretflow:declassify value: the winner is the client's answer
			winners[i] = from[i*k+place]
		}
	}
	return winners
}

// column returns number j of each group of k.
func (x Numbers) column(j, k int) Numbers {
	return x.Gather(x.Len()/k, func(i int) int { return i*k + j })
}

// breakTies maps the i-th number v of each group to k·v + k - 1 - i. The owner sees how
// shuffled numbers compare, which tells it nothing only if they all differ (Naldurg and
// Bhargavan, A verification framework for secure machine learning).
func (p *Party) breakTies(x Numbers, k int) Numbers {
	ranks := Zeros(x.bits, x.Len())
	for i := range ranks.Len() {
		ranks.SetInt64(i, int64(k-1-i%k))
	}
	return x.Scale(uint64(k)).Add(p.Input(Owner, ranks))
}

// tournament returns shares of the place of each group's largest number. The owner learns
// who wins each match, and so knows the places, while the numbers stay shared.
func (p *Party) tournament(x Numbers, k int) Numbers {
	groups := x.Len() / k
	// From here on, each place's numbers lie together.
	x = x.Gather(x.Len(), func(i int) int { return i%groups*k + i/groups })
	places := Zeros(bits.Len(uint(k)), x.Len())
	for i := range places.Len() {
		places.SetInt64(i, int64(i/groups))
	}
	places = p.Input(Owner, places)
	for ; k > 1; k = (k + 1) / 2 {
		// The first half meets the second, and an odd one out goes on.
		matches := k / 2 * groups
		first, gap, rest := x.halves(matches)
		secondWon := p.Reveal(Owner, p.Negative(Zeros(x.bits, matches).Sub(gap)))
		s := Shape{Left: Owner, Count: matches, Rows: 1, Columns: 1, Widths: []int{1}, Bits: x.bits}
		if k > 2 {
			x = first.Add(p.apply(s, secondWon, gap)).Join(rest)
		}
		first, gap, rest = places.halves(matches)
		s.Bits = places.bits
		places = first.Add(s.Product(secondWon, gap)).Join(rest)
	}
	return places
}

// halves returns the first n numbers, how far the next n are above them, and the rest.
func (x Numbers) halves(n int) (first, gap, rest Numbers) {
	first = x.Slice(0, n)
	return first, x.Slice(n, 2*n).Sub(first), x.Slice(2*n, x.Len())
}
