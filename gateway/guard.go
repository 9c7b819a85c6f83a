package gateway

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sottodb/sotto/gateway/internal/rest"
)

// hasToken returns a test for a token.
func hasToken(token string) func(*http.Request) bool {
	// Digests have one length, so the comparison's time does not tell the token's.
	want := sha256.Sum256([]byte(token))
	return func(r *http.Request) bool {
		got := sha256.Sum256([]byte(rest.Token(r)))
		return subtle.ConstantTimeCompare(got[:], want[:]) == 1
	}
}

// needToken refuses a request without the token, before its body is read.
func needToken(next http.Handler, token string) http.Handler {
	right := hasToken(token)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if right(r) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		rest.Unauthorized.Errorf("the gateway's token is missing or wrong: send it as X-Chroma-Token or as a bearer token").Write(w)
	})
}

// refuseForeign keeps other sites' pages away: those that call across origins,
// and those whose own name has been pointed at this machine.
func refuseForeign(next http.Handler, hosts []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch {
		case !ownHost(r, hosts):
			rest.Forbidden.Errorf("the gateway does not answer to the host %.100q: --allow-host adds a name", r.Host).Write(w)
		case !ownOrigin(r):
			rest.Forbidden.Errorf("the gateway does not answer pages from %.100q", r.Header.Get("Origin")).Write(w)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func ownHost(r *http.Request, hosts []string) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	is := func(name string) bool { return name != "" && strings.EqualFold(name, host) }
	if is("localhost") || slices.ContainsFunc(hosts, is) || r.TLS != nil && is(r.TLS.ServerName) {
		return true
	}
	address := net.ParseIP(host)
	reached, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return address != nil && (address.IsLoopback() || address.IsUnspecified() || reached != nil && address.Equal(reached.IP))
}

func ownOrigin(r *http.Request) bool {
	// A proxy may have taken the TLS off.
	return !slices.ContainsFunc(r.Header.Values("Origin"), func(origin string) bool {
		return !strings.EqualFold(origin, "https://"+r.Host) && (r.TLS != nil || !strings.EqualFold(origin, "http://"+r.Host))
	})
}
