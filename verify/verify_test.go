package verify_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/sottodb/sotto/mpc"
	"github.com/sottodb/sotto/verify"
)

type protocol = verify.Protocol[uint64, uint64]

var small = []uint64{0, 1, 2, 3}

func nothing(_, _ uint64) verify.Outcome { return verify.Outcome{} }

func idle(*verify.Env, uint64) any { return nil }

// telling has the client send something, and the owner look at nothing.
func telling(send func(e *verify.Env, x uint64)) protocol {
	return protocol{
		Spec:   nothing,
		Client: func(e *verify.Env, x uint64) any { send(e, x); return nil },
		Owner:  idle,
	}
}

func write(e *verify.Env, values ...uint64) {
	var message []byte
	for _, v := range values {
		message = append(message, byte(v))
	}
	_, _ = e.Channel.Write(message)
}

func send(e *verify.Env, key mpc.PublicKey[verify.Ciphertext], cs ...verify.Ciphertext) {
	for _, c := range cs {
		_, _ = e.Channel.Write(key.Append(nil, c))
	}
}

func receive(e *verify.Env, key mpc.PublicKey[verify.Ciphertext]) verify.Ciphertext {
	message := make([]byte, key.Size())
	_, _ = io.ReadFull(e.Channel, message)
	c, err := key.Parse(message)
	if err != nil {
		panic(err)
	}
	return c
}

func TestDistancesAreExact(t *testing.T) {
	for name, c := range map[string]struct {
		send func(e *verify.Env, x uint64)
		want float64
	}{
		"a one-time pad":   {func(e *verify.Env, x uint64) { write(e, (x+e.Random.Uint64N(4))%4) }, 0},
		"a mask of 12":     {func(e *verify.Env, x uint64) { write(e, x+e.Random.Uint64N(12)) }, 0.25},
		"a biased pad":     {func(e *verify.Env, x uint64) { write(e, (x+e.Random.Uint64N(5))%4) }, 0.2},
		"a pad used twice": {func(e *verify.Env, x uint64) { r := e.Random.Uint64N(4); write(e, r, (x+r)%4) }, 1},
		"a length":         {func(e *verify.Env, x uint64) { write(e, make([]uint64, x/3)...) }, 1},
		"a rare branch": {func(e *verify.Env, x uint64) {
			if e.Random.Uint64N(10) == 9 && e.Random.Uint64N(3) > 0 {
				write(e, x)
			}
		}, 1.0 / 15},
		"a ciphertext": {func(e *verify.Env, x uint64) {
			key := e.PublicKey(mpc.Client, 2)
			c := key.Encrypt([]uint64{x})
			send(e, key, c, key.Add(c, key.Encrypt(nil)))
		}, 0},
		"a ciphertext for a holder that does not look": {func(e *verify.Env, x uint64) {
			key := e.PublicKey(mpc.Owner, 2)
			send(e, key, key.Encrypt([]uint64{x}))
		}, 1},
		"two ciphertexts with the same randomness": {func(e *verify.Env, x uint64) {
			key := e.PublicKey(mpc.Client, 2)
			zero := key.Encrypt(nil)
			send(e, key, zero, key.Add(zero, key.Constant([]uint64{x})))
		}, 1},
	} {
		report, err := telling(c.send).Check(small, small[:1], verify.Bounds{Distance: c.want})
		if err != nil || fmt.Sprintf("%.9f", report.Distance) != fmt.Sprintf("%.9f", c.want) {
			t.Errorf("%s gave %+v and %v, want distance %v", name, report, err, c.want)
		}
		_, err = telling(c.send).Check(small, small[:1], verify.Bounds{Distance: c.want * 0.99})
		if leak, ok := errors.AsType[*verify.Leak](err); ok != (c.want > 0) || ok && leak.Party != mpc.Owner {
			t.Errorf("%s, under a lower bound, gave %v", name, err)
		}
	}
}

func TestADeclarationAllowsALeakAndNoMore(t *testing.T) {
	p := telling(func(e *verify.Env, x uint64) { write(e, x%2) })
	p.Spec = func(x, _ uint64) verify.Outcome { return verify.Outcome{OwnerMayLearn: x % 2} }
	if _, err := p.Check(small, small, verify.Bounds{}); err != nil {
		t.Error(err)
	}
	p.Spec = func(x, _ uint64) verify.Outcome { return verify.Outcome{OwnerMayLearn: x / 2, ClientMayLearn: x % 2} }
	_, err := p.Check(small, small, verify.Bounds{})
	const want = `the owner, with 0, tells 0 from 1: its views are at distance 1
This has chance 1 under the first, and 0 under the second:
  drew
  got messages of 1 (after 0 read, 0 products): 00
This has chance 0 under the first, and 1 under the second:
  drew
  got messages of 1 (after 0 read, 0 products): 01`
	if fmt.Sprint(err) != want {
		t.Errorf("got %v", err)
	}
}

