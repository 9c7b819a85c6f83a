package mpc_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/sottodb/sotto/mpc"
	"github.com/sottodb/sotto/verify"
)

// vectors returns every list of n numbers from 0 to limit - 1.
func vectors(n int, limit int64) [][]int64 {
	if n == 0 {
		return [][]int64{nil}
	}
	var all [][]int64
	for _, rest := range vectors(n-1, limit) {
		for v := range limit {
			all = append(all, slices.Concat(rest, []int64{v}))
		}
	}
	return all
}

type protocol = verify.Protocol[[]int64, []int64]

func expectSound(t *testing.T, p protocol, clients, owners [][]int64, b verify.Bounds) verify.Report {
	t.Helper()
	report, err := p.Check(clients, owners, b)
	if err != nil || report.Pairs == 0 {
		t.Fatalf("%+v: %v", report, err)
	}
	t.Logf("%+v", report)
	return report
}

// revealing gives one party a function of both inputs, which are numbers of the given bits.
func revealing(to mpc.Side, bits int, plain func(c, o []int64) int64, block func(e *verify.Env, c, o mpc.Numbers) mpc.Numbers) protocol {
	role := func(e *verify.Env, input []int64) any {
		mine := mpc.Of(bits, input...)
		result := e.Reveal(to, block(e, e.Input(mpc.Client, mine), e.Input(mpc.Owner, mine)))
		return int64(result.Uint64(0))
	}
	return protocol{Client: role, Owner: role, Spec: func(c, o []int64) verify.Outcome {
		var results [2]int64
		results[to] = plain(c, o)
		return verify.Outcome{Client: results[mpc.Client], Owner: results[mpc.Owner]}
	}}
}

func TestBlocksShowOnlyTheirResults(t *testing.T) {
	for to := range mpc.Side(2) {
		for name, c := range map[string]struct {
			protocol
			inputs [][]int64
		}{
			"less": {revealing(to, 3,
				func(c, o []int64) int64 { return -((c[0] - o[0]) >> 63) },
				func(e *verify.Env, c, o mpc.Numbers) mpc.Numbers { return e.Less(c, o) }), vectors(1, 4)},
			"multiply": {revealing(to, 2,
				func(c, o []int64) int64 { return (c[0] + o[0]) * (c[1] + o[1]) & 3 },
				func(e *verify.Env, c, o mpc.Numbers) mpc.Numbers {
					return e.Multiply(c.Add(o).Slice(0, 1), c.Add(o).Slice(1, 2))
				}), vectors(2, 4)},
			"polynomial": {revealing(to, 2,
				func(c, o []int64) int64 { return (o[0] + o[1]*c[0] + o[2]*c[0]*c[0]) & 3 },
				func(e *verify.Env, c, o mpc.Numbers) mpc.Numbers { return e.Polynomial(o, c.Slice(0, 1)) }), vectors(3, 2)},
			"widen": {revealing(to, 1,
				func(c, o []int64) int64 { return c[0] ^ o[0] },
				func(e *verify.Env, c, o mpc.Numbers) mpc.Numbers { return e.Widen(c.Add(o), 3) }), vectors(1, 2)},
		} {
			t.Run(fmt.Sprint(name, " for the ", to), func(t *testing.T) { expectSound(t, c.protocol, c.inputs, c.inputs, verify.Bounds{}) })
		}
	}
}

// argmax is over the sums of both parties' numbers.
func argmax(k, bits int) protocol {
	role := func(e *verify.Env, input []int64) any { return e.Argmax(mpc.Of(bits, input...), k) }
	return protocol{Client: role, Owner: role, Spec: func(c, o []int64) verify.Outcome {
		sums := slices.Clone(c)
		for i := range sums {
			sums[i] += o[i]
		}
		return verify.Outcome{Client: []int{slices.Index(sums, slices.Max(sums))}, Owner: []int(nil)}
	}}
}

func TestArgmaxShowsOnlyTheWinner(t *testing.T) {
	expectSound(t, argmax(2, 3), vectors(2, 2), vectors(2, 2), verify.Bounds{})
	expectSound(t, argmax(3, 5), vectors(3, 3), vectors(3, 2), verify.Bounds{Samples: 4})
	expectSound(t, argmax(4, 5), vectors(4, 2), vectors(4, 2)[:3], verify.Bounds{Samples: 2})
}

