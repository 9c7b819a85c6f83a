package server

import (
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/sottodb/sotto/internal/peers"
	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// Handler returns the store's HTTP interface: its RPCs and /metrics, which need
// a token, and /healthz, which does not. Unlike Serve, it neither insists on TLS
// nor sweeps periodically, and it joins no cluster.
func (s *Store) Handler(config Config) (http.Handler, error) {
	config, err := config.resolve()
	if err != nil {
		return nil, err
	}
	return s.handler(config, nil), nil
}

func (s *Store) handler(config Config, node *peers.Node) http.Handler {
	s.sweeper.logger.Store(config.Logger)
	g := newGate(s, node, config, newLanes(config).run)
	mux := g.newMux()
	mount(mux, &service{Store: s, sendCopies: true, node: node}, g.intercept)
	turnAway(mux, wire.SessionsName, "this server is a store, and serves no model or other session")
	return withDeadlines(mux, config)
}

func mount(mux *http.ServeMux, s *service, admit connect.ServerInterceptor) {
	rpc := connect.NewServer(admit, s.explainErrors)
	wire.RegisterStoreHandler(rpc, s)
	connecthttp.Mount(mux, rpc,
		connecthttp.WithCodecs(newCodec()),
		connecthttp.WithCompressors(), // Ciphertext does not compress.
		connecthttp.WithConditionalOptions(func(spec connect.Spec) []connecthttp.Option {
			return []connecthttp.Option{connecthttp.WithReadMaxBytes(maxRequestBytes(spec.Procedure))}
		}))
}

// turnAway tells the clients of an RPC service that they have the wrong kind of server.
func turnAway(mux *http.ServeMux, service, reason string) {
	writer := connecthttp.NewErrorWriter()
	mux.HandleFunc("POST /"+service+"/", func(w http.ResponseWriter, r *http.Request) {
		_ = writer.Write(w, r, connect.NewError(connect.CodeUnimplemented, reason))
	})
}

// newMux has the routes of every kind of server.
func (g *gate) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", g.store.health)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if _, err := g.authenticate(r.Context(), r.Header.Get("Authorization")); err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "a valid access token is needed", http.StatusUnauthorized)
			return
		}
		g.metrics.ServeHTTP(w, r)
	})
	return mux
}

func (s *Store) health(w http.ResponseWriter, _ *http.Request) {
	if s.closed.Load() {
		http.Error(w, "closed", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

// A gate stands between the network and the service.
type gate struct {
	store     *Store
	logger    *slog.Logger
	adminHash []byte
	admit     admission
	metrics   *metrics
}

// An admission runs an authenticated call in its turn, or refuses it.
type admission func(ctx context.Context, procedure string, run func() error) error

func newGate(s *Store, node *peers.Node, config Config, admit admission) *gate {
	return &gate{store: s, logger: config.Logger, adminHash: hashSecret(config.Token), admit: admit, metrics: newMetrics(s, node)}
}

func requestHeader(ctx context.Context, name string) string {
	info, _ := connect.CallInfoForServerContext(ctx)
	return info.RequestHeader().Get(name)
}

// intercept runs before any of the request's body is read.
func (g *gate) intercept(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		start := time.Now()
		info, _ := connect.CallInfoForServerContext(ctx)
		caller, err := g.authenticate(ctx, requestHeader(ctx, "Authorization"))
		if err == nil {
			ctx = withCaller(ctx, caller)
			err = explain(g.admit(ctx, spec.Procedure, func() error {
				g.metrics.running.Inc()
				defer g.metrics.running.Dec()
				return next(ctx, spec, stream)
			}))
			// A session's client would wait for an answer before it ended its request.
			if err != nil && spec.StreamType != connect.StreamTypeBidi {
				discardBody(ctx)
			}
		}
		g.record(ctx, path.Base(spec.Procedure), caller, info.PeerAddr, time.Since(start), err)
		return err
	}
}

func (g *gate) authenticate(ctx context.Context, authorization string) (Token, error) {
	scheme, secret, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return Token{}, connect.NewError(connect.CodeUnauthenticated, "this server needs an access token")
	}
	hash := hashSecret(secret)
	if subtle.ConstantTimeCompare(hash, g.adminHash) == 1 {
		return admin, nil
	}
	token, found, err := g.store.lookUpToken(ctx, hash)
	if err != nil {
		// The caller is still a stranger, so the cause goes only to the log.
		g.logger.Error("cannot read the tokens", "error", err)
		code := connect.CodeInternal
		if errors.Is(err, storage.ErrUnavailable) {
			code = connect.CodeUnavailable
		}
		return Token{}, connect.NewError(code, "the server cannot read its tokens")
	}
	if !found {
		return Token{}, connect.NewError(connect.CodeUnauthenticated, "the access token is wrong or was revoked")
	}
	return token, nil
}

// record counts and logs a finished call.
func (g *gate) record(ctx context.Context, method string, caller Token, peer string, took time.Duration, err error) {
	code, level := "ok", slog.LevelDebug
	if err != nil {
		code, level = connect.CodeOf(err).String(), logLevel(connect.CodeOf(err))
	}
	g.metrics.observe(method, code, took)
	if !g.logger.Enabled(ctx, level) {
		return
	}
	attrs := []any{"method", method, "code", code, "caller", caller.Label, "peer", peer, "duration", took}
	if err != nil {
		attrs = append(attrs, "error", err.Error())
	}
	if panicked, ok := errors.AsType[*panicError](err); ok {
		attrs = append(attrs, "panic", panicked.value, "stack", string(panicked.stack))
	}
	g.logger.Log(ctx, level, "call", attrs...)
}

func logLevel(code connect.Code) slog.Level {
	switch code {
	case connect.CodeInternal, connect.CodeDataLoss:
		return slog.LevelError
	case connect.CodeCanceled, connect.CodeNotFound:
		return slog.LevelInfo
	}
	return slog.LevelWarn
}
