// Package seal holds a collection's key, and encrypts and authenticates
// everything that the collection stores apart from its index.
package seal

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/identity"
)

const (
	keyBytes = 32
	idBytes  = 16
	// MaxRecipients keeps an envelope, which travels with every head, small.
	MaxRecipients = 64

	signedPrefix = "sotto v1 envelope\n"
)

var (
	// ErrDamaged reports bytes that the collection's key holders did not write.
	ErrDamaged = errors.New("the store's data is damaged or forged")
	// ErrUntrusted reports an envelope whose signer is not known to the user.
	ErrUntrusted = errors.New("wrong key")
)

// Keys is one epoch of a collection's key, with the envelope that carries it.
type Keys struct {
	*format.Envelope
	// Signed is the envelope as stored.
	Signed []byte
	key    []byte //secretflow:secret
}

// Random returns n fresh random bytes.
func Random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

// New makes the keys of a new collection.
func New(name string, owner *identity.Identity) (*Keys, error) {
	return wrap(&format.Envelope{Name: name, Id: Random(idBytes), Epoch: 1}, Random(keyBytes), owner, []string{owner.Recipient()})
}

// Share wraps the same key to other recipients.
func (k *Keys) Share(owner *identity.Identity, recipients []string) (*Keys, error) {
	return wrap(&format.Envelope{Name: k.Name, Id: k.Id, Epoch: k.Epoch}, k.key, owner, recipients)
}

// Rotate makes the next epoch's key.
func (k *Keys) Rotate(owner *identity.Identity, recipients []string) (*Keys, error) {
	return wrap(&format.Envelope{Name: k.Name, Id: k.Id, Epoch: k.Epoch + 1}, Random(keyBytes), owner, recipients)
}

func wrap(envelope *format.Envelope, key []byte, owner *identity.Identity, recipients []string) (_ *Keys, err error) {
	if len(recipients) > MaxRecipients {
		return nil, fmt.Errorf("a collection has at most %d recipients", MaxRecipients)
	}
	k, signer := &Keys{Envelope: envelope, key: key}, owner.Signer()
	k.Owner, k.Recipients, k.Commitment = signer.Public().(ed25519.PublicKey), recipients, k.commitment()
	if k.Wrapped, err = identity.Wrap(key, recipients); err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(envelope)
	if err != nil {
		return nil, err
	}
	signature := ed25519.Sign(signer, slices.Concat([]byte(signedPrefix), encoded))
	k.Signed, err = proto.Marshal(&format.SignedEnvelope{Envelope: encoded, Signature: signature})
	return k, err
}

// Verify checks the envelope of the named collection. Anyone can wrap a key to a
// recipient, so trusted must vouch for the fingerprint of the envelope's signer.
func Verify(name string, signed []byte, trusted func(fingerprint string) bool) (*format.Envelope, error) {
	outer, e := new(format.SignedEnvelope), new(format.Envelope)
	if proto.Unmarshal(signed, outer) != nil || proto.Unmarshal(outer.Envelope, e) != nil ||
		len(e.Owner) != ed25519.PublicKeySize || len(e.Id) != idBytes ||
		!ed25519.Verify(e.Owner, slices.Concat([]byte(signedPrefix), outer.Envelope), outer.Signature) {
		return nil, fmt.Errorf("%w: the key envelope is not properly signed", ErrDamaged)
	}
	if !trusted(identity.Fingerprint(e.Owner)) {
		// The signer's fingerprint stays out of the message, lest the user pin it from there.
		return nil, fmt.Errorf("%w: the collection was made with another key than yours; "+
			"if it was shared with you, pin the fingerprint that its owner gives you", ErrUntrusted)
	}
	if e.Name != name {
		return nil, fmt.Errorf("%w: the key envelope belongs to another collection", ErrDamaged)
	}
	return e, nil
}

// Open verifies an envelope, and unwraps its key.
func Open(name string, signed []byte, user *identity.Identity, trusted func(fingerprint string) bool) (_ *Keys, err error) {
	k := &Keys{Signed: signed}
	if k.Envelope, err = Verify(name, signed, trusted); err != nil {
		return nil, err
	}
	if k.key, err = user.Unwrap(k.Wrapped); errors.Is(err, identity.ErrNotRecipient) {
		return nil, fmt.Errorf("%w: the collection is not shared with %s", ErrUntrusted, user.Recipient())
	} else if err != nil || len(k.key) != keyBytes || !bytes.Equal(k.commitment(), k.Commitment) {
		return nil, fmt.Errorf("%w: the envelope does not hold the key that its owner signed", ErrDamaged)
	}
	return k, nil
}

// Fingerprint identifies the owner.
func (k *Keys) Fingerprint() string { return identity.Fingerprint(k.Owner) }

// Same reports whether other holds the same key, whatever its recipients.
func (k *Keys) Same(other *Keys) bool { return bytes.Equal(k.Commitment, other.Commitment) }

//secretflow:declassify value: it is derived for this purpose alone, and the envelope publishes it
func (k *Keys) commitment() []byte { return k.Derive("commitment") }

// Derive returns a 32-byte key for one purpose, bound to the collection and epoch.
//
//secretflow:secret return
func (k *Keys) Derive(purpose string) []byte {
	key, err := hkdf.Key(sha256.New, k.key, k.Id, fmt.Sprintf("sotto v1 epoch %d %s", k.Epoch, purpose), keyBytes)
	if err != nil {
		panic(err)
	}
	return key
}

// aead is AES-256-GCM. Every purpose includes fresh random bytes, so that no
// key and nonce come together twice, whatever a store rolls back.
func (k *Keys) aead(purpose string) cipher.AEAD { return newAEAD(k.Derive(purpose)) }

func newAEAD(key []byte) cipher.AEAD {
	block, err := aes.NewCipher(key)
	if err != nil {
		panic(err)
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		panic(err)
	}
	return aead
}
