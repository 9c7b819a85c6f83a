package link

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/wire"
)

// closePatience is how long Close waits for the server's last word.
const closePatience = 2 * time.Second

var (
	errFinished   = errors.New("the server has finished the session")
	errUnfinished = errors.New("the session was closed before the server had finished")
)

// A session is the client's end of a server.Session.
type session struct {
	ctx       context.Context
	cancel    context.CancelCauseFunc
	pipe      *wire.Pipe
	closeSend func() error

	reading sync.Mutex  // Write and Close also read, to learn how the session ended.
	settled atomic.Bool // The caller has been told how, or has closed it.
}

func (s *session) Read(p []byte) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	n, err := s.pipe.Read(p)
	return n, s.explain(err)
}

func (s *session) Write(p []byte) (int, error) {
	n, err := s.pipe.Write(p)
	if errors.Is(err, io.EOF) { // The reason comes the other way.
		if err = s.awaitEnd(); err == nil {
			err = errFinished
		}
		return n, err
	}
	return n, s.explain(err)
}

func (s *session) Close() error {
	defer s.cancel(net.ErrClosed)
	if s.settled.Swap(true) {
		return nil
	}
	// To cancel at once would look like a failure to the server, and could drop the last Write.
	_ = s.closeSend()
	defer time.AfterFunc(closePatience, func() { s.cancel(errUnfinished) }).Stop()
	return s.awaitEnd()
}

// awaitEnd drops what the server still sends, and returns nil if it then reports success.
func (s *session) awaitEnd() error {
	_, err := io.Copy(io.Discard, s)
	return err
}

func (s *session) explain(err error) error {
	if err == nil {
		return nil
	}
	s.settled.Store(true)
	switch {
	case errors.Is(err, io.EOF):
		return err
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	}
	// The server's own verdict has no cause, and always a known code.
	if e, ok := errors.AsType[*connect.Error](err); ok && (e.Unwrap() != nil || e.Code() == connect.CodeUnknown) {
		switch e.Code() {
		case connect.CodeInternal, connect.CodeUnknown, connect.CodeCanceled: // Connect's names for a lost connection
			err = connect.Errorf(connect.CodeUnavailable, "the session broke off: %s", e.Message()).WithCause(err)
		}
	}
	return peerError{sessionPeer, err}
}
