package quiet // want package:"graphs"

// This package handles secrets well, and must get no report.

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"math/bits"
	"net"
	"slices"
)

type user struct {
	name string
	key  []byte //secretflow:secret
}

func (u *user) String() string { return u.name }

func sizes(u *user, other []byte) error {
	log.Print(u, u.name, len(u.key), cap(u.key))
	for i := range u.key {
		log.Print(i)
	}
	for part := range slices.Chunk(u.key, 4) {
		log.Print(len(part))
	}
	if u.key == nil || string(u.key) == "" || copy(other, u.key) < 16 {
		return fmt.Errorf("the key of %s has %d bytes", u.name, len(u.key))
	}
	return nil
}

func arithmetic(u *user, a, b []byte) uint64 {
	subtle.ConstantTimeCopy(subtle.ConstantTimeCompare(u.key, b), a, b)
	log.Print(b)
	x := uint64(u.key[0])
	high, low := bits.Mul64(x, x)
	return high/10 + low%7 + 1<<x
}

func encrypted(u *user, conn net.Conn, nonce []byte) error {
	block, err := aes.NewCipher(u.key)
	if err != nil {
		return fmt.Errorf("cipher: %w", err)
	}
	aead, _ := cipher.NewGCM(block)
	conn.Write(aead.Seal(nonce, nonce[:aead.NonceSize()], u.key, nil))
	plain := slices.Clone(u.key)
	_, err = conn.Write(aead.Seal(plain[:0], nonce, plain, nil))
	return err
}

func authenticated(u *user, w io.Writer, message, tag []byte) {
	mac := hmac.New(sha256.New, u.key)
	mac.Write(message)
	if hmac.Equal(mac.Sum(nil), tag) {
		w.Write(mac.Sum(nil))
	}
	signer := ed25519.NewKeyFromSeed(u.key)
	w.Write(ed25519.Sign(signer, message))
	log.Print(signer.Public(), message)
}

type counter struct{ n int }

func (c *counter) Write(b []byte) (int, error) {
	c.n += len(b)
	return len(b), nil
}

func visibleWriters(u *user, conn net.Conn) {
	new(bytes.Buffer).Write(u.key)
	sha256.New().Write(u.key)
	io.Discard.Write(u.key)
	var c counter
	fmt.Fprint(&c, u.key)
	log.Print(c.n)
	if n, _ := conn.Read(u.key); n == 0 {
		io.ReadFull(conn, u.key)
	}
}

func addresses(u *user, users []*user, seen map[*user]bool) {
	if users[0] == u || seen[u] || slices.Contains(users, u) {
		log.Print("known")
	}
}

type spelt []byte

func (s spelt) String() string { return fmt.Sprintf("%x", []byte(s)) }

func neverPrinted(u *user) any { return spelt(u.key) }
