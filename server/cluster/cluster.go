// Package cluster opens a store in an S3 bucket: for one server, or with etcd for
// many. docs/cluster.md says how to run them.
package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/bucket"
	"github.com/sottodb/sotto/internal/etcd"
	"github.com/sottodb/sotto/internal/peers"
	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/web"
	"github.com/sottodb/sotto/server"
)

// ErrNeedsEtcd reports a store that was made with etcd, and is opened without.
var ErrNeedsEtcd = bucket.ErrNeedsEtcd

// Options say how to reach a store, beyond what the environment does.
type Options struct {
	// Etcd lists the URLs of etcd's members. A store is always opened with the etcd that it
	// was made with, or always without. TLS files and a password come from etcdctl's variables.
	Etcd []string
	// Cache is a folder for this process alone. Serving needs it; tokens and backups do not.
	Cache string
	// AllowPlainHTTP permits S3 and etcd beyond loopback without TLS, which lets the
	// network make itself a token.
	AllowPlainHTTP bool
}

// Open opens the store at s3://BUCKET/PREFIX, with the usual AWS settings. An empty
// prefix is an empty store, and is left alone until it is served or written to.
func Open(ctx context.Context, url string, o Options) (*server.Store, error) {
	client, err := bucket.Dial(ctx, url)
	if err != nil {
		return nil, err
	}
	if client.Endpoint() != "" {
		if _, err := o.check("the S3 endpoint", client.Endpoint()); err != nil {
			return nil, err
		}
	}
	var outside bucket.Outside
	var roster peers.Roster
	if len(o.Etcd) > 0 {
		coordinator, err := o.dialEtcd(client.Name)
		if err != nil {
			return nil, err
		}
		outside, roster = coordinator, coordinator
	}
	backend, err := bucket.Open(ctx, client, outside)
	if err != nil {
		return nil, err
	}
	var cache *storage.Cache
	if o.Cache != "" {
		if cache, err = storage.OpenCache(o.Cache, backend); err != nil {
			backend.Close()
			return nil, err
		}
	}
	return server.OpenBackend(backend, cache, roster), nil
}

func (o Options) dialEtcd(store string) (_ *etcd.Client, err error) {
	endpoints := make([]string, len(o.Etcd))
	for i, address := range o.Etcd {
		if endpoints[i], err = o.check("etcd's URL", address); err != nil {
			return nil, err
		}
		// etcd's client takes the first one's scheme for all.
		if endpoints[i][:len("https")] != endpoints[0][:len("https")] {
			return nil, errors.New("etcd's URLs mix http and https")
		}
	}
	return etcd.Dial(endpoints, store)
}

// check returns an address in one spelling, if it is safe to use.
func (o Options) check(what, address string) (string, error) {
	u, ok := web.Parse(address)
	if !ok {
		return "", fmt.Errorf("%s has the form http://HOST:PORT or https://HOST:PORT, with no password or query", what)
	}
	if web.Exposed(u) && !o.AllowPlainHTTP {
		return "", fmt.Errorf("%s, %s: %w", what, u.Host, server.ErrPlainHTTP)
	}
	return u.String(), nil
}
