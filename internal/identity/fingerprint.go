package identity

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"regexp"
	"strings"
)

var fingerprintForm = regexp.MustCompile(`^sotto1[a-z2-7]{32}$`)

// Fingerprint names an owner's signing key in a form that people can compare.
func Fingerprint(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return "sotto1" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:20])) // 20 bytes need no padding
}

// CanonicalFingerprint checks a fingerprint, in either case and with any
// surrounding space, and returns it as [Fingerprint] spells it.
func CanonicalFingerprint(text string) (string, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if !fingerprintForm.MatchString(text) {
		return "", errors.New(`not a fingerprint: expected "sotto1" and 32 more characters (a-z, 2-7)`)
	}
	return text, nil
}
