// Package gateway serves a store's collections over HTTP, in plaintext, to
// clients of Chroma's v2 API. It holds the key, so it belongs on the trusted
// side. docs/gateway.md is its reference.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/gateway/internal/chroma"
	"github.com/sottodb/sotto/gateway/internal/decide"
	"github.com/sottodb/sotto/gateway/internal/rest"
	"github.com/sottodb/sotto/gateway/internal/warm"
	"github.com/sottodb/sotto/server"
)

// Config says how to serve. Only Token is required.
type Config struct {
	// Token is what every call must bring, as X-Chroma-Token or as a bearer token.
	Token string
	// Hosts are the names to answer to, beside loopback's, the address that a
	// request reached, and the name that it asked a certificate for.
	Hosts []string
	// Logger gets the calls that fail by no fault of their caller. Nil logs nothing.
	Logger *slog.Logger
	// Encoders says where the web page's searches find their models. It may be nil.
	Encoders *encode.Options

	// CertFile, KeyFile and AllowPlainHTTP are as in [server.Config], and matter only to Serve.
	CertFile, KeyFile string
	AllowPlainHTTP    bool
}

// A Gateway is an [http.Handler] before one open store.
type Gateway struct {
	db      *sotto.DB
	config  Config
	handler http.Handler
}

// New returns a gateway, which never closes db.
func New(db *sotto.DB, config Config) (*Gateway, error) {
	if config.Token == "" {
		return nil, errors.New("a gateway needs a token")
	}
	store := warm.New(db)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	api := rest.NewRouter(config.Logger)
	chroma.Mount(api, store)
	mountPage(api, store, config)

	// Whatever is mounted here apart from the api needs no token.
	site := http.NewServeMux()
	site.Handle("/", pageFiles())
	for _, prefix := range []string{"/api/", "/sotto/v1/"} {
		site.Handle(prefix, needToken(api, config.Token))
	}
	site.Handle(decide.Prefix, decide.Handler(db, config.Logger, hasToken(config.Token)))
	return &Gateway{db, config, refuseForeign(site, config.Hosts)}, nil
}

// ServeHTTP answers one request. Unlike Serve, it neither insists on TLS,
// ends the calls of clients that stall, nor takes in enrolments.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.handler.ServeHTTP(w, r) }

// Serve answers on listener until ctx ends, lets running calls finish, and
// returns nil if they did. It always closes listener. Meanwhile it takes in
// what enrolment devices deliver.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	c := g.config
	var intake sync.WaitGroup
	defer intake.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	intake.Go(func() { decide.TakeIn(ctx, g.db, c.Logger) })
	return server.ServeHandler(ctx, listener, g, server.Config{
		Token: c.Token, Logger: c.Logger, CertFile: c.CertFile, KeyFile: c.KeyFile, AllowPlainHTTP: c.AllowPlainHTTP,
	})
}
