// Package mpc has the building blocks of protocols between two parties, after Bost,
// Popa, Tu and Goldwasser (Machine Learning Classification over Encrypted Data).
// They hold against parties that follow them.
//
// A joint value is split into two shares, which add up to it modulo a power of two.
// Both parties run the same code, each on its own shares:
//
//	p, err := mpc.Connect(mpc.Client, conn)            // the other passes mpc.Owner
//	ours, theirs := p.Input(mpc.Client, x), p.Input(mpc.Owner, x)
//	poorer := p.Reveal(mpc.Client, p.Less(ours, theirs))
//	err = p.Err()
//
// Addition and XOR are local: see [Numbers]. Everything else comes down to one
// primitive, [Party.Dot], which a [Scheme] provides. [Connect] uses oblivious transfer,
// and [ConnectPaillier] the paper's Paillier and Goldwasser–Micali encryption.
// Each block works on whole vectors, in the rounds that one value would take.
package mpc

import (
	crypto "crypto/rand"
	"errors"
	"io"
	"math/rand/v2"
)

// A Side tells the two parties apart.
type Side uint8

// The sides, named for a classifier's: the client has the data, and the owner the model.
const (
	Client Side = iota
	Owner
)

func (s Side) String() string { return [...]string{Client: "client", Owner: "owner"}[s] }

// ErrMalformed is the cause when the other party sends a key, a ciphertext or a
// result that the protocol cannot have made.
var ErrMalformed = errors.New("malformed message")

// A Scheme multiplies one party's matrices by the other's, as [Party.Dot] describes.
// The share that it gives each party must be all that the party learns, and look
// uniformly random.
type Scheme interface {
	Dot(p *Party, s Shape, mine Numbers) (Numbers, error)
}

// Random is the source of a party's masks and permutations.
type Random interface {
	// Uint64N returns a uniform number below n.
	Uint64N(n uint64) uint64
}

// A Party is one end of a protocol, for one goroutine. After its first failure, its
// methods send nothing and return meaningless values of the right size: check Err
// before using a result.
type Party struct {
	side    Side
	channel io.ReadWriter
	scheme  Scheme
	random  Random //secretflow:secret
	err     error
}

// NewParty makes a party from its parts, which may be ideal ones. The channel must be
// private and authentic; the parties take turns on it. Nil means secure randomness.
func NewParty(side Side, channel io.ReadWriter, scheme Scheme, random Random) *Party {
	if random == nil {
		var seed [32]byte
		_, _ = crypto.Read(seed[:]) // It never fails.
		random = rand.New(rand.NewChaCha8(seed))
	}
	return &Party{side: side, channel: channel, scheme: scheme, random: random}
}

// Side returns which party this is.
func (p *Party) Side() Side { return p.side }

// Err returns the first failure.
func (p *Party) Err() error { return p.err }

// attempt runs a step that uses the channel, unless one has failed.
func (p *Party) attempt(step func() (Numbers, error), bits, n int) Numbers {
	if p.err == nil && n > 0 {
		var result Numbers
		if result, p.err = step(); p.err == nil {
			return result
		}
	}
	return Zeros(bits, n)
}

// Input returns shares of the holder's x. The other party's x gives only the size.
func (p *Party) Input(holder Side, x Numbers) Numbers {
	if p.side == holder {
		return x
	}
	return Zeros(x.bits, x.Len())
}

// Reveal opens shared numbers to one party. The other gets zeros.
//
//secretflow:accepts x
//secretflow:declassify value: the numbers are opened to this party on purpose
func (p *Party) Reveal(to Side, x Numbers) Numbers {
	return p.attempt(func() (Numbers, error) {
		theirs := Zeros(x.bits, x.Len())
		if p.side != to {
			//secretflow:declassify send: the share goes to the party that is to learn the numbers
			return theirs, x.write(p.channel)
		}
		err := theirs.read(p.channel)
		return x.Add(theirs), err
	}, x.bits, x.Len())
}

// Uniform returns n random numbers. It draws no bit more than they have, so that a checker
// can list the outcomes.
func Uniform(r Random, bits, n int) Numbers {
	x := Zeros(bits, n)
	for i := range n {
		for place := 0; place < bits; place += 32 {
			x.Words(i)[place/64] |= r.Uint64N(1<<min(32, bits-place)) << (place % 64)
		}
	}
	return x
}
