package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/peers"
)

// fellow stands for the other nodes of a cluster, which have checked their own callers.
var fellow = Token{Label: "(node)", Role: RoleRead}

// join makes the store a node of its cluster. When ctx ends, the others stop sending it
// work. It has until leave is called to finish what they have sent.
func (s *Store) join(ctx context.Context, clients net.Addr, config Config) (_ *peers.Node, leave func(), _ error) {
	host, _, _ := net.SplitHostPort(clients.String())
	listener, err := net.Listen("tcp", cmp.Or(config.PeerAddress, net.JoinHostPort(host, "0")))
	if err != nil {
		return nil, nil, fmt.Errorf("listen for other nodes: %w", err)
	}
	address, err := advertised(listener.Addr().(*net.TCPAddr), config.Advertise)
	var node *peers.Node
	if err == nil {
		node, err = peers.Join(ctx, s.roster, s.cache.ID, address, config.Logger)
	}
	if err != nil {
		listener.Close()
		return nil, nil, err
	}
	config.Logger.Info("joined the cluster", "address", address, "nodes", node.Answering())

	server := httpServer(nil, node.Guard(s.peerHandler(config)), config)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(tls.NewListener(listener, node.ServerTLS())) })
	stop := context.AfterFunc(ctx, node.Resign)
	return node, func() {
		stop()
		node.Close()
		ctx, cancel := context.WithTimeout(context.Background(), config.ShutdownTimeout)
		defer cancel()
		_ = server.Shutdown(ctx) // whatever is cut off, another node does
		server.Close()
		serving.Wait()
	}, nil
}

func advertised(listening *net.TCPAddr, given string) (string, error) {
	if _, _, err := net.SplitHostPort(given); err == nil {
		return given, nil
	}
	host, err := given, error(nil)
	if host == "" && listening.IP.IsUnspecified() {
		host, err = os.Hostname()
	}
	return net.JoinHostPort(cmp.Or(host, listening.IP.String()), strconv.Itoa(listening.Port)), err
}

// peerHandler scans all that it is asked to. It has lanes of its own, or nodes whose
// lanes were full of their clients' scans would wait for each other.
func (s *Store) peerHandler(config Config) http.Handler {
	lanes, mux := newLanes(config), http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.health)
	mount(mux, &service{Store: s, sendCopies: true}, func(next connect.ServerFunc) connect.ServerFunc {
		return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
			return lanes.run(ctx, spec.Procedure, func() error { return next(withCaller(ctx, fellow), spec, stream) })
		}
	})
	return withDeadlines(mux, config)
}
