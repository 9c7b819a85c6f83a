package link

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/wire"
	"github.com/sottodb/sotto/server"
)

func TestSessionsCarryBytesBothWays(t *testing.T) {
	t.Parallel()
	sizes := []int{1, 0, 5, 7, wire.FrameBytes - 1, wire.FrameBytes, wire.FrameBytes + 1, 6 << 20, 2}
	h := host(t, server.Config{}, func(_ context.Context, s *server.Session) error {
		for _, size := range sizes {
			data := make([]byte, size)
			if _, err := io.ReadFull(s, data); err != nil {
				return err
			} else if _, err := s.Write(data); err != nil {
				return err
			}
		}
		return fmt.Errorf("next message: %w", readByte(s))
	})
	d := h.dialer(Options{Token: adminSecret})
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			s := dial(t.Context(), t, d)
			for _, size := range sizes {
				sent, got := make([]byte, size), make([]byte, size)
				_, _ = rand.Read(sent)
				if err := errors.Join(errOf(s.Write(sent)), errOf(io.ReadFull(s, got))); err != nil || !bytes.Equal(sent, got) {
					t.Errorf("%d bytes did not come back: %v", size, err)
				}
			}
			if err := errors.Join(s.Close(), s.Close()); err != nil {
				t.Error(err)
			}
			h.wantLog("DEBUG", "code=ok", "caller=(admin)")
		})
	}
	all.Wait()
}

func TestTheServerMaySpeakFirstAndFinish(t *testing.T) {
	t.Parallel()
	s := host(t, server.Config{}, func(_ context.Context, s *server.Session) error { return errOf(s.Write([]byte("hello"))) }).dial(adminSecret)
	if got, err := io.ReadAll(s); err != nil || string(got) != "hello" {
		t.Errorf("got %q, %v", got, err)
	}
	if err := flood(s); !errors.Is(err, errFinished) {
		t.Errorf("Write = %v", err)
	}
	check(t, s.Close())
}

func TestFailuresReachTheClient(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		fail         func() error
		code         connect.Code
		told, logged string
	}{
		{func() error { return fmt.Errorf("row 3: %w", connect.NewError(connect.CodeOutOfRange, "too\x1blarge")) },
			connect.CodeOutOfRange, "from the server: out_of_range: row 3: too large", "WARN"},
		{func() error { return fmt.Errorf("%w: a bad key", server.ErrMalformed) }, connect.CodeInvalidArgument, "a bad key", "WARN"},
		{func() error { return fmt.Errorf("the model: %w", io.EOF) }, connect.CodeInternal, "the model: EOF", "ERROR"},
		{func() error { panic("secret") }, connect.CodeInternal, "panicked", "panic=secret stack="},
	} {
		h := host(t, server.Config{}, func(context.Context, *server.Session) error { return test.fail() })
		for _, learn := range []func(io.ReadWriteCloser) error{
			func(s io.ReadWriteCloser) error { return readByte(s) },
			func(s io.ReadWriteCloser) error { return flood(s) },
			io.ReadWriteCloser.Close,
		} {
			s := h.dial(adminSecret)
			err := learn(s)
			if wantCode(t, err, test.code, test.told); strings.Contains(fmt.Sprint(err), "secret") {
				t.Errorf("the client was told %v", err)
			}
			check(t, s.Close())
			h.wantLog(test.logged)
		}
	}
}

func TestClosingWithinAMessageIsTheClientsFault(t *testing.T) {
	t.Parallel()
	h := host(t, server.Config{}, func(_ context.Context, s *server.Session) error { return errOf(io.ReadFull(s, make([]byte, 2))) })
	s := h.dial(adminSecret)
	check(t, errOf(s.Write([]byte{1})))
	wantCode(t, s.Close(), connect.CodeInvalidArgument, "unexpected EOF")
}

func TestBadFramesAreTheClientsFault(t *testing.T) {
	t.Parallel()
	h := host(t, server.Config{}, echo)
	transport := h.dialer(Options{}).duplex(new(http.Transport))
	for body, logged := range map[string]string{
		"\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x02\x10\x01": "code=ok", // empty, and an unknown field
		"\x00\x00":                     "code=invalid_argument",
		"\x00\x00\x00\x00\x09short":    "code=invalid_argument",
		"\x00\x00\x00\x00\x02\x0a\x7f": "code=invalid_argument",
		"\x01\x00\x00\x00\x01z":        "code=invalid_argument",
		"\x00\x7f\xff\xff\xff":         "code=resource_exhausted",
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, h.url+wire.SessionsSessionProcedure, strings.NewReader(body))
		check(t, err)
		req.Header = http.Header{"Content-Type": {"application/connect+proto"}, wire.ServiceHeader: {testService}}
		res, err := withToken{&http.Client{Transport: transport}, adminSecret}.Do(req)
		check(t, err)
		h.wantLog(logged)
		check(t, res.Body.Close())
	}
}

// Neither party reads, or neither writes, so only the context can free them.
func TestCancellingFreesBothSides(t *testing.T) {
	t.Parallel()
	for _, block := range []func(io.ReadWriter) error{
		func(s io.ReadWriter) error { return readByte(s) },
		func(s io.ReadWriter) error { return flood(s) },
	} {
		ended := make(chan error, 1)
		run := func(_ context.Context, s *server.Session) error {
			err := errors.Join(errOf(io.CopyN(s, s, 1)), block(s))
			ended <- err
			return err
		}
		h := host(t, server.Config{}, run)
		ctx, cancel := context.WithCancel(t.Context())
		s := dial(ctx, t, h.dialer(Options{Token: adminSecret}))
		check(t, ping(s))
		time.AfterFunc(50*time.Millisecond, cancel)
		if err := block(s); !errors.Is(err, context.Canceled) {
			t.Errorf("the client got %v", err)
		}
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the server got %v", err)
		}
		h.wantLog("INFO", "code=canceled")

		h = host(t, server.Config{RequestTimeout: 200 * time.Millisecond}, run)
		s = h.dial(adminSecret)
		_, _ = s.Write([]byte{1})
		if err := <-ended; !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the server got %v", err)
		}
		h.wantLog("code=deadline_exceeded", "up to 200ms")
	}
}

