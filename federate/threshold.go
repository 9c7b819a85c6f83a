package federate

import (
	"bytes"
	"errors"

	"github.com/tuneinsight/lattigo/v6/core/rlwe"
	"github.com/tuneinsight/lattigo/v6/multiparty"
	"github.com/tuneinsight/lattigo/v6/ring"

	"github.com/sottodb/sotto/internal/frame"
	"github.com/sottodb/sotto/internal/parallel"
)

// threshold is the scheme of Mouchet et al., where every share is needed. An update's stub is the
// half of its ciphertexts that has no message, which is all that a decryption share depends on.
type threshold struct{}

// A share is one party's part of the key of one sum. So it gives one public key and one
// decryption, and a retry starts from a new share.
type share struct {
	lattice
	secret *rlwe.SecretKey
	public []byte
	stubs  []ring.Poly // their sum
}

func newShare(n int) *share {
	l := theLattice()
	s := &share{l, rlwe.NewKeyGenerator(l).GenSecretKeyNew(), make([]byte, polyBytes), l.newPolys(blocksFor(n))}
	protocol := multiparty.NewPublicKeyGenProtocol(l)
	public := protocol.AllocateShare()
	protocol.GenShare(s.secret, l.common, &public)
	putPoly(s.public, public.Value.Q)
	return s
}

// offer commits to the share, so that no party can choose its own to cancel the others'.
func (s *share) offer() []byte { return frame.Digest(s.public) }

func (s *share) key() []byte { return s.public }

func (threshold) maxBytes(n int) int { return 2 * blocksFor(n) * polyBytes }

func jointKey(k roundKeys) (*rlwe.PublicKey, error) {
	l := theLattice()
	protocol := multiparty.NewPublicKeyGenProtocol(l)
	sum, term, key := protocol.AllocateShare(), protocol.AllocateShare(), rlwe.NewPublicKey(l)
	for i, public := range k.Keys {
		polys, err := l.parsePolys(public, 1)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(frame.Digest(public), k.Offers[i]) {
			return nil, errors.New("a share of the key is not the one that was offered")
		}
		term.Value.Q = polys[0]
		protocol.AggregateShares(sum, term, &sum)
	}
	protocol.GenPublicKey(sum, l.common, key)
	return key, nil
}

func (threshold) seal(k roundKeys, steps []int64, pledge func([]byte) ([][]byte, error)) (stub, body []byte, err error) {
	key, err := jointKey(k)
	if err != nil {
		return nil, nil, err
	}
	l, blocks := theLattice(), blocksFor(len(steps))
	stub, body = make([]byte, blocks*polyBytes), make([]byte, blocks*polyBytes)
	parallel.Each(blocks, func(i int) {
		c := must(rlwe.NewEncryptor(l, key).EncryptNew(l.encode(steps[i*degree : min((i+1)*degree, len(steps))])))
		putPoly(body[i*polyBytes:], c.Value[0])
		putPoly(stub[i*polyBytes:], c.Value[1])
	})
	_, err = pledge(stub)
	return stub, body, err
}

func (threshold) holders() (func(int) holder, error) {
	return func(n int) holder { return newShare(n) }, nil
}

func (s *share) tell([]byte) []byte { return nil }

func (s *share) add(stub []byte) ([]byte, error) {
	polys, err := s.parsePolys(stub, len(s.stubs))
	if err == nil {
		s.addPolys(s.stubs, polys)
	}
	return nil, err
}

// reveal decrypts the sum that this party made itself, whatever the request.
func (s *share) reveal([]byte) ([]byte, error) {
	reply, none := make([]byte, len(s.stubs)*polyBytes), rlwe.NewSecretKey(s)
	parallel.Each(len(s.stubs), func(i int) {
		protocol := must(multiparty.NewKeySwitchProtocol(s, rlwe.DefaultXe))
		part := protocol.AllocateShare(s.MaxLevel())
		protocol.GenShare(s.secret, none, s.ciphertext(s.stubs[i], s.stubs[i]), &part)
		s.ring.Reduce(part.Value, part.Value)
		s.flood(part.Value)
		putPoly(reply[i*polyBytes:], part.Value)
	})
	s.secret = nil
	return reply, nil
}

type thresholdTally struct {
	*share
	n      int
	bodies []ring.Poly // their sum
}

func (threshold) newTally(n int) tally {
	return &thresholdTally{newShare(n), n, theLattice().newPolys(blocksFor(n))}
}

func (t *thresholdTally) start(k roundKeys) error {
	_, err := jointKey(k)
	return err
}

func (t *thresholdTally) parse(stub, body []byte) (func([][]byte) error, error) {
	stubs, err := t.parsePolys(stub, len(t.stubs))
	if err != nil {
		return nil, err
	}
	bodies, err := t.parsePolys(body, len(t.bodies))
	return func([][]byte) error {
		t.addPolys(t.stubs, stubs)
		t.addPolys(t.bodies, bodies)
		return nil
	}, err
}

func (t *thresholdTally) request() []byte { return nil }

// finish applies the aggregator's own share last, so that it never leaves.
func (t *thresholdTally) finish(replies [][]byte) ([]int64, error) {
	for _, reply := range replies {
		parts, err := t.parsePolys(reply, len(t.bodies))
		if err != nil {
			return nil, err
		}
		t.addPolys(t.bodies, parts)
	}
	sums := make([]int64, t.n)
	parallel.Each(len(t.bodies), func(i int) {
		plain := rlwe.NewDecryptor(t, t.secret).DecryptNew(t.ciphertext(t.bodies[i], t.stubs[i]))
		t.decode(sums[i*degree:min((i+1)*degree, t.n)], plain)
	})
	return sums, nil
}
