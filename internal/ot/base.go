package ot

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"slices"

	"filippo.io/nistec"
)

// pointSize is that of an uncompressed point, which is quicker to check.
const pointSize = 65

// ErrPoint refuses a base transfer.
var ErrPoint = errors.New("a key is not a point of P-256")

// offerSeeds sends A = aG, and gets B = bG or bG + A for each transfer. The other
// party knows bA, which is aB in the first case and aB - aA in the second. The
// salt is a public digest of the exchange.
func offerSeeds(channel io.ReadWriter) (zero, one []byte, salt [sha256.Size]byte, err error) {
	a := newScalar()
	//secretflow:declassify value: aG is a public key
	offer := times(nil, a)
	transcript := slices.Concat(offer.Bytes(), make([]byte, security*pointSize))
	if _, err := channel.Write(transcript[:pointSize]); err != nil {
		return nil, nil, salt, err
	}
	if _, err := io.ReadFull(channel, transcript[pointSize:]); err != nil {
		return nil, nil, salt, err
	}
	salt = sha256.Sum256(transcript)
	step := times(offer, a)
	step.Negate(step)
	for i := range security {
		choice, err := nistec.NewP256Point().SetBytes(transcript[(i+1)*pointSize:][:pointSize])
		if err != nil {
			return nil, nil, salt, ErrPoint
		}
		shared := times(choice, a)
		zero = appendSeed(zero, salt, i, shared)
		one = appendSeed(one, salt, i, shared.Add(shared, step))
	}
	return zero, one, salt, nil
}

// chooseSeeds gets one seed of each pair that offerSeeds returns.
func chooseSeeds(channel io.ReadWriter, choices block) (seeds []byte, salt [sha256.Size]byte, err error) {
	transcript := make([]byte, pointSize)
	if _, err := io.ReadFull(channel, transcript); err != nil {
		return nil, salt, err
	}
	offer, err := nistec.NewP256Point().SetBytes(transcript)
	if err != nil {
		return nil, salt, ErrPoint
	}
	var scalars [security][]byte
	for i := range scalars {
		scalars[i] = newScalar()
		choice := times(nil, scalars[i])
		choice.Select(nistec.NewP256Point().Add(choice, offer), choice, int(choices[i/8]>>(i%8)&1))
		//secretflow:declassify value: bG and bG + A are both uniform points, so neither shows the choice
		transcript = append(transcript, choice.Bytes()...)
	}
	if _, err := channel.Write(transcript[pointSize:]); err != nil {
		return nil, salt, err
	}
	salt = sha256.Sum256(transcript)
	for i, b := range scalars {
		seeds = appendSeed(seeds, salt, i, times(offer, b))
	}
	return seeds, salt, nil
}

// newScalar is 2^-32 from uniform, since the order is that near to 2^256. That
// only makes a few scalars twice as likely as the others.
//
//secretflow:secret return
func newScalar() []byte {
	scalar := make([]byte, 32)
	_, _ = rand.Read(scalar)
	return scalar
}

// times multiplies p, or the generator if that is nil. Only a scalar of another size could fail.
func times(p *nistec.P256Point, scalar []byte) (product *nistec.P256Point) {
	if p == nil {
		product, _ = nistec.NewP256Point().ScalarBaseMult(scalar)
	} else {
		product, _ = nistec.NewP256Point().ScalarMult(p, scalar)
	}
	return product
}

func appendSeed(seeds []byte, salt [sha256.Size]byte, i int, shared *nistec.P256Point) []byte {
	digest := sha256.Sum256(slices.Concat([]byte("sotto base transfer"), salt[:], []byte{byte(i)}, shared.Bytes()))
	return append(seeds, digest[:blockSize]...)
}
