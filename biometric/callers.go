package biometric

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"time"

	"github.com/sottodb/sotto"
)

// NewCaller returns a token for a gateway's decisions, and what a gallery keeps of it.
func NewCaller(quota int, identify bool) (token string, _ sotto.Caller) {
	token = rand.Text()
	hash := sha256.Sum256([]byte(token)) // a fast one will do, since the token is random
	return token, sotto.Caller{Hash: hash[:], Quota: quota, Identify: identify, Added: time.Now().UTC().Truncate(time.Second)}
}

// CallerOf finds whose a token is.
func CallerOf(g sotto.Gallery, token string) (_ sotto.Caller, found bool) {
	hash := sha256.Sum256([]byte(token))
	for _, caller := range g.Callers {
		if subtle.ConstantTimeCompare(hash[:], caller.Hash) == 1 {
			return caller, true
		}
	}
	return sotto.Caller{}, false
}
