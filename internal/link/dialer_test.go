package link

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/server"
)

func TestWhoMayOpenASession(t *testing.T) {
	t.Parallel()
	h := host(t, server.Config{}, echo)
	for _, role := range []server.Role{server.RoleRead, server.RoleWrite, server.RoleAdmin} {
		check(t, ping(h.dial(h.issue(server.Token{Label: string(role), Role: role}))))
	}
	wantCode(t, ping(h.dial("")), connect.CodeUnauthenticated, "needs an access token")
	wantCode(t, flood(h.dial("wrong")), connect.CodeUnauthenticated, "wrong")
	for _, token := range []server.Token{{Label: "a", Role: server.RoleEnrol}, {Label: "b", Role: server.RoleAdmin, Collections: []string{"c"}}} {
		wantCode(t, ping(h.dial(h.issue(token))), connect.CodePermissionDenied, "cannot open sessions")
	}
}

func TestTheWrongServerSaysWhatItIs(t *testing.T) {
	t.Parallel()
	h := host(t, server.Config{}, echo)
	s, err := h.dialer(Options{Token: adminSecret}).Dial(t.Context(), "test/2")
	check(t, err)
	wantCode(t, ping(s), connect.CodeUnimplemented, `serves test/1, not "test/2"`)

	l, err := Open(h.url, Options{Token: adminSecret})
	check(t, err)
	defer l.Close()
	wantCode(t, errOf(l.List(t.Context())), connect.CodeUnimplemented, "not a store: it serves test/1")
	wantCode(t, ping(start(t, server.Config{}, (*server.Store).Serve).dial(adminSecret)), connect.CodeUnimplemented, "is a store")
}

func TestSessionsHaveHealthAndMetrics(t *testing.T) {
	t.Parallel()
	h := host(t, server.Config{}, echo)
	check(t, h.dial(adminSecret).Close())
	c := newClient(Options{Token: adminSecret})
	defer c.client.CloseIdleConnections()
	for path, want := range map[string]string{"/healthz": "ok", "/metrics": `sotto_calls_total{code="ok",method="Session"} 1`} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, h.url+path, nil)
		check(t, err)
		res, err := c.Do(req)
		check(t, err)
		body, err := io.ReadAll(res.Body)
		if check(t, errors.Join(err, res.Body.Close())); !strings.Contains(string(body), want) {
			t.Errorf("%s: %s", path, body)
		}
	}
}

func TestOneTokenGetsHalfOfTheTurns(t *testing.T) {
	t.Parallel()
	h := host(t, server.Config{MaxScans: 2, QueueTimeout: 200 * time.Millisecond}, echo)
	first, second := h.issue(server.Token{Label: "a", Role: server.RoleRead}), h.issue(server.Token{Label: "b", Role: server.RoleRead})
	idle := h.dial(first)
	check(t, ping(idle))
	wantCode(t, ping(h.dial(first)), connect.CodeResourceExhausted, "1 sessions of one token")
	check(t, ping(h.dial(second)))
	wantCode(t, flood(h.dial(adminSecret)), connect.CodeResourceExhausted, "2 sessions came up")
	check(t, idle.Close())
	check(t, ping(h.dial(first)))
}

func TestQuotas(t *testing.T) {
	t.Parallel()
	// The service spends the number that it gets, and answers with what is left.
	h := host(t, server.Config{}, func(_ context.Context, s *server.Session) (err error) {
		for rows := []byte{0}; err == nil; {
			if _, err = s.Read(rows); err == nil {
				err = s.Spend(int(int8(rows[0])))
			}
			if err == nil {
				_, err = s.Write([]byte{byte(s.Left())})
			}
		}
		return err
	})
	spend := func(s io.ReadWriter, rows int8, left byte) error {
		got := []byte{0}
		err := errors.Join(errOf(s.Write([]byte{byte(rows)})), errOf(s.Read(got)))
		if err == nil && got[0] != left {
			t.Errorf("%d are left after spending %d, want %d", got[0], rows, left)
		}
		return err
	}
	check(t, spend(h.dial(adminSecret), 1, defaultQuota-1))
	check(t, spend(h.dial(h.issue(server.Token{Label: "plain", Role: server.RoleRead})), 2, defaultQuota-2))

	secret := h.issue(server.Token{Label: "clinic", Role: server.RoleRead, Quota: 24})
	s := h.dial(secret)
	check(t, spend(s, 20, 4))
	wantCode(t, spend(h.dial(secret), 6, 0), connect.CodeResourceExhausted, "24 a day, with 4 left: 6 will fit in ")
	wantCode(t, spend(h.dial(secret), 25, 0), connect.CodeResourceExhausted, "25 will never fit")
	wantCode(t, spend(h.dial(secret), -1, 0), connect.CodeInvalidArgument, "-1 rows")
	check(t, spend(s, 4, 0))

	check(t, h.store.RevokeToken(t.Context(), "clinic"))
	successor := h.issue(server.Token{Label: "clinic", Role: server.RoleRead, Quota: 50})
	wantCode(t, spend(s, 0, 0), connect.CodeUnauthenticated, "revoked")
	check(t, spend(h.dial(successor), 1, 49))
}

func TestSessionsOverTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	file := filepath.Join(t.TempDir(), "both.pem")
	check(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())

	h := host(t, server.Config{CertFile: file, KeyFile: file}, echo)
	wantCode(t, ping(h.dial(adminSecret)), connect.CodeUnavailable, "")
	h.url = strings.Replace(h.url, "http", "https", 1)
	wantCode(t, ping(h.dial(adminSecret)), connect.CodeUnavailable, "certificate")
	for _, o := range []Options{{Token: adminSecret, RootCAs: roots}, {Token: adminSecret, Client: lender.Client()}} {
		check(t, ping(dial(t.Context(), t, h.dialer(o))))
	}
}

func TestDialersKeepTheRulesOfOpen(t *testing.T) {
	t.Parallel()
	if _, err := NewDialer("http://model.example", Options{}); !errors.Is(err, server.ErrPlainHTTP) { // makes no connection
		t.Errorf("got %v", err)
	}
	if _, err := NewDialer("folder", Options{}); err == nil || !strings.Contains(err.Error(), "a server's URL") {
		t.Errorf("got %v", err)
	}
	redirector := httptest.NewUnstartedServer(http.RedirectHandler("/elsewhere", http.StatusFound))
	redirector.Config.Protocols = new(http.Protocols)
	redirector.Config.Protocols.SetUnencryptedHTTP2(true)
	redirector.Start()
	t.Cleanup(redirector.Close)
	wantCode(t, ping((&hosted{TB: t, url: redirector.URL}).dial(adminSecret)), connect.CodeUnavailable, "302")
}
