package federate

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"
	"github.com/sottodb/sotto/internal/frame"
	"github.com/tuneinsight/lattigo/v6/core/rlwe"
)

// A bare sum has the parties of a scheme, without a network.
type bare struct {
	scheme
	tally
	holders []holder
	keys    roundKeys
}

func newBare(s scheme, n, keyServices int) *bare {
	b := &bare{scheme: s, tally: s.newTally(n)}
	b.keys = roundKeys{[][]byte{b.offer()}, [][]byte{b.key()}}
	for range keyServices {
		h := must(s.holders())(n)
		b.holders, b.keys = append(b.holders, h), roundKeys{append(b.keys.Offers, h.offer()), append(b.keys.Keys, h.key())}
	}
	must(0, b.start(b.keys))
	return b
}

func (b *bare) encrypt(steps ...int64) (stub, body []byte) {
	stub, body, err := b.seal(b.keys, steps, func(stub []byte) ([][]byte, error) { return [][]byte{b.holders[0].tell(frame.Digest(stub))}, nil })
	return must(stub, err), body
}

func (b *bare) add(stub, body []byte) {
	var replies [][]byte
	for _, h := range b.holders {
		replies = append(replies, must(h.add(stub)))
	}
	must(0, must(b.parse(stub, body))(replies))
}

func (b *bare) open(holders []holder) []int64 {
	var replies [][]byte
	for _, h := range holders {
		replies = append(replies, must(h.reveal(b.request())))
	}
	return must(b.finish(replies))
}

var somePermuted = permuted{capacity: 0.25, keyBits: 2048}

// The same update each time is the worst case for noise.
func TestTheMostSitesAtTheirLimitsDoNotWrap(t *testing.T) {
	const most = MaxValue / Step
	for s, keyServices := range map[scheme]int{threshold{}: MaxKeyServices, somePermuted: 1} {
		b := newBare(s, 4, keyServices)
		stub, body := b.encrypt(most, -most, -1, 1)
		for range MaxSites {
			b.add(stub, body)
		}
		if got := b.open(b.holders); !slices.Equal(got, []int64{MaxSites * most, -MaxSites * most, -MaxSites, MaxSites}) {
			t.Errorf("%T gave %v", s, got)
		}
	}
}

func TestEveryShareIsNeeded(t *testing.T) {
	b := newBare(threshold{}, 3, 2)
	b.add(b.encrypt(1, 2, 3))
	if got := b.open(b.holders[:1]); slices.Equal(got, []int64{1, 2, 3}) {
		t.Error("one key service of two was enough")
	}
	// Nor can the aggregator swap its share once it has seen the others.
	b.keys.Keys[0] = newShare(3).key()
	if _, _, err := b.seal(b.keys, []int64{1, 2, 3}, nil); !strings.Contains(fmt.Sprint(err), "not the one that was offered") {
		t.Errorf("got %v", err)
	}
}

func TestADecryptionShareIsFlooded(t *testing.T) {
	s := newShare(1) // Its stubs are zero, so its share is all noise.
	noise, values := must(s.parsePolys(must(s.reveal(nil)), 1))[0], make([]*big.Int, degree)
	for i := range values {
		values[i] = new(big.Int)
	}
	s.ring.PolyToBigintCentered(noise, 1, values)
	for bit := range floodBits + 2 {
		ones := 0
		for _, v := range values {
			ones += int(v.Bit(bit))
		}
		if uniform := ones > degree*45/100 && ones < degree*55/100; uniform != (bit < floodBits) { // nine deviations
			t.Errorf("bit %d is set in %d of %d", bit, ones, degree)
		}
	}
	if s.secret != nil || s.Xs() != rlwe.DefaultXs || s.LogQ() > 218 {
		t.Error("the share was kept, or the parameters are not the standard's")
	}
}

