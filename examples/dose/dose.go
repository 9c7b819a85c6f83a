// Package dose is the protocol of docs/tutorial.md. A clinic learns whether its dose is
// within a vendor's safe range, and neither learns more.
package dose

import "github.com/sottodb/sotto/mpc"

// A Range has the doses from Low to just below High.
//
//secretflow:secret
type Range struct{ Low, High int64 }

// Ask is the clinic's half. Doses and limits are from 0 to below 2^(bits-1).
//
//secretflow:secret dose
func Ask(p *mpc.Party, bits int, dose int64) bool {
	return within(p, mpc.Of(bits, dose, dose), mpc.Zeros(bits, 2)).Uint64(0) == 1
}

// Answer is the vendor's half.
func Answer(p *mpc.Party, bits int, safe Range) {
	within(p, mpc.Zeros(bits, 2), mpc.Of(bits, safe.Low, safe.High))
}

// within relies on Low ≤ High: a dose is then below just one limit if it lies between them.
func within(p *mpc.Party, doses, limits mpc.Numbers) mpc.Numbers {
	below := p.Less(doses, limits)
	return p.Reveal(mpc.Client, below.Slice(0, 1).Add(below.Slice(1, 2)))
}