func TestBrokenProtocolsAreNamed(t *testing.T) {
	calls := uint64(0)
	shape := mpc.Shape{Count: 1, Rows: 1, Columns: 1, Widths: []int{1}, Bits: 2}
	multiplying := func(own func(x uint64) mpc.Shape) protocol {
		role := func(e *verify.Env, x uint64) any { e.Dot(own(x), mpc.Of(2, int64(x))); return nil }
		return protocol{Spec: nothing, Client: role, Owner: role}
	}
	for want, p := range map[string]protocol{
		"never sends":    telling(func(e *verify.Env, _ uint64) { _, _ = e.Channel.Read(make([]byte, 1)) }),
		"outcomes":       telling(func(e *verify.Env, _ uint64) { e.Random.Uint64N(1 << 40) }),
		"another course": telling(func(e *verify.Env, _ uint64) { calls++; e.Random.Uint64N(2 + calls) }),
		"capacity":       telling(func(e *verify.Env, x uint64) { e.PublicKey(mpc.Owner, 2).Encrypt([]uint64{x + 1}) }),
		"as Append wrote": telling(func(e *verify.Env, x uint64) {
			key := e.PublicKey(mpc.Owner, 2)
			_, _ = fmt.Fprintf(e.Channel, "%x", key.Append(nil, key.Encrypt([]uint64{x})))
		}),
		"equal itself": {Spec: func(_, _ uint64) verify.Outcome { return verify.Outcome{ClientMayLearn: math.NaN()} }, Client: idle, Owner: idle},
		"tells 0 from 1": {Spec: nothing, Owner: func(e *verify.Env, _ uint64) any { write(e, 0); return nil }, Client: func(e *verify.Env, x uint64) any {
			_, _ = io.ReadFull(e.Channel, make([]byte, x%2)) // Whether it waits is a message too.
			write(e, 0)
			return nil
		}},
		"width of 1":    multiplying(func(uint64) mpc.Shape { return shape }),
		"and the other": multiplying(func(x uint64) mpc.Shape { s := shape; s.Widths = []int{2 - int(x%2)}; return s }),
	} {
		if _, err := p.Check(small, small[:1], verify.Bounds{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := telling(nil).Check(nil, small, verify.Bounds{}); err == nil {
		t.Error("no inputs passed")
	}
}

// refresh is the step of Bost's argmax in which the owner re-encrypts one of two masked
// numbers. Here they are x and 2x times its low bit, its high bit chooses, and the client gets
// the choice. With swapped, the client takes one number's mask for the other's.
func refresh(swapped bool) protocol {
	const bits, masks = 8, 8
	return protocol{
		Spec: func(x, o uint64) verify.Outcome { return verify.Outcome{Client: x * (o % 2) << (o / 2)} },
		Client: func(e *verify.Env, x uint64) any {
			key := e.PublicKey(mpc.Owner, bits)
			weighted := func(c verify.Ciphertext, weight, mask uint64) verify.Ciphertext {
				return key.Add(key.Dot([]verify.Ciphertext{c}, []int{bits}, [][]uint64{{weight}}), key.Encrypt([]uint64{mask}))
			}
			weight, r, s, last := receive(e, key), e.Random.Uint64N(masks), e.Random.Uint64N(masks), e.Random.Uint64N(masks)
			send(e, key, weighted(weight, x, r), weighted(weight, 2*x, s))
			if swapped {
				r, s = s, r
			}
			// With the mask that was not chosen, it has both.
			chosen, first, second := receive(e, key), receive(e, key), receive(e, key)
			send(e, key, key.Add(chosen, key.Add(weighted(first, s, 0), weighted(second, r, last))))
			var opened [1]byte
			_, _ = io.ReadFull(e.Channel, opened[:])
			return uint64(opened[0]) - r - s - last
		},
		Owner: func(e *verify.Env, o uint64) any {
			key := e.PrivateKey(mpc.Owner, bits)
			send(e, key, key.Encrypt([]uint64{o % 2}))
			masked := []verify.Ciphertext{receive(e, key), receive(e, key)}
			send(e, key, key.Encrypt(key.Decrypt(masked[o/2])), key.Encrypt([]uint64{1 - o/2}), key.Encrypt([]uint64{o / 2}))
			write(e, key.Decrypt(receive(e, key))...)
			return nil
		},
	}
}

func TestTheWrongReencryptionMaskBreaksTheSpecification(t *testing.T) {
	_, checked := refresh(false).Check(small[:2], small, verify.Bounds{Distance: 0.6}) // The masks are short.
	if err := errors.Join(checked, refresh(false).Test(small, small)); err != nil {
		t.Fatal(err)
	}
	_, checked = refresh(true).Check(small[:2], small, verify.Bounds{Distance: 0.6})
	// A run passes by luck if the masks are equal, so all sixteen do once in 2^48.
	for _, err := range []error{checked, refresh(true).Test(small, small)} {
		if wrong, ok := errors.AsType[*verify.Mismatch](err); !ok || wrong.Party != mpc.Client {
			t.Errorf("got %v", err)
		}
	}
}
