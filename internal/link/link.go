// Package link is the client's end of the store protocol and of sessions. It trusts
// nothing that it receives: objects are checked against their names and bounded in size.
package link

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/sottodb/sotto/internal/pulse"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/web"
	"github.com/sottodb/sotto/internal/wire"
	"github.com/sottodb/sotto/server"
)

// A Link is a connection to one store. It is safe for concurrent use.
type Link struct {
	// Remote is false for a store in this process.
	Remote bool

	// addresses are the store's URLs or its absolute path, each in one spelling, in order.
	addresses []string
	routes    []*route
	current   atomic.Int32 // the route that last worked
	cache     string       // empty for a store in this process
	close     func() error
	// ended is closed once all the leases that were told to end have. A WaitGroup
	// would not do: one may not be added to while another call waits for it.
	ended atomic.Pointer[chan struct{}]
}

// Options are the settings for a remote store or a server of sessions.
type Options struct {
	Token          string
	RootCAs        *x509.CertPool
	Client         *http.Client
	AllowPlainHTTP bool
	CacheFolder    string
}

// Open connects to a URL, or to several with commas between them, or opens a folder. It does not use the network.
func Open(store string, o Options) (*Link, error) {
	if strings.Contains(store, "://") {
		return openRemote(store, o)
	}
	if store == "" {
		return nil, errors.New("no store given: name a folder or a server's URL")
	}
	folder, err := filepath.Abs(store)
	if err != nil {
		return nil, err
	}
	embedded, err := server.Open(store)
	if err != nil {
		return nil, err
	}
	l := &Link{addresses: []string{folder}, close: embedded.Close}
	l.routes = []*route{{rpc: l.watchable(embedded.Local())}}
	return l, nil
}

func openRemote(store string, o Options) (*Link, error) {
	if web.IsBucket(store) {
		return nil, errors.New("a store in a bucket is reached through a server: give that server's URL")
	}
	l := &Link{Remote: true, cache: o.CacheFolder, close: func() error { return nil }}
	for given := range strings.FieldsSeq(strings.ReplaceAll(store, ",", " ")) {
		address, err := storePeer.checkURL(given, o)
		if err != nil {
			return nil, err
		}
		l.addresses = append(l.addresses, address)
	}
	slices.Sort(l.addresses)
	if l.addresses = slices.Compact(l.addresses); len(l.addresses) > maxAddresses {
		return nil, fmt.Errorf("a store may be given %d addresses, not %d: any one node reaches the others", maxAddresses, len(l.addresses))
	}
	c := newClient(o)
	if o.Client == nil {
		l.close = func() error { c.client.CloseIdleConnections(); return nil }
	}
	for _, address := range l.addresses {
		transport := connecthttp.NewTransport(c, address,
			connecthttp.WithCompressors(), connecthttp.WithReadMaxBytes(wire.MaxHeadBytes+wire.ChunkBytes))
		l.routes = append(l.routes, &route{l.watchable(connect.NewClient(transport)), pulse.Monitor{Client: c, URL: address}})
	}
	l.current.Store(rand.Int32N(int32(len(l.routes)))) // so that clients spread over the nodes
	return l, nil
}

// Close waits for leases that are ending, and releases the store.
func (l *Link) Close() error {
	l.awaitEnds(context.Background())
	return l.close()
}

func (l *Link) awaitEnds(ctx context.Context) {
	if ended := l.ended.Load(); ended != nil {
		select {
		case <-*ended:
		case <-ctx.Done():
		}
	}
}

// List names the collections that the store admits to.
func (l *Link) List(ctx context.Context) ([]string, error) {
	res, err := ask(ctx, l.call, wire.StoreClient.List, &wire.ListRequest{})
	return checkedNames(res, err)
}

func checkedNames(res *wire.ListResponse, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	for _, name := range res.Collections {
		if err := wire.CheckCollection(name); err != nil {
			return nil, fmt.Errorf("%w: %w", seal.ErrDamaged, err)
		}
	}
	return res.Collections, nil
}

// Drop deletes a collection and its cache, and reports whether there was one. It is for a
// collection too damaged to give a lease: see [Lease.Drop].
func (l *Link) Drop(ctx context.Context, collection string) (bool, error) {
	l.awaitEnds(ctx) // our own leases would hold the clean-up back
	_, err := ask(ctx, l.callOnce, wire.StoreClient.Drop, &wire.DropRequest{Collection: collection})
	if err != nil && connect.CodeOf(err) != connect.CodeNotFound {
		return false, err
	}
	l.Prune(collection, nil)
	return err == nil, nil
}

// explain maps a store's failure to the errors that callers test for.
func explain(ctx context.Context, err error) error {
	switch code := connect.CodeOf(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case code == connect.CodeDataLoss, code == connect.CodeNotFound:
		return fmt.Errorf("%w: %w", seal.ErrDamaged, peerError{storePeer, err})
	}
	return peerError{storePeer, err}
}

// A stream is a response of several messages.
type stream[T any] interface {
	Receive() (*T, error)
	Close() error
}

// drain hands each message to use, and closes the stream.
func drain[T any](ctx context.Context, s stream[T], use func(*T) error) error {
	defer s.Close()
	for {
		message, err := s.Receive()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return explain(ctx, err)
		}
		if err := use(message); err != nil {
			return err
		}
	}
}
