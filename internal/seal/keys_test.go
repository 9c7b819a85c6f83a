package seal

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/identity"
	"github.com/sottodb/sotto/internal/testkit"
)

func anyone(string) bool { return true }

func TestShareKeepsTheKeyAndRotateReplacesIt(t *testing.T) {
	owner, guest := testkit.Must(identity.Generate()), testkit.Must(identity.Generate())
	first := testkit.Must(New("c", owner))
	shared := testkit.Must(first.Share(owner, []string{owner.Recipient(), guest.Recipient()}))
	rotated := testkit.Must(shared.Rotate(owner, []string{owner.Recipient()}))

	if k := testkit.Must(Open("c", shared.Signed, guest, anyone)); !k.Same(first) || !bytes.Equal(k.key, first.key) || k.Epoch != 1 {
		t.Error("sharing changed the key")
	}
	if k := testkit.Must(Open("c", rotated.Signed, owner, anyone)); k.Same(first) || bytes.Equal(k.key, first.key) || k.Epoch != 2 || !bytes.Equal(k.Id, first.Id) {
		t.Error("rotating must change the key and the epoch, and keep the id")
	}
	if other := testkit.Must(New("c", owner)); bytes.Equal(other.key, first.key) || bytes.Equal(other.Id, first.Id) {
		t.Error("two collections have the same key or id")
	}
	for _, k := range []*Keys{first, rotated} {
		if _, err := Open("c", k.Signed, guest, anyone); !errors.Is(err, ErrUntrusted) {
			t.Errorf("someone who is no recipient got %v", err)
		}
	}
	if _, err := first.Share(owner, slices.Repeat([]string{guest.Recipient()}, MaxRecipients+1)); err == nil {
		t.Error("too many recipients were accepted")
	}
}

func TestOpenRefusesForgedEnvelopes(t *testing.T) {
	owner, forger := testkit.Must(identity.Generate()), testkit.Must(identity.Generate())
	k := testkit.Must(New("c", owner))
	signedBy := func(signer *identity.Identity, change func(*format.Envelope)) []byte {
		envelope := proto.CloneOf(k.Envelope)
		change(envelope)
		encoded := testkit.Must(proto.Marshal(envelope))
		signature := ed25519.Sign(signer.Signer(), slices.Concat([]byte("sotto v1 envelope\n"), encoded))
		return testkit.Must(proto.Marshal(&format.SignedEnvelope{Envelope: encoded, Signature: signature}))
	}
	open := func(signed []byte) error {
		_, err := Open("c", signed, owner, func(fingerprint string) bool { return fingerprint == k.Fingerprint() })
		return err
	}
	anotherKey := func(e *format.Envelope) { e.Wrapped = testkit.Must(identity.Wrap(Random(keyBytes), e.Recipients)) }

	for name, c := range map[string]struct {
		signed []byte
		want   error
	}{
		"genuine":              {signedBy(owner, func(*format.Envelope) {}), nil},
		"empty":                {nil, ErrDamaged},
		"signed by another":    {signedBy(forger, func(*format.Envelope) {}), ErrDamaged},
		"owned by another":     {testkit.Must(k.Rotate(forger, k.Recipients)).Signed, ErrUntrusted},
		"short owner":          {signedBy(forger, func(e *format.Envelope) { e.Owner = e.Owner[:31] }), ErrDamaged},
		"another name":         {testkit.Must(New("d", owner)).Signed, ErrDamaged},
		"key not committed to": {signedBy(owner, anotherKey), ErrDamaged},
		"key of another epoch": {signedBy(owner, func(e *format.Envelope) { e.Epoch++ }), ErrDamaged},
		"key of another id":    {signedBy(owner, func(e *format.Envelope) { e.Id = Random(idBytes) }), ErrDamaged},
	} {
		if err := open(c.signed); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	for i := range k.Signed {
		flipped := slices.Clone(k.Signed)
		if flipped[i] ^= 1; open(flipped) == nil {
			t.Errorf("a change to byte %d passed", i)
		}
	}
}
