package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/quota"
	"github.com/sottodb/sotto/internal/wire"
)

// ErrMalformed is for Service.Run to wrap when its client has broken the
// protocol. The failure then counts as the client's, with the code InvalidArgument.
var ErrMalformed = errors.New("the client sent something malformed")

// A Session is an io.ReadWriter to one authenticated client. One Read may run
// beside one Write, and neither may outlast Service.Run. Both fail once Run's context ends.
type Session struct {
	ctx          context.Context
	caller       Token
	pipe         *wire.Pipe
	quota        quota.Quota
	authenticate func() error
	reads        atomic.Uint64 // counts starts and ends, so it is odd during a Read
	hungUp       atomic.Bool
}

// Caller returns the role of the client's token, and an id that no other token has or has had.
func (s *Session) Caller() (id string, role Role) { return s.caller.id, s.caller.Role }

// Read returns io.EOF once the client has closed the session.
func (s *Session) Read(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	s.reads.Add(1)
	defer s.reads.Add(1)
	n, err := s.pipe.Read(p)
	if errors.Is(err, io.EOF) {
		s.hungUp.Store(true)
		return n, err
	}
	return n, s.blameClient(err, connect.CodeInvalidArgument)
}

// Write sends p at once. It blocks while the client is too far behind.
func (s *Session) Write(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	n, err := s.pipe.Write(p)
	return n, s.blameClient(err, connect.CodeCanceled)
}

// blameClient gives code to a broken stream, which Connect would call our fault.
func (s *Session) blameClient(err error, code connect.Code) error {
	switch {
	case err == nil:
		return nil
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case connect.CodeOf(err) == connect.CodeInternal, connect.CodeOf(err) == connect.CodeUnknown:
		return recode(err, code)
	}
	return err
}

// Spend checks again that the token is valid, and then takes rows from its quota,
// all or nothing. A refusal has the code ResourceExhausted.
func (s *Session) Spend(rows int) error {
	if err := s.authenticate(); err != nil {
		return err
	}
	if rows < 0 {
		return invalid("cannot spend %d rows", rows)
	}
	if s.quota.Take(rows) {
		return nil
	}
	outlook := "will never fit at once"
	if rows <= s.quota.PerDay() {
		outlook = fmt.Sprintf("will fit in %v", s.quota.Until(rows).Truncate(time.Second)+time.Second)
	}
	return connect.Errorf(connect.CodeResourceExhausted, "the token's quota of rows is %d a day, with %d left: %d %s",
		s.quota.PerDay(), s.quota.Left(), rows, outlook)
}

// Left is the number of rows that the token could spend now.
func (s *Session) Left() int {
	if s.authenticate() != nil {
		return 0
	}
	return s.quota.Left()
}

// awaitIdle returns when one Read has lasted for between one and two periods, or the session is over.
func (s *Session) awaitIdle(period time.Duration) {
	for {
		before := s.reads.Load()
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(period):
		}
		if before%2 == 1 && s.reads.Load() == before {
			return
		}
	}
}

// verdict turns what Service.Run returned into what the client and the log are told.
func (s *Session) verdict(err error) error {
	_, panicked := errors.AsType[*panicError](err)
	coded, hasCode := errors.AsType[*connect.Error](err)
	switch {
	case err == nil:
		return nil
	case panicked:
		// The panic's value, such as an index, may tell of the service's secrets.
		return connect.NewError(connect.CodeInternal, "the service panicked: the server's log says why").WithCause(err)
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case hasCode:
		return recode(err, coded.Code())
	case errors.Is(err, ErrMalformed), s.hungUp.Load() && errors.Is(err, io.ErrUnexpectedEOF):
		return recode(err, connect.CodeInvalidArgument)
	case s.hungUp.Load() && errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// recode keeps all of err's words, where Connect would send only those of a wrapped *connect.Error.
func recode(err error, code connect.Code) error {
	message := err.Error()
	if coded, ok := errors.AsType[*connect.Error](err); ok {
		message = strings.Replace(message, coded.Error(), coded.Message(), 1)
	}
	return connect.NewError(code, message).WithCause(err)
}
