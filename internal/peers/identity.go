package peers

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
)

// Nodes speak TLS 1.3, and both ends prove that they hold a key on the roster. Each
// process makes its own, so there is no authority to run and no secret to hand out.

func newIdentity() (ed25519.PublicKey, tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, tls.Certificate{}, err
	}
	blank := new(x509.Certificate) // nobody reads more than its key
	der, err := x509.CreateCertificate(rand.Reader, blank, blank, public, private)
	return public, tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
}

func holds(state *tls.ConnectionState, key ed25519.PublicKey) bool {
	return state != nil && len(state.PeerCertificates) > 0 && key.Equal(state.PeerCertificates[0].PublicKey)
}

func (n *Node) clientTLS(key ed25519.PublicKey) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{n.certificate},
		InsecureSkipVerify: true, // the pinned key stands in for a chain
		VerifyConnection: func(state tls.ConnectionState) error {
			if !holds(&state, key) {
				return errors.New("it does not hold the key on the roster")
			}
			return nil
		},
	}
}

// ServerTLS is for the listener of a handler under Guard.
func (n *Node) ServerTLS() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{n.certificate}, ClientAuth: tls.RequireAnyClientCert}
}

// Guard admits the nodes that are on the roster at the time of each request.
func (n *Node) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, m := range *n.others.Load() {
			if holds(r.TLS, m.Key) {
				next.ServeHTTP(w, r)
				return
			}
		}
		w.Header().Set("Connection", "close") // rather than wait for a stranger's body
		http.Error(w, "this port is for the nodes of a cluster", http.StatusForbidden)
	})
}
