package paillier

import (
	"bytes"
	"encoding/hex"
	"math/big"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/sottodb/sotto/internal/testkit"
)

// These answers are a file format: a change would orphan stored keys and ciphertexts.
// They were computed apart from this package, with Python's integers.

func known(name string) []byte {
	text := testkit.Must(os.ReadFile("testdata/" + name + ".hex"))
	return testkit.Must(hex.DecodeString(strings.Join(strings.Fields(string(text)), "")))
}

var knownKey = sync.OnceValue(func() *PrivateKey { return testkit.Must(ParsePrivateKey(known("private"))) })

func TestKnownAnswers(t *testing.T) {
	k := knownKey()
	if !bytes.Equal(k.Secret(), known("private")) || !bytes.Equal(k.Bytes(), known("public")) {
		t.Error("a key's encoding has changed")
	}
	expectPlain(t, k, testkit.Must(k.Parse(known("ciphertext"))), new(big.Int).Exp(big.NewInt(3), big.NewInt(1000), nil))
}
