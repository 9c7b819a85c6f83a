package identity

import (
	"errors"
	"fmt"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"
)

// CanonicalRecipient checks an age or SSH public key and returns its one
// spelling: "age1...", or "ssh-ed25519 AAAA..." with no options or comment.
// The text may be a whole public key file, with comment lines.
func CanonicalRecipient(text string) (string, error) {
	_, canonical, err := parseRecipient(text)
	return canonical, err
}

// parseRecipient drops the parsers' errors, which quote their input: whatever
// was pasted by mistake may be a secret.
func parseRecipient(text string) (age.Recipient, string, error) {
	if upper := strings.ToUpper(text); strings.Contains(upper, ageSecretPrefix) || strings.Contains(upper, "PRIVATE KEY") {
		return nil, "", errors.New("this is a private key: keep it secret, and give its public key (age1... or ssh-...)")
	}
	lines := keyLines(text)
	if len(lines) != 1 {
		return nil, "", fmt.Errorf("expected one public key, found %d lines", len(lines))
	}
	line := lines[0]
	if r, err := age.ParseX25519Recipient(line); err == nil { //nolint:staticcheck // Users have such keys.
		return r, r.String(), nil
	}
	if r, err := age.ParseHybridRecipient(line); err == nil {
		return r, r.String(), nil
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
		return sshRecipient(public)
	}
	return nil, "", errors.New("not a valid public key: expected age1..., ssh-ed25519 AAAA... or ssh-rsa AAAA..., in full")
}

//nolint:staticcheck // SSH keys are not post-quantum, but users have them.
func sshRecipient(public ssh.PublicKey) (r age.Recipient, canonical string, err error) {
	switch public.Type() {
	case ssh.KeyAlgoED25519:
		r, err = agessh.NewEd25519Recipient(public)
	case ssh.KeyAlgoRSA:
		r, err = agessh.NewRSARecipient(public)
	default:
		err = fmt.Errorf("unsupported kind of SSH key %s: use an ed25519 or RSA key", public.Type())
	}
	if err != nil {
		return nil, "", err
	}
	return r, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))), nil
}

// keyLines returns the trimmed lines of text that are neither blank nor comments.
func keyLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}
