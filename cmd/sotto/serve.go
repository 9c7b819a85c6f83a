package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/server"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve --data FOLDER",
		Short: "Serve a store over HTTP",
		Long: `Serve a folder, with no key, and print the server's URL once it listens. Every call
needs a token. The server's own is SOTTO_TOKEN or else the one in admin.token in
the folder, which is made on first use.`,
		Example: `  sotto serve --data /srv/sotto
  sotto serve --data /srv/sotto --listen :7400 --tls-cert cert.pem --tls-key key.pem`,
		Args: takes(0, 0),
	}
	var config server.Config
	address := listenFlags(cmd, "127.0.0.1:7400", &config.CertFile, &config.KeyFile)
	a.onData(cmd, func(ctx context.Context, store *server.Store, _ []string) error {
		return a.serve(store, *address, config, func(listener net.Listener, config server.Config) error {
			return store.Serve(ctx, listener, config)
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
	return withFolder(folder, func(store *server.Store) error {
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

// onData gives a command the flag --data, and a body that works on that folder.
func (a *app) onData(cmd *cobra.Command, work func(ctx context.Context, store *server.Store, args []string) error) *cobra.Command {
	var folder string
	cmd.Flags().Func("data", "the `FOLDER` of the server's store", setText(&folder))
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		if folder == "" {
			return wrongCall("give the store's folder with --data")
		}
		return withFolder(folder, func(store *server.Store) error { return work(ctx, store, args) })
	})
	return cmd
}

// withFolder opens the keyless side of a store for as long as use runs.
func withFolder(folder string, use func(*server.Store) error) error {
	if err := refuseURL(folder); err != nil {
		return err
	}
	store, err := server.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(use(store), store.Close())
}

func refuseURL(folder string) error {
	if isURL(folder) {
		return wrongCall("this command works on folders, not URLs: run it on the server's machine")
	}
	return nil
}