func TestShardsHidePlacesAndCounts(t *testing.T) {
	const n = 41 // so a shard has 11
	b := newBare(somePermuted, n, 1)
	size := placeBytes + b.tally.(*permutedTally).public.Size()
	for set, want := range map[int]int{1: 11, 11: 11, 12: 22, 34: n, n: n} {
		steps := append(slices.Repeat([]int64{7}, set), make([]int64, n-set)...)
		stub, body := b.encrypt(steps...)
		if len(body) != want*size {
			t.Fatalf("%d values took %d entries, want %d", set, len(body)/size, want)
		}
		// Even after it undoes the local permutation, the aggregator must not see the first places.
		local, highest := generator(must(b.holders[0].add(stub))).Perm(n), 0
		for record := range slices.Chunk(body, size) {
			highest = max(highest, slices.Index(local, int(binary.BigEndian.Uint32(record))))
		}
		if set == 11 && highest < 11 {
			t.Error("the places were not permuted")
		}
	}
}

func TestTheAggregatorRefusesAnUpdateOfTheWrongLengthOrKey(t *testing.T) {
	for _, s := range []scheme{threshold{}, somePermuted} {
		b := newBare(s, 3, 1)
		stub, body := b.encrypt(1, 2, 3)
		for _, spoilt := range [][]byte{nil, body[1:], slices.Concat(body, body), bytes.Repeat([]byte{0xff}, len(body))} {
			if _, err := b.parse(stub, spoilt); connect.CodeOf(err) != connect.CodeInvalidArgument {
				t.Errorf("%T took %d bytes with %v", s, len(spoilt), err)
			}
		}
	}

	r := newRig(t, Options{}, 1)
	s := &site{Options: r.Options, aggregator: must(r.peer("", aggregatorService, r.host.as(0)))}
	defer s.aggregator.Close()
	round := r.newRound(nil)
	round.tally, round.limit = threshold{}.newTally(2), threshold{}.maxBytes(2)
	defer round.close()
	must(0, round.begin(t.Context(), 1))
	defer r.publish(round)()
	stub, body := newBare(threshold{}, degree+1, 1).encrypt(make([]int64, degree+1)...)
	for want, id := range map[string][]byte{"not under the present round's key": frame.Digest(nil), "wrong length": round.id} {
		if err := s.submit(t.Context(), id, stub, body); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAKeyServiceOpensOnlyWhatEnoughSitesPledged(t *testing.T) {
	b := newBare(threshold{}, 2, 1)
	l := &ledger{holder: b.holders[0], pledges: map[string]*promise{}}
	var stubs [][]byte
	for site := range 3 {
		stub, _ := b.encrypt(1, 1)
		stubs, l.pledges[fmt.Sprint(site)] = append(stubs, stub), &promise{receipt: frame.Digest(stub)}
	}
	adds := func(stub []byte) bool {
		must(l.answer(claim, frame.Digest(stub), 3))
		_, err := l.answer(add, stub, 3)
		return err == nil
	}
	forged, _ := b.encrypt(0, 1)
	if !adds(stubs[0]) || adds(stubs[0]) || adds(forged) || !adds(stubs[1]) {
		t.Fatal("an update must count once, if it was pledged")
	}
	if _, err := l.answer(reveal, nil, 3); connect.CodeOf(err) != connect.CodeFailedPrecondition {
		t.Errorf("two sites gave %v", err)
	}
	if _, err := l.answer(reveal, nil, map[bool]int{true: 3, false: 4}[adds(stubs[2])]); err != nil {
		t.Errorf("three sites gave %v", err)
	}
}

func FuzzUpdate(f *testing.F) {
	b := newBare(somePermuted, 3, 1)
	stub, body := b.encrypt(1, 0, 3)
	f.Add(stub, body)
	f.Fuzz(func(t *testing.T, stub, body []byte) {
		if _, err := b.parse(stub, body); err == nil {
			b.add(stub, body)
		} else if connect.CodeOf(err) != connect.CodeInvalidArgument {
			t.Errorf("got %v", err)
		}
	})
}
