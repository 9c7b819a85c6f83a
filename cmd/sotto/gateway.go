package main

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway"
)

func (a *app) gatewayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Serve Chroma's API, with your key",
		Long: `Serve the store's collections to Chroma's clients, and print the URL once it listens.
The gateway holds the key and answers in plaintext, so run it on a machine that you
trust. Every call needs its token: SOTTO_GATEWAY_TOKEN, or else one that it makes.`,
		Example: `  sotto gateway
  sotto gateway --store https://sotto.example.org:7400 --listen 127.0.0.1:0`,
		Args: takes(0, 0),
	}
	var config gateway.Config
	address := listenFlags(cmd, "127.0.0.1:8000", &config.CertFile, &config.KeyFile)
	cmd.Flags().StringSliceVar(&config.Hosts, "allow-host", nil, "also answer requests for this host `NAME`")
	untilEOF := cmd.Flags().Bool("until-stdin-closes", false, "stop when standard input ends, and so with the parent process")
	a.revealReadsFlag(cmd)
	a.modelFlags(cmd)
	cmd.RunE = a.do(func(ctx context.Context, _ []string) (err error) {
		if a.key, err = a.keyFor(ctx, "", mayCreate); err != nil {
			return err
		}
		if *untilEOF {
			ctx = untilEnd(ctx, os.Stdin)
		}
		return a.withDB(a.key, func(db *sotto.DB) error { return a.gateway(ctx, db, *address, config) })
	})
	return cmd
}

func (a *app) gateway(ctx context.Context, db *sotto.DB, address string, config gateway.Config) error {
	// A wrong address or token for the store should stop the gateway, not fail its first client.
	if _, err := db.Collections(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	config.AllowPlainHTTP = a.allowPlainHTTP
	config.Encoders = a.encodeOptions()
	config.Encoders.Progress = nil // the page shows it, and the terminal has room for one bar only
	config.Logger = slog.New(slog.NewTextHandler(a.messages, &slog.HandlerOptions{Level: slog.LevelWarn}))
	config.Token = strings.TrimSpace(os.Getenv("SOTTO_GATEWAY_TOKEN"))
	madeToken := config.Token == ""
	if madeToken {
		config.Token = rand.Text()
		a.say("The gateway's token is %s until it stops. SOTTO_GATEWAY_TOKEN sets a lasting one.", config.Token)
	}
	if host, _, _ := net.SplitHostPort(address); host != "" {
		config.Hosts = append(config.Hosts, host)
	}
	g, err := gateway.New(db, config)
	if err != nil {
		return err
	}
	listener, err := a.listen(address, config.CertFile != "")
	if err != nil {
		return err
	}
	if madeToken {
		scheme := "http"
		if config.CertFile != "" {
			scheme = "https"
		}
		a.say("Its web page is at %s://%s/#token=%s", scheme, listener.Addr(), config.Token)
	}
	defer collectRarely()()
	return g.Serve(ctx, listener)
}

// untilEnd returns a context that also ends when r does.
func untilEnd(ctx context.Context, r io.Reader) context.Context {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, r)
	}()
	return ctx
}
