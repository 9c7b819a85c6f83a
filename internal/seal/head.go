package seal

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/wire"
)

const saltBytes = 32

// SealHead seals a manifest, beside the public facts that the store needs.
func (k *Keys) SealHead(m *format.Manifest) (*wire.Head, error) {
	head := &wire.Head{Format: wire.Format, Name: k.Name, Dimension: m.IndexDimension, Envelope: k.Signed}
	for _, a := range []*format.Attachment{m.Encoder, m.Reduction} {
		if a != nil {
			head.Objects = append(head.Objects, a.Object)
		}
	}
	for _, s := range m.Segments {
		if s.Tail {
			head.Objects = append(head.Objects, s.Object)
		} else {
			head.Lists = append(head.Lists, s.Object)
		}
	}
	encoded, err := proto.Marshal(m)
	if err != nil {
		return nil, err
	}
	// The size follows from public counts alone: it hides the metric and the field names.
	padded := make([]byte, max(lengthBytes+len(encoded), 8<<10+4*int(m.IndexDimension)+160*len(m.Segments)))
	copy(padded, withLength(encoded))
	salt := Random(saltBytes)
	head.Manifest = k.aead(fmt.Sprintf("manifest %x", salt)).Seal(salt, nonce(0), padded, publicFacts(head))
	return head, nil
}

// OpenHead opens a head's manifest, which vouches for the rest of the head.
func (k *Keys) OpenHead(head *wire.Head) (*format.Manifest, error) {
	if len(head.Manifest) < saltBytes {
		return nil, fmt.Errorf("%w: the manifest is missing", ErrDamaged)
	}
	// In publicFacts, one empty name would read the same as none.
	misshapen := func(name []byte) bool { return len(name) != wire.NameBytes }
	if slices.ContainsFunc(head.Objects, misshapen) || slices.ContainsFunc(head.Lists, misshapen) {
		return nil, fmt.Errorf("%w: the head has a malformed name", ErrDamaged)
	}
	salt, sealed := head.Manifest[:saltBytes], head.Manifest[saltBytes:]
	padded, err := k.aead(fmt.Sprintf("manifest %x", salt)).Open(nil, nonce(0), sealed, publicFacts(head))
	if err != nil {
		return nil, fmt.Errorf("%w: the manifest does not open", ErrDamaged)
	}
	encoded, err := withoutPadding(padded)
	if err != nil {
		return nil, err
	}
	m := new(format.Manifest)
	return m, Decode(encoded, m)
}

// publicFacts encodes them without Protobuf, which does not promise stable bytes.
func publicFacts(head *wire.Head) []byte {
	return fmt.Appendf(nil, "%d %q %d %x %x %x",
		head.Format, head.Name, head.Dimension, sha256.Sum256(head.Envelope), head.Objects, head.Lists)
}

// Digest identifies the commit that wrote a head.
func Digest(head *wire.Head) []byte {
	sum := sha256.Sum256(head.Manifest)
	return sum[:16]
}
