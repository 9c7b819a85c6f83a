package verify

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sottodb/sotto/mpc"
)

// A piece of a channel is a ciphertext, or else one byte.
type piece struct {
	*Ciphertext
	plainByte byte
	// fresh says that its randomness is independent of all else in the view.
	fresh bool
}

func (v *vault) split(stream []byte) (pieces []piece) {
	for len(stream) > 0 {
		if c, ok := v.open(stream); ok {
			pieces, stream = append(pieces, piece{Ciphertext: &c}), stream[handleSize:]
		} else {
			pieces, stream = append(pieces, piece{plainByte: stream[0]}), stream[1:]
		}
	}
	return pieces
}

// check reports what would keep a view from showing all that the streams hold.
func (v *vault) check(streams ...[]byte) error {
	found := 0
	for _, stream := range streams {
		found += bytes.Count(stream, []byte(mark))
	}
	switch {
	case v.overflow.Load():
		return errors.New("a plaintext exceeds its key's capacity")
	case found < len(v.sent):
		return errors.New("a ciphertext must cross the channel as Append wrote it")
	}
	return nil
}

// describe writes what a party can read in the bytes that it got. A ciphertext that is not
// fresh is taken to show everything: its plaintext, and how it was computed.
func (v *vault) describe(w io.Writer, observer mpc.Side, sent, got []byte) {
	// Nonces are named in the order that they cross, since they may be made in any.
	var nonces []*nonce
	name := func(t term) int {
		if !slices.Contains(nonces, t.nonce) {
			nonces = append(nonces, t.nonce)
		}
		return slices.Index(nonces, t.nonce)
	}
	for _, p := range v.split(sent) {
		for _, t := range p.terms() {
			name(t)
		}
	}
	for _, p := range markFresh(v.split(got), observer) {
		if p.Ciphertext == nil {
			fmt.Fprintf(w, " %02x", p.plainByte)
			continue
		}
		fmt.Fprintf(w, " [%v's key of %d bits", p.key.holder, p.key.capacity)
		if !p.fresh || p.key.holder == observer || slices.Contains(v.private[observer], p.key) {
			fmt.Fprintf(w, ": %v", p.plain)
		}
		if !p.fresh {
			fmt.Fprint(w, ", not re-randomised")
			for _, t := range p.noise {
				fmt.Fprintf(w, " %v·r%d", t.weight, name(t))
			}
		}
		fmt.Fprint(w, "]")
	}
}

func (p piece) terms() []term {
	if p.Ciphertext == nil {
		return nil
	}
	return p.noise
}

// markFresh sets aside, again and again, a ciphertext that adds a nonce of the other party's
// which none of the rest has. Whatever the rest are, that one is uniform.
func markFresh(pieces []piece, observer mpc.Side) []piece {
	uses := map[*nonce]int{}
	for _, p := range pieces {
		for _, t := range p.terms() {
			uses[t.nonce]++
		}
	}
	hides := func(t term) bool { return t.maker != observer && uses[t.nonce] == 1 && t.weight.Cmp(one) == 0 }
	for again := true; again; {
		again = false
		for i, p := range pieces {
			if !p.fresh && slices.ContainsFunc(p.terms(), hides) {
				pieces[i].fresh, again = true, true
				for _, t := range p.noise {
					uses[t.nonce]--
				}
			}
		}
	}
	return pieces
}
