package lattice

import (
	"fmt"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// A Tag is a secret summary of some blocks or shelves, from which the client
// predicts a summary of their answers. For each limb and check, it has the
// shape of a query.
//
//secretflow:secret
type Tag [][]int32

func newTag(limbs, queryWords int) Tag {
	t := make(Tag, limbs)
	for i := range t {
		t[i] = make([]int32, checks*queryWords)
	}
	return t
}

// Bytes packs the tag.
func (t Tag) Bytes() []byte {
	size := kernel.PackedBytes(len(t[0]))
	packed := make([]byte, len(t)*size)
	for i, words := range t {
		kernel.Pack(packed[i*size:][:size], words)
	}
	return packed
}

// Add makes t cover the blocks of another tag too, given as its Bytes.
func (t Tag) Add(packed []byte) error {
	size := kernel.PackedBytes(len(t[0]))
	if len(packed) != len(t)*size {
		return fmt.Errorf("a tag has %d bytes instead of %d", len(packed), len(t)*size)
	}
	other := kernel.Borrow(len(t[0]))
	defer other.Return()
	for i, words := range t {
		kernel.Unpack(other.Words, packed[i*size:][:size])
		scan.Moduli[i].Add(words, other.Words)
	}
	return nil
}

// Size is the length of the tag's Bytes.
func (t Tag) Size() int { return len(t) * kernel.PackedBytes(len(t[0])) }
