// Package verify checks a protocol between two parties that follow it: that it computes
// its specification, and that neither party's view tells more than the specification allows.
//
// Describe it in a [Protocol]. [Protocol.Test] runs it on real oblivious transfer, and
// [Protocol.Check] on ideal schemes, for every outcome of its randomness. Those are the first
// two stages of Naldurg and Bhargavan's framework. Packages secretflow and words help with
// the others, and docs/tutorial.md takes a protocol through all four.
package verify

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"reflect"
	"sync"

	"github.com/sottodb/sotto/mpc"
)

// A Protocol has inputs of type C at the client, and O at the owner.
type Protocol[C, O any] struct {
	// Spec is the plain function that the parties compute.
	Spec func(client C, owner O) Outcome
	// Client and Owner return their results. They must leave their inputs unchanged, share
	// no memory, and take all randomness from the Env, on the goroutine that called them.
	Client func(e *Env, input C) any
	Owner  func(e *Env, input O) any
}

// An Outcome is all that the parties may learn. Its fields are compared by reflect.DeepEqual.
type Outcome struct {
	// Client and Owner are the results.
	Client, Owner any
	// A party may also learn these, which it need not return.
	ClientMayLearn, OwnerMayLearn any
}

func (o Outcome) allowed(side mpc.Side) [2]any {
	if side == mpc.Client {
		return [2]any{o.Client, o.ClientMayLearn}
	}
	return [2]any{o.Owner, o.OwnerMayLearn}
}

// An Env is one party's surroundings. Its Party has the blocks of package mpc, and works
// on the same Channel.
type Env struct {
	*mpc.Party
	Channel io.ReadWriter
	Random  mpc.Random
	vault   *vault
}

// A Mismatch is a run whose result differs from the specification's.
type Mismatch struct {
	Party         mpc.Side
	Client, Owner any // the inputs
	Got, Want     any
}

func (m *Mismatch) Error() string {
	return fmt.Sprintf("with %v at the client and %v at the owner, the %v gets %#v, and the specification gives %#v",
		m.Client, m.Owner, m.Party, m.Got, m.Want)
}

// Test runs the parties on each pair of inputs, with [mpc.Connect] under their blocks and
// fresh randomness. It returns a [*Mismatch] for a wrong result. The inputs may be of full size.
func (p Protocol[C, O]) Test(clients []C, owners []O) error {
	if len(clients) == 0 || len(owners) == 0 {
		return errNoInputs
	}
	for _, client := range clients {
		for _, owner := range owners {
			results, err := runForReal(p.roles(client, owner))
			if err = p.judge(client, owner, results, err); err != nil {
				return err
			}
		}
	}
	return nil
}

var errNoInputs = errors.New("each party needs at least one input")

// roles are the parties' code, by side, with their inputs.
type roles [2]func(*Env) any

func (p Protocol[C, O]) roles(client C, owner O) roles {
	return roles{func(e *Env) any { return p.Client(e, client) }, func(e *Env) any { return p.Owner(e, owner) }}
}

func (p Protocol[C, O]) judge(client C, owner O, results [2]any, failure error) error {
	if failure != nil {
		return fmt.Errorf("with %v at the client and %v at the owner: %w", client, owner, failure)
	}
	outcome := p.Spec(client, owner)
	for side := range mpc.Side(2) {
		if want := outcome.allowed(side)[0]; !reflect.DeepEqual(results[side], want) {
			return &Mismatch{side, client, owner, results[side], want}
		}
	}
	return nil
}

func runForReal(r roles) (results [2]any, _ error) {
	var ends [2]net.Conn
	ends[mpc.Client], ends[mpc.Owner] = net.Pipe()
	var failures [2]error
	var wait sync.WaitGroup
	keys := new(vault)
	for side := range mpc.Side(2) {
		wait.Go(func() {
			defer ends[side].Close()
			e := &Env{Channel: ends[side], Random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), vault: keys}
			if e.Party, failures[side] = mpc.Connect(side, e.Channel); failures[side] == nil {
				results[side] = r[side](e)
				failures[side] = e.Err()
			}
		})
	}
	wait.Wait()
	return results, errors.Join(failures[:]...)
}
