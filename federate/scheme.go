package federate

import (
	"crypto/sha256"
	"slices"

	"github.com/sottodb/sotto/internal/frame"
)

// A scheme is one way to sum vectors of n integers. Each sum has three steps:
//
//  1. Each party with a part of the key makes an offer. Once all offers are fixed, each gives its key.
//  2. A site encrypts, and pledges the hash of its update's stub at each key service. The aggregator
//     adds the update, and shows each key service the stub.
//  3. The key services answer the aggregator's one request to reveal.
type scheme interface {
	// holders readies a key service.
	holders() (func(n int) holder, error)
	newTally(n int) tally
	// seal is a site's. pledge returns what each key service told it.
	seal(k roundKeys, steps []int64, pledge func(stub []byte) ([][]byte, error)) (stub, body []byte, err error)
	// maxBytes bounds an update, and the request and reply that reveal a sum.
	maxBytes(n int) int
}

// A holder is a key service's part of one sum. Only tell may be called concurrently.
type holder interface {
	offer() []byte
	key() []byte
	// tell answers the site that pledges a stub with this hash.
	tell(receipt []byte) []byte
	add(stub []byte) (reply []byte, err error)
	reveal(request []byte) (reply []byte, err error)
}

// A tally is the aggregator's part of one sum.
type tally interface {
	offer() []byte
	key() []byte
	// start takes everyone's offers and keys.
	start(k roundKeys) error
	// parse checks an update, and returns what adds it, given the key services' replies.
	parse(stub, body []byte) (add func(replies [][]byte) error, err error)
	request() []byte
	finish(replies [][]byte) ([]int64, error)
}

// roundKeys are the offers and keys of a sum, with the aggregator's first.
type roundKeys struct{ Offers, Keys [][]byte }

// binding is what all parties of a sum must agree on, so that no site gets a question of its own.
func (k roundKeys) binding(question []byte) [][]byte {
	return append(slices.Clip(k.Offers), frame.Digest(question))
}

// roundID names a sum by its binding. A key service knows it only if its own offer is there.
func roundID(binding [][]byte) []byte {
	hash := sha256.New()
	_ = frame.Write(hash, binding...) // A hash never fails.
	return hash.Sum(nil)
}
