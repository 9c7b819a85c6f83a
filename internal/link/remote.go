package link

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/sottodb/sotto/internal/web"
	"github.com/sottodb/sotto/server"
)

// A peer is what errors call the other end.
type peer string

const (
	storePeer   peer = "store"
	sessionPeer peer = "server"
)

// checkURL returns a URL in one spelling, if it is safe to send a token there.
func (p peer) checkURL(address string, o Options) (string, error) {
	u, ok := web.Parse(address)
	if !ok {
		return "", fmt.Errorf("a %s's URL has the form http://HOST:PORT or https://HOST:PORT, with no password or query", p)
	}
	if web.Exposed(u) && !o.AllowPlainHTTP {
		return "", fmt.Errorf("%s: %w", u.Host, server.ErrPlainHTTP)
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// A peerError has a text that the peer may have chosen. It is shown as one short
// line, marked as the peer's, so that it cannot drive a terminal or pass for our advice.
type peerError struct {
	peer peer
	error
}

func (e peerError) Unwrap() error { return e.error }

func (e peerError) Error() string {
	return "from the " + string(e.peer) + ": " + strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, fmt.Sprintf("%.500s", e.error))
}

type withToken struct {
	client *http.Client
	token  string
}

func newClient(o Options) withToken {
	client := new(http.Client)
	if o.Client != nil {
		*client = *o.Client
	} else {
		client.Transport = newTransport(o.RootCAs)
	}
	// The peer is untrusted, and has no business sending its client elsewhere.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return withToken{client, o.Token}
}

func (c withToken) Do(req *http.Request) (*http.Response, error) {
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.client.Do(req)
}

func newTransport(authorities *x509.CertPool) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.DisableCompression = 64, true
	// A query then leaves in one or two writes.
	transport.WriteBufferSize, transport.ReadBufferSize = 256<<10, 64<<10
	transport.ResponseHeaderTimeout, transport.TLSClientConfig = 5*time.Minute, &tls.Config{RootCAs: authorities}
	return transport
}
