package identity

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"

	"github.com/sottodb/sotto/internal/testkit"
)

func sshFile(key any, passphrase string) string {
	if passphrase == "" {
		return string(pem.EncodeToMemory(testkit.Must(ssh.MarshalPrivateKey(key, "me"))))
	}
	return string(pem.EncodeToMemory(testkit.Must(ssh.MarshalPrivateKeyWithPassphrase(key, "me", []byte(passphrase)))))
}

func protected(text, passphrase string) string {
	r := testkit.Must(age.NewScryptRecipient(passphrase))
	r.SetWorkFactor(2)
	return string(testkit.Must(encrypt([]byte(text), r)))
}

func armored(data string) string {
	var text strings.Builder
	w := armor.NewWriter(&text)
	testkit.Must(w.Write([]byte(data)))
	w.Close()
	return text.String()
}

func windows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func answer(phrase string) func() (string, error) {
	return func() (string, error) { return phrase, nil }
}

func TestReadGivesOneIdentityWhateverTheEncoding(t *testing.T) {
	ids := everyKind()
	swapped := rsaKey()
	swapped.Primes[0], swapped.Primes[1] = swapped.Primes[1], swapped.Primes[0]
	swapped.Precomputed.Dp, swapped.Precomputed.Dq, swapped.Precomputed.Qinv = nil, nil, nil
	pkcs8 := func(key any) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(key))}))
	}
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for name, c := range map[string]struct {
		file       string
		kind, asks int
	}{
		"bare":          {x25519Key, 0, 0},
		"Windows":       {windows("# mine\n\n" + x25519Key + " \n"), 0, 0},
		"PowerShell":    {testkit.Must(utf16.String(x25519Key + "\r\n")), 0, 0},
		"binary":        {protected(x25519Key, "open"), 0, 1},
		"hybrid":        {hybridKey + "\n", 1, 0},
		"armored":       {windows(armored(protected(hybridKey, "open"))), 1, 1},
		"ed25519":       {windows(sshFile(edKey, "")), 2, 0},
		"ed25519 PKCS8": {pkcs8(edKey), 2, 0},
		"RSA protected": {sshFile(rsaKey(), "open"), 3, 1},
		"RSA PKCS8":     {pkcs8(swapped), 3, 0},
	} {
		asks := 0
		got, err := read(strings.NewReader(c.file), func() (string, error) { asks++; return "open", nil })
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if want := ids[c.kind]; got.Recipient() != want.Recipient() || !got.Signer().Equal(want.Signer()) || asks != c.asks {
			t.Errorf("%s: got %.20s after %d prompts, want %.20s after %d", name, got, asks, want, c.asks)
		}
	}
}

func TestReadErrors(t *testing.T) {
	ids, edFile := everyKind(), sshFile(edKey, "")
	locked := protected(x25519Key, "open")
	cancel := func() (string, error) { return "", errors.New("interrupted") }
	for _, c := range []struct {
		file       string
		passphrase func() (string, error)
		want       string
	}{
		{"# nothing\n", nil, "no key"},
		{"hello", nil, "not an age identity"},
		{ids[0].Recipient(), nil, "public key"},
		{ids[2].Recipient() + " me\n", nil, "public key"},
		{x25519Key + "\n" + hybridKey, nil, "2 keys"},
		{edFile + edFile, nil, "2 keys"},
		{x25519Key + "1QQQQQQ", nil, "damaged age"},
		{edFile[:200], nil, "damaged or unsupported SSH"},
		{sshFile(testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), ""), nil, "unsupported kind"},
		{"AGE-PLUGIN-YUBIKEY-1QQQ", nil, "plugin"},
		{x25519Key + strings.Repeat("\n", maxFileBytes), nil, "too large"},
		{locked, nil, "none was given"},
		{locked, cancel, "interrupted"},
		{locked, answer("shut"), "wrong passphrase"},
		{locked, answer(""), "wrong passphrase"},
		{locked[:len(locked)-1], answer("open"), "damaged passphrase"},
		{sshFile(edKey, "open"), answer("shut"), "wrong passphrase"},
		{string(testkit.Must(Wrap([]byte(x25519Key), []string{ids[0].Recipient()}))), nil, "another key"},
	} {
		_, err := read(strings.NewReader(c.file), c.passphrase)
		checkError(t, err, c.want, c.file)
	}
}

func TestSaveThenLoad(t *testing.T) {
	for passphrase, prefix := range map[string]string{"": "# created: ", "open": armor.Header} {
		id, path := testkit.Must(Generate()), filepath.Join(t.TempDir(), "a", "b", "key")
		if _, err := Load(path, nil); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("before Save: %v", err)
		}
		if err := id.Save(path, passphrase); err != nil {
			t.Fatal(err)
		}
		if got := testkit.Must(Load(path, answer(passphrase))); !got.Signer().Equal(id.Signer()) {
			t.Errorf("loaded %s, saved %s", got, id)
		}
		if !strings.HasPrefix(string(testkit.Must(os.ReadFile(path))), prefix) {
			t.Errorf("file does not start with %q", prefix)
		}
		for name, want := range map[string]fs.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
			if got := testkit.Must(os.Stat(name)).Mode().Perm(); got != want && runtime.GOOS != "windows" {
				t.Errorf("%s has mode %v, want %v", name, got, want)
			}
		}
	}
}

func TestRacingSavesHaveOneWinner(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "key")
	winners := make(chan string, 16)
	var wg sync.WaitGroup
	for range cap(winners) {
		wg.Go(func() {
			id := testkit.Must(Generate())
			if err := id.Save(path, ""); err == nil {
				winners <- id.Recipient()
			} else if !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
			if _, err := Load(path, nil); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if len(winners) != 1 || <-winners != testkit.Must(Load(path, nil)).Recipient() {
		t.Error("the file is not that of one sole winner")
	}
	if left := testkit.Must(os.ReadDir(filepath.Dir(path))); len(left) != 1 {
		t.Errorf("files left behind: %v", left)
	}
}