func TestCloseDoesNotWaitForLong(t *testing.T) {
	t.Parallel()
	h := host(t, server.Config{}, func(ctx context.Context, _ *server.Session) error { <-ctx.Done(); return ctx.Err() })
	if err := h.dial(adminSecret).Close(); !errors.Is(err, errUnfinished) {
		t.Errorf("Close = %v", err)
	}
	h.wantLog("code=canceled")
}

func TestComputingIsNotStalling(t *testing.T) {
	t.Parallel()
	const stall, large = 600 * time.Millisecond, 8 << 20
	// Each party leaves the other waiting, first to read and then to write.
	take := func(s io.ReadWriter, n int64) error {
		time.Sleep(stall * 3 / 2)
		return errOf(io.CopyN(io.Discard, s, n))
	}
	h := host(t, server.Config{StallTimeout: stall, QueueTimeout: stall / 4}, func(_ context.Context, s *server.Session) error {
		return errors.Join(errOf(s.Write([]byte{1})), take(s, large), errOf(s.Write(make([]byte, large))), readByte(s))
	})
	s := dial(t.Context(), t, h.dialer(impatient(stall)))
	check(t, errors.Join(take(s, 1), errOf(s.Write(make([]byte, large/2))), take(s, 0), errOf(s.Write(make([]byte, large/2)))))
	check(t, errors.Join(take(s, large), errOf(s.Write([]byte{1})), s.Close()))
	h.wantLog("code=ok")
}

func impatient(stall time.Duration) Options {
	transport := &http.Transport{HTTP2: &http.HTTP2Config{SendPingTimeout: stall / 4, PingTimeout: stall}}
	return Options{Token: adminSecret, Client: &http.Client{Transport: transport}}
}

func TestAVanishedPeerIsCutOff(t *testing.T) {
	t.Parallel()
	const stall = 600 * time.Millisecond
	h := host(t, server.Config{StallTimeout: stall}, echo)
	check(t, ping(h.dial(adminSecret)))
	h.severed.Store(true)
	h.wantLog("code=canceled")

	h = host(t, server.Config{}, echo)
	s := dial(t.Context(), t, h.dialer(impatient(stall)))
	check(t, ping(s))
	h.severed.Store(true)
	wantCode(t, readByte(s), connect.CodeUnavailable, "connection lost")
}

func TestShutdownEndsOnlyIdleSessions(t *testing.T) {
	t.Parallel()
	computed := make(chan struct{})
	h := host(t, server.Config{}, func(_ context.Context, s *server.Session) error {
		if err := errors.Join(errOf(io.CopyN(s, s, 1)), readByte(s)); err != nil {
			return err
		}
		<-computed
		return errOf(s.Write([]byte{1}))
	})
	idle, busy := h.dial(adminSecret), h.dial(adminSecret)
	check(t, errors.Join(ping(idle), ping(busy), errOf(busy.Write([]byte{1}))))
	go func() { _ = h.stop() }()
	wantCode(t, readByte(idle), connect.CodeUnavailable, "shutting down")
	close(computed)
	check(t, errors.Join(readByte(busy), busy.Close(), h.stop()))
}

// It is not parallel, because it counts goroutines.
func TestNothingOutlivesADialer(t *testing.T) {
	h := host(t, server.Config{}, echo)
	d := h.dialer(Options{Token: adminSecret})
	closed, open := dial(t.Context(), t, d), dial(t.Context(), t, d)
	check(t, errors.Join(ping(closed), ping(open), closed.Close(), d.Close()))
	for _, err := range []error{readByte(open), flood(open), flood(closed), errOf(d.Dial(t.Context(), testService))} {
		if !errors.Is(err, net.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	}
	stacks := make([]byte, 1<<20)
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		running := string(stacks[:runtime.Stack(stacks, true)])
		if !strings.Contains(running, "http2") && !strings.Contains(running, "connecthttp") && !strings.Contains(running, "server.(*Session)") {
			return
		} else if time.Since(start) > 20*time.Second {
			t.Fatal(running)
		}
	}
}

func BenchmarkSession(b *testing.B) {
	for _, test := range []struct {
		name     string
		up, down int
	}{{"ping-pong", 64, 64}, {"upload", 16 << 20, 1}, {"download", 1, 16 << 20}} {
		b.Run(test.name, func(b *testing.B) {
			s := host(b, server.Config{}, func(_ context.Context, s *server.Session) (err error) {
				for up, down := make([]byte, test.up), make([]byte, test.down); err == nil; {
					if _, err = io.ReadFull(s, up); err == nil {
						_, err = s.Write(down)
					}
				}
				return err
			}).dial(adminSecret)
			up, down := make([]byte, test.up), make([]byte, test.down)
			b.SetBytes(int64(test.up + test.down))
			b.ReportAllocs()
			for b.Loop() {
				if err := errors.Join(errOf(s.Write(up)), errOf(io.ReadFull(s, down))); err != nil {
					b.Fatal(err)
				}
			}
			check(b, s.Close())
		})
	}
}
