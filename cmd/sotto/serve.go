package main

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"path/filepath"
	"sync"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/internal/web"
	"github.com/sottodb/sotto/server"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve --data FOLDER|s3://BUCKET/PREFIX",
		Short: "Serve a store over HTTP",
		Long: `Serve a folder or a bucket, with no key, and print the server's URL once it listens.
With --etcd, be one node of a cluster on that bucket.

Every call needs a token. The server's own is SOTTO_TOKEN or else, for a folder, the
one in its admin.token, which is made on first use.`,
		Example: `  sotto serve --data /srv/sotto
  sotto serve --data /srv/sotto --listen :7400 --tls-cert cert.pem --tls-key key.pem
  sotto serve --data s3://bucket/prefix --etcd http://127.0.0.1:2379 --cache /var/cache/sotto`,
		Args: takes(0, 0),
	}
	var config server.Config
	address := listenFlags(cmd, "127.0.0.1:7400", &config.CertFile, &config.KeyFile)
	data := dataFlags(cmd)
	cmd.Flags().Func("cache", "this server's own `FOLDER` for what it scans of a bucket (default: in the cache folder)", setText(&data.cache))
	cmd.Flags().Func("peer-listen", "the `ADDRESS` to listen on for other nodes (default: a free port beside --listen)", setText(&config.PeerAddress))
	cmd.Flags().Func("advertise", "the `HOST` or HOST:PORT at which other nodes reach --peer-listen", setText(&config.Advertise))
	cmd.RunE = a.do(func(ctx context.Context, _ []string) error {
		if len(data.etcd) == 0 && config.PeerAddress+config.Advertise != "" {
			return wrongCall("--peer-listen and --advertise are for a cluster, which needs --etcd")
		}
		if web.IsBucket(data.location) {
			data.cache = cmp.Or(data.cache, filepath.Join(xdg.CacheHome, "sotto", "server"))
		}
		return a.withData(ctx, *data, func(store *server.Store) error {
			return a.serve(store, *address, config, func(listener net.Listener, config server.Config) error {
				return store.Serve(ctx, listener, config)
			})
		})
	})
	return cmd
}

func listenFlags(cmd *cobra.Command, address string, certFile, keyFile *string) *string {
	cmd.Flags().Func("listen", "the `ADDRESS` to listen on; port 0 takes a free one (default "+address+")", setText(&address))
	cmd.Flags().Func("tls-cert", "a `FILE` with a PEM certificate chain, to serve HTTPS", setText(certFile))
	cmd.Flags().Func("tls-key", "a `FILE` with the certificate's private key", setText(keyFile))
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return &address
}

// serve completes config with a token from store, and calls run on a listener.
func (a *app) serve(store *server.Store, address string, config server.Config, run func(net.Listener, server.Config) error) (err error) {
	config.Token, config.AllowPlainHTTP = accessToken(), a.allowPlainHTTP
	config.Logger = slog.New(slog.NewTextHandler(a.messages, nil))
	if config.Token == "" {
		var path string
		if config.Token, path, err = store.DefaultToken(); err != nil {
			return err
		}
		a.say("The access token is in %s. Clients take one from SOTTO_TOKEN, and `sotto token create` makes others.", path)
	}
	listener, err := a.listen(address, config.CertFile != "")
	if err != nil {
		return err
	}
	defer collectRarely()()
	return run(listener, config)
}

// serveSessions serves a protocol in place of a store, with the tokens of a folder.
func (a *app) serveSessions(ctx context.Context, folder, address string, config server.Config, service server.Service) error {
	return a.withData(ctx, data{location: folder}, func(store *server.Store) error {
		return a.serve(store, address, config, func(listener net.Listener, config server.Config) error {
			return store.ServeSessions(ctx, listener, config, service)
		})
	})
}

// listen returns a listener that prints its URL.
func (a *app) listen(address string, secure bool) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, hinted{err, "--listen takes a free HOST:PORT"}
	}
	scheme := "http"
	if secure {
		scheme = "https"
	}
	announce := sync.OnceFunc(func() {
		a.print("%s://%s", scheme, listener.Addr())
		a.out.Flush()
	})
	return announcing{listener, announce}, nil
}

// An announcing listener speaks up only when the server has accepted its settings.
type announcing struct {
	net.Listener
	announce func()
}

func (l announcing) Accept() (net.Conn, error) {
	l.announce()
	return l.Listener.Accept()
}
