package link

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/server"
)

const adminSecret, testService, defaultQuota = "the-admin-secret", "test/1", 10

type runFunc = func(context.Context, *server.Session) error

func echo(_ context.Context, s *server.Session) error {
	_, err := io.Copy(s, s)
	return err
}

// hosted is a server of sessions on loopback.
type hosted struct {
	testing.TB
	store *server.Store
	url   string
	stop  func() error
	log   chan string // a line for each finished session
	// severed makes the network drop everything, without a word to either end.
	severed atomic.Bool
}

func host(t testing.TB, config server.Config, run runFunc) *hosted {
	return start(t, config, func(s *server.Store, ctx context.Context, l net.Listener, c server.Config) error {
		return s.ServeSessions(ctx, l, c, server.Service{Name: testService, Quota: defaultQuota, Run: run})
	})
}

func start(t testing.TB, config server.Config, serve func(*server.Store, context.Context, net.Listener, server.Config) error) *hosted {
	store, err := server.Open(t.TempDir())
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	h := &hosted{TB: t, store: store, url: "http://" + listener.Addr().String(), log: make(chan string, 100)}
	config.Token, config.Logger = adminSecret, slog.New(slog.NewTextHandler(h, &slog.HandlerOptions{Level: slog.LevelDebug}))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- serve(store, ctx, severable{listener, &h.severed}, config) }()
	h.stop = sync.OnceValue(func() error { cancel(); return <-served })
	t.Cleanup(func() { check(t, h.stop()); check(t, store.Close()) })
	return h
}

func (h *hosted) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("method=Session")) {
		h.log <- string(line)
	}
	return len(line), nil
}

// wantLog waits for the next session to finish.
func (h *hosted) wantLog(words ...string) {
	h.Helper()
	line := <-h.log
	for _, word := range words {
		if !strings.Contains(line, word) {
			h.Errorf("no %q in the log's %s", word, line)
		}
	}
}

func (h *hosted) issue(token server.Token) string {
	secret, err := h.store.IssueToken(h.Context(), token)
	check(h, err)
	return secret
}

func (h *hosted) dialer(o Options) *Dialer {
	d, err := NewDialer(h.url, o)
	check(h, err)
	h.Cleanup(func() { check(h, d.Close()) })
	return d
}

func (h *hosted) dial(secret string) io.ReadWriteCloser {
	return dial(h.Context(), h, h.dialer(Options{Token: secret}))
}

func dial(ctx context.Context, t testing.TB, d *Dialer) io.ReadWriteCloser {
	s, err := d.Dial(ctx, testService)
	check(t, err)
	return s
}

type severable struct {
	net.Listener
	severed *atomic.Bool
}

func (l severable) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return severableConn{conn, l.severed}, err
}

type severableConn struct {
	net.Conn
	severed *atomic.Bool
}

func (c severableConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.severed.Load() {
			return n, err
		}
	}
}

func (c severableConn) Write(p []byte) (int, error) {
	if c.severed.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func errOf[T any](_ T, err error) error { return err }

func readByte(r io.Reader) error { return errOf(r.Read(make([]byte, 1))) }

// ping sends a byte and waits for one.
func ping(s io.ReadWriter) error {
	if _, err := s.Write([]byte{1}); err != nil {
		return err
	}
	return readByte(s)
}

// flood writes until that fails.
func flood(w io.Writer) error {
	for data := make([]byte, 1<<20); ; {
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
}

func wantCode(t testing.TB, err error, code connect.Code, words string) {
	t.Helper()
	if err == nil || connect.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %v about %q", err, code, words)
	}
}
