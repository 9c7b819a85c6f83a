package server

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sottodb/sotto/internal/peers"
)

// ErrPlainHTTP is Serve's refusal to show tokens to the network.
var ErrPlainHTTP = errors.New("plain HTTP beyond loopback would show access tokens to the network")

// Serve answers on listener until ctx ends, lets running calls finish, and
// returns nil if they did. It sweeps the store when it starts and then
// periodically. It always closes listener, and never the store. A store that
// was opened with etcd is a node of its cluster meanwhile.
func (s *Store) Serve(ctx context.Context, listener net.Listener, config Config) error {
	defer listener.Close()
	config, err := config.resolve()
	if err != nil {
		return err
	}
	if s.viewer == nil {
		return errNoCache
	}
	if _, err := transportSecurity(listener.Addr(), config); err != nil {
		return err // before anything is written
	}
	if s.cache != nil {
		// Other servers on the bucket would not learn of a store that appeared later.
		if err := s.backend.Init(ctx); err != nil {
			return err
		}
	}
	var node *peers.Node
	if s.roster != nil {
		var leave func()
		if node, leave, err = s.join(ctx, listener.Addr(), config); err != nil {
			return err
		}
		defer leave()
	}

	var chores sync.WaitGroup
	defer chores.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	chores.Go(func() {
		every(ctx, config.SweepInterval, func() {
			s.sweeper.scheduleAll(ctx, func(collection string) bool { return node.Owns(sha256.Sum256([]byte(collection))) })
		})
	})
	if s.cache != nil {
		trimmer := &trimmer{Store: s, node: node, idle: min(config.SweepInterval, time.Minute)}
		chores.Go(func() { every(ctx, trimmer.idle, func() { trimmer.trim(ctx) }) })
	}
	return site{handler: s.handler(config, node), logged: []any{"store", s.backend.Location()}}.serve(ctx, listener, config)
}

// every does a chore now, and then at intervals until ctx ends.
func every(ctx context.Context, interval time.Duration, chore func()) {
	for ctx.Err() == nil {
		chore()
		select {
		case <-time.After(interval):
		case <-ctx.Done():
		}
	}
}

// ServeHandler is [Store.Serve] for another handler, with the same rules for TLS,
// stalled clients and shutting down. The handler must check the token itself.
func ServeHandler(ctx context.Context, listener net.Listener, handler http.Handler, config Config) error {
	defer listener.Close()
	config, err := config.resolve()
	if err != nil {
		return err
	}
	return site{handler: withDeadlines(handler, config)}.serve(ctx, listener, config)
}

// A site is what differs between the kinds of server.
type site struct {
	handler http.Handler
	pings   bool // to find vanished clients, where silence proves nothing
	logged  []any
}

func (s site) serve(ctx context.Context, listener net.Listener, config Config) error {
	tlsConfig, err := transportSecurity(listener.Addr(), config)
	if err != nil {
		return err
	}
	server := httpServer(tlsConfig, s.handler, config)
	defer server.Close()
	if s.pings {
		// Most of the time goes to the answer, which may queue behind data.
		server.HTTP2.SendPingTimeout = config.StallTimeout / 4
		server.HTTP2.PingTimeout = config.StallTimeout - server.HTTP2.SendPingTimeout
	}

	secure := server.TLSConfig != nil
	config.Logger.Info("serving", append([]any{"address", listener.Addr().String(), "tls", secure}, s.logged...)...)
	stopped := make(chan error, 1)
	go func() {
		if secure {
			stopped <- server.ServeTLS(listener, "", "")
		} else {
			stopped <- server.Serve(listener)
		}
	}()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
		return shutDown(server, config)
	}
}

func shutDown(server *http.Server, config Config) error {
	config.Logger.Info("shutting down")
	ctx, cancel := context.WithTimeout(context.Background(), config.ShutdownTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		return fmt.Errorf("calls were cut off after %v of shutting down: %w", config.ShutdownTimeout, err)
	}
	return nil
}

func httpServer(tlsConfig *tls.Config, handler http.Handler, config Config) *http.Server {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	const streams, streamWindow = 64, 1 << 20
	return &http.Server{
		Handler:           handler,
		TLSConfig:         tlsConfig,
		Protocols:         protocols,
		ReadHeaderTimeout: min(config.StallTimeout, 10*time.Second),
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:      streams,
			MaxReceiveBufferPerStream: streamWindow,
			// With less, the unread bodies of queued calls would block the running ones.
			MaxReceiveBufferPerConnection: streams * streamWindow,
			WriteByteTimeout:              config.StallTimeout,
		},
	}
}

// transportSecurity returns nil if plain HTTP is wanted and acceptable.
func transportSecurity(address net.Addr, config Config) (*tls.Config, error) {
	switch {
	case config.CertFile == "" && config.KeyFile == "":
		if !config.AllowPlainHTTP && !isLocal(address) {
			return nil, fmt.Errorf("cannot serve on %v: %w", address, ErrPlainHTTP)
		}
		return nil, nil
	case config.CertFile == "" || config.KeyFile == "":
		return nil, errors.New("TLS needs both a certificate and its key")
	}
	certificate, err := tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("load the TLS certificate: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

func isLocal(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback() || address.Network() == "unix"
}
