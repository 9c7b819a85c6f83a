package server

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func selfSigned(t *testing.T) (config Config, roots *x509.CertPool) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)

	config = Config{CertFile: filepath.Join(t.TempDir(), "cert.pem"), KeyFile: filepath.Join(t.TempDir(), "key.pem")}
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	check(t, os.WriteFile(config.CertFile, chain, 0o600))
	check(t, os.WriteFile(config.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	roots = x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	return config, roots
}

func TestTLS(t *testing.T) {
	config, roots := selfSigned(t)
	address, _ := serve(t, newStore(t), config)
	for _, http2 := range []bool{false, true} {
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: http2}
		c := dialWith(t, transport, "https://"+address, adminSecret)
		check(t, c.write(one, two))
		c.wantContents(t, one, two)
	}
	if _, err := dial(t, address, adminSecret).list(); err == nil {
		t.Error("plain HTTP was answered")
	}
}

// A disguised listener is on loopback and claims to be elsewhere.
type disguised struct {
	net.Listener
	ip string
}

func (d disguised) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(d.ip)} }

func TestPlainHTTPStaysOnLoopback(t *testing.T) {
	secure, _ := selfSigned(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, test := range []struct {
		ip      string
		config  Config
		refusal string
	}{
		{"::1", Config{}, ""},
		{"0.0.0.0", Config{}, ErrPlainHTTP.Error()},
		{"192.0.2.1", Config{}, ErrPlainHTTP.Error()},
		{"0.0.0.0", Config{AllowPlainHTTP: true}, ""},
		{"0.0.0.0", secure, ""},
		{"::1", Config{CertFile: secure.CertFile}, "needs both"},
		{"::1", Config{CertFile: secure.KeyFile, KeyFile: secure.KeyFile}, "load the TLS certificate"},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		test.config.Token = adminSecret
		err = newStore(t).Serve(ended, disguised{listener, test.ip}, test.config)
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%+v: Serve = %v", test, err)
		}
	}
}

func TestShutdownLetsCallsFinish(t *testing.T) {
	s := newStore(t)
	address, stop := serve(t, s, Config{})
	stream := startPut(t, s, dial(t, address, adminSecret).mustBegin(t), one)
	stopped := make(chan error)
	go func() { stopped <- stop() }()
	newcomer := dialWith(t, &http.Transport{DisableKeepAlives: true}, "http://"+address, adminSecret)
	eventually(t, "new calls are refused", func() bool { return errOf(newcomer.list()) != nil })
	check(t, finishPut(stream, one))
	check(t, <-stopped)
}

func TestShutdownDoesNotWaitForEver(t *testing.T) {
	s := newStore(t)
	address, stop := serve(t, s, Config{ShutdownTimeout: 10 * time.Millisecond})
	startPut(t, s, dial(t, address, adminSecret).mustBegin(t), one)
	if err := stop(); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Serve = %v", err)
	}
	eventually(t, "the upload is discarded", func() bool { return !uploading(s) })
}

func TestHealthAndMetrics(t *testing.T) {
	s := newStore(t)
	address, _ := serve(t, s, Config{})
	get := func(path, secret string) (int, string) {
		res, err := httpClient(t, &http.Transport{}, secret).Get("http://" + address + path)
		check(t, err)
		defer res.Body.Close()
		body, err := io.ReadAll(res.Body)
		check(t, err)
		return res.StatusCode, string(body)
	}
	check(t, dial(t, address, adminSecret).on("patients").write(one))
	get("/sotto.v1.Store/Invented", adminSecret)
	if status, _ := get("/healthz", ""); status != http.StatusOK {
		t.Errorf("/healthz: %d", status)
	}
	if status, _ := get("/metrics", "wrong"); status != http.StatusUnauthorized {
		t.Errorf("/metrics with a wrong token: %d", status)
	}
	_, metrics := get("/metrics", createToken(t, s, "prometheus", RoleRead))
	if !strings.Contains(metrics, `sotto_calls_total{code="ok",method="Put"} 2`) ||
		strings.Contains(metrics, "patients") || strings.Contains(metrics, "Invented") {
		t.Errorf("metrics:\n%s", metrics)
	}
}
