package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/sottodb/sotto/internal/quota"
	"github.com/sottodb/sotto/internal/wire"
)

// A Service is the server's side of a two-party protocol.
type Service struct {
	// Name, such as "classify/1", is what a client must ask for.
	Name string
	// Quota is the rows a day for each token without a quota of its own,
	// Config.Token included. If it is zero, those may spend nothing.
	Quota int
	// Run serves one session, beside others, and should return soon after ctx ends.
	// The client is told its error, so that must hold no secret. Returning the
	// io.EOF of a Read counts as success. See also ErrMalformed.
	Run func(ctx context.Context, s *Session) error
}

// ServeSessions is like [Store.Serve], but serves sessions in place of the store,
// whose folder only supplies the tokens. A token needs the read role or above, and
// must not be limited to collections.
//
// Sessions count against Config.MaxScans, of which one token gets at most half.
// Either party may compute for as long as Config.RequestTimeout allows, since
// Config.StallTimeout only bounds how long a client leaves pings unanswered.
// Shutting down ends the sessions that wait a second or two for their client.
func (s *Store) ServeSessions(ctx context.Context, listener net.Listener, config Config, service Service) error {
	defer listener.Close()
	config, err := config.resolve()
	if err != nil {
		return err
	}
	if service.Name == "" || service.Run == nil || service.Quota < 0 {
		return errors.New("a service needs a name, a function to run and a quota that is not negative")
	}
	h := &host{service: service, serving: ctx, timeout: config.RequestTimeout, lanes: newLanes(config)}
	h.gate = newGate(s, nil, config, h.admit)
	rpc := connect.NewServer(h.gate.intercept, s.explainErrors)
	wire.RegisterSessionsHandler(rpc, h)

	mux := h.gate.newMux()
	connecthttp.Mount(mux, rpc, wire.PipeOptions()...)
	turnAway(mux, wire.StoreName, fmt.Sprintf("this server is not a store: it serves %s", service.Name))
	return site{handler: withDeadlines(mux, config), pings: true, logged: []any{"service", service.Name}}.serve(ctx, listener, config)
}

// A host implements wire.SessionsHandler.
type host struct {
	service Service
	serving context.Context // ends when shutting down begins
	timeout time.Duration
	gate    *gate
	lanes   lanes
	quotas  quota.Ledger
	shares  sync.Map // from a token's id to its own lane, which comes before that of all scans
}

// admit calls run once the caller may have the session that it asks for, and its turn has come.
func (h *host) admit(ctx context.Context, _ string, run func() error) error {
	caller := callerOf(ctx)
	if !caller.opensSessions() {
		return connect.Errorf(connect.CodePermissionDenied, "token %s cannot open sessions, which need %s", caller.Label, sessionRights)
	}
	if asked := requestHeader(ctx, wire.ServiceHeader); asked != h.service.Name {
		return connect.Errorf(connect.CodeUnimplemented, "this server serves %s, not %.60q", h.service.Name, asked)
	}
	share, _ := h.shares.LoadOrStore(caller.id, make(chan struct{}, max(cap(h.lanes.scans)/2, 1)))
	expired := time.After(h.lanes.patience)
	return h.lanes.queue(ctx, share.(chan struct{}), "sessions of one token", expired, func() error {
		return h.lanes.queue(ctx, h.lanes.scans, "sessions", expired, run)
	})
}

func (h *host) Session(ctx context.Context, stream wire.SessionsSessionServerStream) error {
	caller := callerOf(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer allowPauses(ctx)()

	s := &Session{
		ctx:    ctx,
		caller: caller,
		pipe:   stream.Pipe(),
		quota:  h.quotas.Of(caller.id, cmp.Or(caller.Quota, h.service.Quota)),
		authenticate: func() error {
			_, err := h.gate.authenticate(ctx, requestHeader(ctx, "Authorization"))
			return err
		},
	}
	defer context.AfterFunc(h.serving, func() {
		s.awaitIdle(time.Second)
		cancel(connect.NewError(connect.CodeUnavailable, "the server is shutting down"))
	})()
	err := s.verdict(recovering(func() error { return h.service.Run(ctx, s) }))
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return connect.Errorf(connect.CodeDeadlineExceeded, "the session ran out of time: this server allows up to %v", h.timeout)
	}
	return err
}