func TestThePublishedArgmaxShowsTiesToTheOwner(t *testing.T) {
	role := func(e *verify.Env, input []int64) any {
		e.ArgmaxAsPublished(mpc.Of(5, input...), 3)
		return nil
	}
	p := protocol{Client: role, Owner: role, Spec: func(_, _ []int64) verify.Outcome { return verify.Outcome{} }}
	distinct, owners, b := [][]int64{{0, 1, 2}, {2, 1, 0}, {1, 5, 3}}, vectors(3, 1), verify.Bounds{Samples: 4}
	expectSound(t, p, distinct, owners, b)
	_, err := p.Check(append(distinct, []int64{1, 1, 1}), owners, b)
	if leak, ok := errors.AsType[*verify.Leak](err); !ok || leak.Party != mpc.Owner || fmt.Sprint(leak.Others[1]) != "[1 1 1]" {
		t.Fatalf("got %v", err)
	}
	t.Log(err)
}

// encrypted is the product of the client's bit and the owner's number on mpc.Homomorphic,
// for the client. The owner decrypts it under a mask, and plant may spoil the scheme.
func encrypted(bits, hiding int, plant func(*verify.Env, *mpc.Homomorphic[verify.Ciphertext])) protocol {
	role := func(e *verify.Env, input []int64) any {
		capacity := map[bool]int{true: 1, false: 128}[bits == 1]
		h := mpc.Homomorphic[verify.Ciphertext]{Mine: e.PrivateKey(e.Side(), capacity), Theirs: e.PublicKey(1-e.Side(), capacity), Hiding: hiding}
		plant(e, &h)
		p := mpc.NewParty(e.Side(), e.Channel, h, e.Random)
		s := mpc.Shape{Left: mpc.Client, Count: 1, Rows: 1, Columns: 1, Widths: []int{1}, Bits: bits}
		return int64(p.Reveal(mpc.Client, p.Dot(s, mpc.Of(bits, input...))).Uint64(0))
	}
	return protocol{Client: role, Owner: role, Spec: func(c, o []int64) verify.Outcome {
		return verify.Outcome{Client: c[0] * o[0], Owner: int64(0)}
	}}
}

func unspoilt(*verify.Env, *mpc.Homomorphic[verify.Ciphertext]) {}

func TestEncryptedProductsHideTheirFactors(t *testing.T) {
	expectSound(t, encrypted(1, 0, unspoilt), vectors(1, 2), vectors(1, 2), verify.Bounds{})
	for hiding := 1; hiding <= 5; hiding++ {
		bound := 1 / float64(int(1)<<hiding)
		if r := expectSound(t, encrypted(2, hiding, unspoilt), vectors(1, 2), vectors(1, 4), verify.Bounds{Distance: bound}); r.Distance != 3*bound/8 {
			t.Errorf("masks %d bits longer give distance %v, want %v", hiding, r.Distance, 3*bound/8)
		}
	}
}

// stale adds masks as constants, and so does not re-randomise.
type stale struct{ verify.Key }

func (k stale) Encrypt(plain []uint64) verify.Ciphertext { return k.Constant(plain) }

func TestPlantedFaultsInEncryptionLeak(t *testing.T) {
	for name, c := range map[string]struct {
		protocol
		to mpc.Side
	}{
		"a mask that is too short": {encrypted(2, 1, unspoilt), mpc.Owner},
		"no re-randomisation": {encrypted(1, 0, func(e *verify.Env, h *mpc.Homomorphic[verify.Ciphertext]) {
			h.Theirs = stale{e.PublicKey(1-e.Side(), 1)}
		}), mpc.Owner},
		"the client has the owner's secret key": {encrypted(1, 0, func(e *verify.Env, h *mpc.Homomorphic[verify.Ciphertext]) {
			h.Mine = e.PrivateKey(mpc.Owner, 1)
		}), mpc.Client},
	} {
		_, err := c.Check(vectors(1, 2), vectors(1, 2), verify.Bounds{Distance: 1.0 / 32})
		if leak, ok := errors.AsType[*verify.Leak](err); !ok || leak.Party != c.to {
			t.Errorf("%s gave %v", name, err)
		}
		t.Logf("%s: %v", name, err)
	}
}
