package classify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/mpc"
)

const (
	// linger keeps a session for the next call, which saves its setup, without holding
	// one of the server's places for long.
	linger = 2 * time.Second
	// lifetime is well within the time that a server gives one call.
	lifetime = 5 * time.Minute
)

// Traffic is what a client has exchanged with the owner to classify.
type Traffic struct{ Sent, Received, RoundTrips int64 }

// sessions is a client's pool.
type sessions struct {
	dialer *link.Dialer

	mu   sync.Mutex
	idle []*session

	sent, received, roundTrips atomic.Int64
}

// A session is a channel that counts its traffic.
type session struct {
	pool    *sessions
	channel io.ReadWriteCloser
	party   *mpc.Party // nil until its setup
	abort   context.CancelCauseFunc
	opened  time.Time
	expiry  *time.Timer

	held    []byte
	waiting bool // for the answer to a Write
}

// hold keeps a header for the next message, to save it a packet.
func (s *session) hold(header []byte) { s.held = append(s.held, header...) }

func (s *session) Write(b []byte) (int, error) {
	message := b
	if len(s.held) > 0 {
		message, s.held = slices.Concat(s.held, b), nil
	}
	s.waiting = true
	s.pool.sent.Add(int64(len(message)))
	if _, err := s.channel.Write(message); err != nil {
		return 0, err
	}
	return len(b), nil
}

func (s *session) Read(b []byte) (int, error) {
	if len(s.held) > 0 {
		if _, err := s.Write(nil); err != nil {
			return 0, err
		}
	}
	if s.waiting {
		s.waiting = false
		s.pool.roundTrips.Add(1)
	}
	n, err := s.channel.Read(b)
	s.pool.received.Add(int64(n))
	return n, err
}

func (s *session) close() {
	_ = s.channel.Close() // Its last batch has had its answer or its error.
	s.abort(nil)
}

// during lets ctx cut the session off while use runs. After an error, the session is closed.
func (s *session) during(ctx context.Context, use func() error) error {
	stop := context.AfterFunc(ctx, func() { s.abort(context.Cause(ctx)) })
	err := use()
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		s.close()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the server stopped in the middle of the protocol: %w", err)
	}
	return err
}

func (s *session) old() bool { return time.Since(s.opened) > lifetime }

// keep gives a session back, for the next call to take.
func (p *sessions) keep(s *session) {
	if s.old() {
		s.close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
	s.expiry = time.AfterFunc(linger, func() {
		if p.remove(s) {
			s.close()
		}
	})
}

func (p *sessions) take() (*session, error) {
	if s := p.pop(); s != nil {
		return s, nil
	}
	ctx, abort := context.WithCancelCause(context.Background())
	channel, err := p.dialer.Dial(ctx, ownerService)
	if err != nil {
		abort(nil)
		return nil, err
	}
	return &session{pool: p, channel: channel, abort: abort, opened: time.Now()}, nil
}

func (p *sessions) pop() (s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		s, p.idle = p.idle[last], p.idle[:last]
		s.expiry.Stop()
	}
	return s
}

func (p *sessions) remove(s *session) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := len(p.idle)
	p.idle = slices.DeleteFunc(p.idle, func(other *session) bool { return other == s })
	return len(p.idle) < before
}

// Traffic returns the totals so far, without the transport's framing.
func (p *sessions) Traffic() Traffic {
	return Traffic{p.sent.Load(), p.received.Load(), p.roundTrips.Load()}
}

// Close ends the client's sessions, and any call that is running.
func (p *sessions) Close() error {
	for s := p.pop(); s != nil; s = p.pop() {
		s.close()
	}
	return p.dialer.Close()
}
