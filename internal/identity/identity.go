// Package identity is the user's key: an age identity or an SSH private key.
// It unwraps collection keys, and yields the key with which an owner signs.
//
// No error from this package quotes secret material.
package identity

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"math/big"
	"slices"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"
)

// signerLabel, and the secret that each kind of key passes to newIdentity, are
// storage format: a change would disown every stored collection.
const signerLabel = "sotto v1 owner signing key"

// An Identity is one private key. It is safe for concurrent use.
type Identity struct {
	key       age.Identity //secretflow:secret
	recipient string
	signer    ed25519.PrivateKey //secretflow:secret
}

// Generate returns a new X25519 identity, held only in memory.
func Generate() (*Identity, error) {
	key, err := age.GenerateX25519Identity() //nolint:staticcheck // Its recipient is short enough to paste. Load takes hybrid keys too.
	if err != nil {
		return nil, err
	}
	return fromAge(key)
}

// Recipient returns the public key, in the form of [CanonicalRecipient].
func (id *Identity) Recipient() string { return id.recipient }

// String returns the recipient, so that printing an Identity reveals nothing.
func (id *Identity) String() string { return id.recipient }

// Signer returns the owner's signing key. It depends on the private key alone,
// not on how a file encodes or protects it.
func (id *Identity) Signer() ed25519.PrivateKey { return slices.Clone(id.signer) }

func newIdentity(key age.Identity, recipient string, secret []byte) (*Identity, error) {
	seed, err := hkdf.Key(sha256.New, secret, nil, signerLabel, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	return &Identity{key: key, recipient: recipient, signer: ed25519.NewKeyFromSeed(seed)}, nil
}

// fromAge takes as the secret the key's upper-case Bech32 text, which is the
// only form in which age gives it out.
//
//secretflow:secret key
func fromAge(key age.Identity) (*Identity, error) {
	switch key := key.(type) {
	case *age.X25519Identity:
		return newIdentity(key, key.Recipient().String(), []byte(key.String()))
	case *age.HybridIdentity:
		return newIdentity(key, key.Recipient().String(), []byte(key.String()))
	}
	return nil, errors.New("unsupported kind of age identity")
}

// fromSSH takes as the secret an Ed25519 key's seed or an RSA key's smallest
// prime. The private exponent would not do: one RSA key has several.
//
//secretflow:secret private
func fromSSH(private any) (*Identity, error) {
	var (
		key    age.Identity
		secret []byte
		err    error
	)
	switch private := private.(type) {
	case *ed25519.PrivateKey:
		return fromSSH(*private)
	case ed25519.PrivateKey:
		key, err = agessh.NewEd25519Identity(private)
		secret = private.Seed()
	case *rsa.PrivateKey:
		key, err = agessh.NewRSAIdentity(private)
		//secretflow:declassify timing: an RSA key comes as math/big numbers, and is read once
		secret = slices.MinFunc(private.Primes, (*big.Int).Cmp).Bytes()
	default:
		err = errors.New("unsupported kind of SSH key: use an ed25519 or RSA key")
	}
	if err != nil {
		return nil, err
	}
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		return nil, err
	}
	// A key to which nothing can be wrapped is refused now, not at first use.
	_, recipient, err := sshRecipient(signer.PublicKey())
	if err != nil {
		return nil, err
	}
	return newIdentity(key, recipient, secret)
}
