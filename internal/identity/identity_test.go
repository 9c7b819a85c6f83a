package identity

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

// Both keys are the bytes 0 to 31.
const (
	x25519Key = "AGE-SECRET-KEY-1QQQSYQCYQ5RQWZQFPG9SCRGWPUGPZYSNZS23V9CCRYDPK8QARC0SWRYDWG"
	hybridKey = "AGE-SECRET-KEY-PQ-1QQQSYQCYQ5RQWZQFPG9SCRGWPUGPZYSNZS23V9CCRYDPK8QARC0S5DYVQQ"
)

var edKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// rsaKey returns a fixed 2,048-bit key, with its larger prime first.
func rsaKey() *rsa.PrivateKey {
	above := func(top int64, shift uint, offset int64) *big.Int {
		n := new(big.Int).Lsh(big.NewInt(top), shift)
		return n.Add(n, big.NewInt(offset))
	}
	p, q := above(7, 1021, 309), above(3, 1022, 1037)
	totient := new(big.Int).Mul(above(7, 1021, 308), above(3, 1022, 1036))
	key := &rsa.PrivateKey{
		N: new(big.Int).Mul(p, q), E: 65537,
		D:      new(big.Int).ModInverse(big.NewInt(65537), totient),
		Primes: []*big.Int{p, q},
	}
	key.Precompute()
	return key
}

func everyKind() []*Identity {
	return []*Identity{
		testkit.Must(parseAge([]string{x25519Key})), testkit.Must(parseAge([]string{hybridKey})),
		testkit.Must(fromSSH(edKey)), testkit.Must(fromSSH(rsaKey())),
	}
}

// The answers come from a separate implementation. They must never change.
func TestSignerKnownAnswers(t *testing.T) {
	want := []string{
		"2ac8222fc63a73317c7c35d409848cee09b31d08ed2ac7540a88681b428cf601",
		"1d1db688a9e8faf4419bc242a41729426542be5860ecc149e54e205ee95bc75e",
		"a5ba1836fec77c4f6009bc3610fa32dd67cb52b2e4271c8166d6383b11344c8e",
		"43b9900af18ab0f7fce144d48dbc90a4ef34898f357c45f78c9716aedc5faca5",
	}
	for i, id := range everyKind() {
		if got := hex.EncodeToString(id.Signer().Seed()); got != want[i] {
			t.Errorf("%.12s: seed %s, want %s", id, got, want[i])
		}
		if got := fmt.Sprintf("%+v", id); got != id.Recipient() {
			t.Errorf("%.12s prints more than its recipient", id)
		}
	}
}

func TestFingerprint(t *testing.T) {
	const want = "sotto1mzuhvlpymk6xo3epygfy5h4oeaejofef"
	if got := Fingerprint(make([]byte, ed25519.PublicKeySize)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, err := CanonicalFingerprint(" " + strings.ToUpper(want) + "\r\n"); got != want {
		t.Errorf("got %q, %v", got, err)
	}
	for _, text := range []string{"", want[:37], want + "a", want[:37] + "1", x25519Key} {
		if _, err := CanonicalFingerprint(text); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

func TestWrapToMixedRecipients(t *testing.T) {
	ids, secret := everyKind(), []byte("a collection's key")
	var recipients []string
	for _, id := range ids {
		recipients = append(recipients, id.Recipient())
	}
	toAll := testkit.Must(Wrap(secret, recipients))
	toOther := testkit.Must(Wrap(secret, []string{testkit.Must(Generate()).Recipient()}))
	for _, id := range ids {
		if got, err := id.Unwrap(toAll); !bytes.Equal(got, secret) {
			t.Errorf("%.12s: got %q, %v", id, got, err)
		}
		if _, err := id.Unwrap(toOther); !errors.Is(err, ErrNotRecipient) {
			t.Errorf("%.12s, not a recipient: %v", id, err)
		}
	}
}

func TestUnwrapRefusesDamage(t *testing.T) {
	id := testkit.Must(Generate())
	recipient, _, _ := parseRecipient(id.Recipient())
	good := testkit.Must(Wrap([]byte("secret"), []string{id.Recipient()}))
	for name, wrapped := range map[string][]byte{
		"empty":     nil,
		"truncated": good[:len(good)-1],
		"oversized": testkit.Must(encrypt(make([]byte, maxSecretBytes+1), recipient)),
	} {
		if got, err := id.Unwrap(wrapped); got != nil || err == nil || errors.Is(err, ErrNotRecipient) {
			t.Errorf("%s: got %d bytes, %v", name, len(got), err)
		}
	}
}

func TestCanonicalRecipient(t *testing.T) {
	for _, id := range everyKind() {
		want := id.Recipient()
		text := "# mine\r\n " + want
		if strings.HasPrefix(want, "ssh-") {
			text += " me@laptop"
		}
		if got, err := CanonicalRecipient(text + "\r\n"); got != want {
			t.Errorf("%.12s: got %q, %v", id, got, err)
		}
	}
	public := testkit.Must(Generate()).Recipient()
	for text, want := range map[string]string{
		x25519Key:                  "private key",
		strings.ToLower(hybridKey): "private key",
		sshFile(edKey, ""):         "private key",
		x25519Key[10:]:             "not a valid",
		public[:len(public)-1]:     "not a valid",
		public + "\n" + public:     "found 2",
		"":                         "found 0",
	} {
		_, err := CanonicalRecipient(text)
		checkError(t, err, want, text)
	}
}

// checkError wants err to contain want, and no long piece of input.
func checkError(t *testing.T, err error, want, input string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
		return
	}
	const piece = 16
	for i := range len(input) - piece {
		if strings.Contains(err.Error(), input[i:i+piece]) {
			t.Errorf("%q quotes its input", err)
			return
		}
	}
}
