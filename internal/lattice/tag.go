package lattice

import (
	"fmt"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// A Tag is a secret summary of some blocks, from which the client predicts a
// summary of their answers. It is laid out [limb][check][group][width].
type Tag []int32

// NewTag is the tag of no blocks.
func (k *Secret) NewTag() Tag { return make(Tag, scan.Limbs*checks*groups*k.width) }

// ParseTag undoes [Tag.Bytes].
func (k *Secret) ParseTag(packed []byte) (Tag, error) {
	t := k.NewTag()
	if len(packed) != kernel.PackedBytes(len(t)) {
		return nil, fmt.Errorf("a tag of %d bytes does not fit dimension %d", len(packed), k.dimension)
	}
	kernel.Unpack(t, packed)
	return t, nil
}

// Bytes packs the tag.
func (t Tag) Bytes() []byte {
	packed := make([]byte, kernel.PackedBytes(len(t)))
	kernel.Pack(packed, t)
	return packed
}

// Add makes t cover other's blocks too.
func (t Tag) Add(other Tag) {
	for i, l := range limbs() {
		l.AddScaled(line(t, i, len(t)/scan.Limbs), line(other, i, len(t)/scan.Limbs), &l.digitWeights[0])
	}
}

func (t Tag) part(limb, check int) []int32 {
	return line(t, limb*checks+check, len(t)/(scan.Limbs*checks))
}
