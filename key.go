package sotto

import (
	"crypto/ed25519"

	"github.com/sottodb/sotto/internal/identity"
)

// A Key is a user's identity: an age identity or an SSH private key.
type Key struct{ identity *identity.Identity }

// NewKey makes a random key, in memory. Save it before you add data.
func NewKey() (*Key, error) { return keyOf(identity.Generate()) }

// LoadKey reads a key file. If the file is protected, it calls passphrase,
// which may otherwise be nil.
func LoadKey(path string, passphrase func() (string, error)) (*Key, error) {
	return keyOf(identity.Load(path, passphrase))
}

func keyOf(id *identity.Identity, err error) (*Key, error) {
	if err != nil {
		return nil, err
	}
	return &Key{id}, nil
}

// Save writes the key as an age identity file, protected by the passphrase
// unless that is empty. It never overwrites a file.
func (k *Key) Save(path, passphrase string) error { return k.identity.Save(path, passphrase) }

// Recipient is the public key to give to someone who will [Collection.Share] with you.
func (k *Key) Recipient() string { return k.identity.Recipient() }

// Fingerprint is what the people you share with put in [Options.Owners].
func (k *Key) Fingerprint() string {
	return identity.Fingerprint(k.identity.Signer().Public().(ed25519.PublicKey))
}
