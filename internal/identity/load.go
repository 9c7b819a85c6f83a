package identity

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes    = 64 << 10
	ageSecretPrefix = "AGE-SECRET-KEY-"
	ageFilePrefix   = "age-encryption.org/"
)

// ErrWrongPassphrase reports that a passphrase does not open a key file.
var ErrWrongPassphrase = errors.New("wrong passphrase")

// Load reads a file that holds one age identity (X25519 or hybrid) or one SSH
// private key (ed25519 or RSA). It calls passphrase, which may be nil, only if
// the file is protected. The error for a missing file wraps [io/fs.ErrNotExist].
func Load(path string, passphrase func() (string, error)) (*Identity, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("key file: %w", err)
	}
	defer f.Close()
	id, err := read(f, passphrase)
	if err != nil {
		return nil, fmt.Errorf("key file %s: %w", path, err)
	}
	return id, nil
}

//secretflow:declassify timing: a key file is text, parsed once on the user's own machine
func read(r io.Reader, passphrase func() (string, error)) (*Identity, error) {
	//secretflow:secret data
	data, err := readAtMost(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileBytes)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(string(data))
	switch {
	case strings.HasPrefix(text, ageFilePrefix):
		return readProtected(bytes.NewReader(data), passphrase)
	case strings.HasPrefix(text, armor.Header):
		return readProtected(armor.NewReader(strings.NewReader(text)), passphrase)
	}
	lines := keyLines(text)
	keys := 0
	for _, line := range lines {
		if strings.HasPrefix(line, ageSecretPrefix) || isPEMKey(line) {
			keys++
		}
	}
	switch {
	case len(lines) == 0:
		return nil, errors.New("holds no key")
	case keys > 1:
		return nil, fmt.Errorf("holds %d keys: put the one to use in a file of its own", keys)
	case isPEMKey(lines[0]):
		return parseSSH([]byte(text), passphrase)
	case keys == 1:
		return parseAge(lines)
	case strings.HasPrefix(lines[0], "AGE-PLUGIN-"):
		return nil, errors.New("age plugin identities are not supported")
	}
	if _, _, err := parseRecipient(lines[0]); err == nil {
		return nil, errors.New("holds a public key, where the private key is needed")
	}
	return nil, errors.New("not an age identity or an SSH private key")
}

func isPEMKey(line string) bool {
	return strings.HasPrefix(line, "-----BEGIN ") && strings.HasSuffix(line, "PRIVATE KEY-----")
}

func parseAge(lines []string) (*Identity, error) {
	keys, err := age.ParseIdentities(strings.NewReader(strings.Join(lines, "\n")))
	if err != nil { // age's error may quote part of the key
		return nil, errors.New("damaged age identity: expected one whole AGE-SECRET-KEY line, and comments that start with #")
	}
	return fromAge(keys[0])
}

func parseSSH(pem []byte, passphrase func() (string, error)) (*Identity, error) {
	private, err := ssh.ParseRawPrivateKey(pem)
	if _, protected := errors.AsType[*ssh.PassphraseMissingError](err); protected {
		var phrase string
		if phrase, err = ask(passphrase); err != nil {
			return nil, err
		}
		private, err = ssh.ParseRawPrivateKeyWithPassphrase(pem, []byte(phrase))
	}
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, ErrWrongPassphrase
	}
	if err != nil {
		return nil, errors.New("damaged or unsupported SSH key: use an ed25519 or RSA key as ssh-keygen writes it")
	}
	return fromSSH(private)
}

// readProtected opens a key file that age encrypted with a passphrase.
func readProtected(sealed io.Reader, passphrase func() (string, error)) (*Identity, error) {
	key := &promptedKey{passphrase: passphrase}
	plain, err := decrypt(sealed, key, maxFileBytes)
	if key.err != nil {
		return nil, key.err
	}
	if err != nil { // age's error may quote a line of the file
		return nil, errors.New("damaged passphrase-protected key")
	}
	return read(bytes.NewReader(plain), passphrase)
}

// A promptedKey is an age identity that asks for its passphrase only once age
// has found a sound header that a passphrase could open.
type promptedKey struct {
	passphrase func() (string, error)
	err        error // why the file stayed shut, if not from damage
}

func (k *promptedKey) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if len(stanzas) != 1 || stanzas[0].Type != "scrypt" {
		k.err = errors.New("encrypted to another key, not with a passphrase: decrypt it with age first")
		return nil, k.err
	}
	var phrase string
	if phrase, k.err = ask(k.passphrase); k.err != nil {
		return nil, k.err
	}
	key, err := age.NewScryptIdentity(phrase)
	if err != nil {
		return nil, err
	}
	fileKey, err := key.Unwrap(stanzas)
	if errors.Is(err, age.ErrIncorrectIdentity) {
		k.err = ErrWrongPassphrase
	}
	return fileKey, err
}

//secretflow:secret return
func ask(passphrase func() (string, error)) (string, error) {
	if passphrase == nil {
		return "", errors.New("protected by a passphrase, and none was given")
	}
	phrase, err := passphrase()
	if err == nil && phrase == "" {
		return "", ErrWrongPassphrase
	}
	return phrase, err
}
