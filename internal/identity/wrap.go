package identity

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"
)

// maxSecretBytes bounds a wrapped secret, which an untrusted server hands back.
const maxSecretBytes = 4 << 10

// ErrNotRecipient reports that a secret was not wrapped to this identity.
var ErrNotRecipient = errors.New("not encrypted to this key")

// unlabelled hides a recipient's labels, by which age refuses to mix
// post-quantum recipients with classic ones.
type unlabelled struct{ age.Recipient }

// Wrap encrypts a secret of up to 4 KiB, as an age file that each recipient can
// open. Kinds of recipient may be mixed, but the result resists a quantum
// computer only if all of them are hybrid.
//
//secretflow:accepts secret
func Wrap(secret []byte, recipients []string) ([]byte, error) {
	if len(secret) > maxSecretBytes {
		return nil, fmt.Errorf("cannot wrap more than %d bytes", maxSecretBytes)
	}
	parsed := make([]age.Recipient, len(recipients))
	for i, text := range recipients {
		r, _, err := parseRecipient(text)
		if err != nil {
			return nil, fmt.Errorf("recipient %d: %w", i+1, err)
		}
		parsed[i] = unlabelled{r}
	}
	return encrypt(secret, parsed...)
}

// Unwrap opens the result of [Wrap]. Anyone can wrap to a public key, so success
// says nothing about who did.
//
//secretflow:secret return
func (id *Identity) Unwrap(wrapped []byte) ([]byte, error) {
	secret, err := decrypt(bytes.NewReader(wrapped), id.key, maxSecretBytes)
	if err != nil && !errors.Is(err, ErrNotRecipient) {
		return nil, fmt.Errorf("damaged wrapped key: %w", err)
	}
	return secret, err
}

func encrypt(plain []byte, recipients ...age.Recipient) ([]byte, error) {
	r, err := age.EncryptReader(bytes.NewReader(plain), recipients...)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func decrypt(sealed io.Reader, key age.Identity, limit int) ([]byte, error) {
	r, err := age.Decrypt(sealed, key)
	if errors.Is(err, age.ErrIncorrectIdentity) {
		return nil, ErrNotRecipient
	}
	if err != nil {
		return nil, err
	}
	return readAtMost(r, limit)
}

func readAtMost(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limit {
		return nil, fmt.Errorf("too large for a key (over %d KiB)", limit>>10)
	}
	return data, nil
}
