package seal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"testing"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/testkit"
	"github.com/sottodb/sotto/internal/wire"
)

// These answers are storage format: a change would orphan stored collections.
// They were computed apart from this package, with Python's cryptography.

func filled(b byte, n int) []byte { return bytes.Repeat([]byte{b}, n) }

var knownSeed = filled(3, SeedBytes)

func knownKeys() *Keys {
	return &Keys{Envelope: &format.Envelope{Name: "c", Id: filled(2, idBytes), Epoch: 7}, Signed: []byte("envelope"), key: filled(1, keyBytes)}
}

func expectHex(t *testing.T, got []byte, want string) {
	t.Helper()
	if hex.EncodeToString(got) != want {
		t.Errorf("got %x, want %s", got, want)
	}
}

func TestKnownDerivations(t *testing.T) {
	expectHex(t, knownKeys().commitment(), "820e2ba6f798daa1cabce8df9edc526b6f61bcb06df1cea73d949c02032f77d3")
	expectHex(t, knownKeys().Derive("index"), "cca116870b077d89e82eb5480edbdd3984b1d303ccd745b75debdfc8c80cc5db")
}

func TestKnownSlots(t *testing.T) {
	sum := sha256.Sum256(knownKeys().Slots(knownSeed, "catalog").SealAll(filled('x', 3000), 2))
	expectHex(t, sum[:], "ae98f50c3790a16e71aba03f003b87172144312507c8e5fa3fa7582f97a0cd83")
}

func TestKnownHead(t *testing.T) {
	head := &wire.Head{
		Format: 1, Name: "c", Dimension: 4, Envelope: []byte("envelope"),
		Objects: [][]byte{filled(5, 32), filled(6, 32)}, Lists: [][]byte{filled(7, 32)},
		Manifest: append(filled(4, 32), testkit.Must(hex.DecodeString("612dad49195cd029aeeab8e36bddb48bf217ce42e233679190341e42"))...),
	}
	if m, err := knownKeys().OpenHead(head); m.GetVersion() != 9 || m.GetMetric() != "l2" {
		t.Errorf("got %v and the error %v", m, err)
	}
	expectHex(t, Digest(head), "23a52a5878c85ec143b3ef9c28b81fc2")
}
