package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"syscall"

	"connectrpc.com/connect/v2"
	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/classify"
	"github.com/sottodb/sotto/federate"
	"github.com/sottodb/sotto/internal/durable"
	"github.com/sottodb/sotto/internal/federation"
	"github.com/sottodb/sotto/internal/table"
)

func (a *app) federateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "federate",
		Short: "Train one classifier across sites that show only the sum of their updates",
		Long: `Train a sparse linear classifier across sites. An aggregator and a key service, which
must not collude, open only the sum of the sites' updates.`,
		Example: `  sotto federate simulate data.csv --label diagnosis --sites 5 -o model.json`,
		RunE:    needsSubcommand,
	}
	cmd.AddCommand(a.simulateCommand(), a.keyServiceCommand(), a.aggregateCommand(), a.siteCommand())
	return cmd
}

// federationFlags adds the flags with the given names, beside --scheme.
func federationFlags(cmd *cobra.Command, names ...string) *federate.Options {
	o, flags := new(federate.Options), cmd.Flags()
	flags.Func("scheme", "the `SCHEME` of all parties: threshold (the default) or the paper's doubly-permuted", func(text string) error {
		if o.Scheme = federate.Scheme(text); o.Scheme != federate.Threshold && o.Scheme != federate.DoublyPermuted {
			return fmt.Errorf("%q is neither threshold nor doubly-permuted", text)
		}
		return nil
	})
	for _, name := range names {
		switch name {
		case "min-sites":
			flags.Func(name, fmt.Sprintf("open no sum of under `N` sites (default %d)", federate.DefaultMinSites), setPositive(&o.MinSites))
		case "sites":
			flags.Func(name, "there are `N` sites", setPositive(&o.Sites))
		case "capacity":
			flags.Func(name, "under doubly-permuted, the `PART` of an update that a shard holds (default 0.1)", setNumber(&o.Capacity, true))
		case "key-bits":
			keyBitsFlag(cmd, &o.KeyBits)
		case "keys":
			flags.Func(name, "the `URL` of a key service; repeat it for several", func(url string) error {
				o.KeyServices = append(o.KeyServices, federate.Server{URL: url})
				return nil
			})
		}
	}
	return o
}

func epsilonFlag(cmd *cobra.Command) *float64 {
	epsilon := new(float64)
	cmd.Flags().Func("epsilon", fmt.Sprintf("add noise for differential privacy of this `ε`, with δ = %g, over the whole training", federation.Delta), setNumber(epsilon, true))
	return epsilon
}

// reachKeyServices completes the options of a party that dials them.
func (a *app) reachKeyServices(o *federate.Options) (err error) {
	tokens := strings.FieldsFunc(os.Getenv("SOTTO_KEYS_TOKEN"), func(r rune) bool { return r == ',' || r <= ' ' })
	switch {
	case len(o.KeyServices) == 0:
		return wrongCall("give the URL of `sotto federate keys` with --keys")
	case len(tokens) != len(o.KeyServices):
		return fmt.Errorf("SOTTO_KEYS_TOKEN needs a token for each key service, with commas between: it has %d for %d", len(tokens), len(o.KeyServices))
	}
	for i, token := range tokens {
		o.KeyServices[i].Token = token
	}
	o.AllowPlainHTTP, o.Logger = a.allowPlainHTTP, slog.New(slog.NewTextHandler(a.messages, nil))
	o.RootCAs, err = a.authorities()
	return err
}

func hintAtFederation(err error) error {
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return hinted{err, "is `sotto federate` running there?"}
	case connect.CodeOf(err) == connect.CodeUnauthenticated:
		return hinted{err, "SOTTO_TOKEN is for the aggregator, and SOTTO_KEYS_TOKEN for key services"}
	}
	return err
}

func (a *app) keyServiceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Hold a part of a federation's keys",
		Long: `Serve as a key service, and print its URL once it listens. It stores only tokens. With
"sotto token create", give the aggregator a write token, and each site a read token.`,
		Example: "  sotto federate keys --data /srv/key-tokens --min-sites 4",
		Args:    takes(0, 0),
	}
	o, config := federationFlags(cmd, "min-sites", "key-bits"), federate.Config()
	address, folder := listenFlags(cmd, "127.0.0.1:7601", &config.CertFile, &config.KeyFile), tokensFlag(cmd, "key-tokens")
	cmd.RunE = a.do(func(ctx context.Context, _ []string) error {
		service, err := federate.KeyService(*o)
		if err != nil {
			return usageError{err}
		}
		return a.serveSessions(ctx, *folder, *address, config, service)
	})
	return cmd
}

func (a *app) siteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "site URL DATA... --keys URL",
		Short: "Take part in a federation with your own rows",
		Long: `Train on your own tables, vectors or pictures, and send each round's update encrypted.
SOTTO_TOKEN is this site's token at the aggregator, and SOTTO_KEYS_TOKEN at the key service.`,
		Example: "  sotto federate site https://aggregator.example.org ward.csv --keys https://keys.example.org -o model.json",
		Args:    takes(2, math.MaxInt),
	}
	o, data, epsilon, output := federationFlags(cmd, "keys", "capacity"), a.exampleFlags(cmd, true), epsilonFlag(cmd), outputFlag(cmd)
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		if err := errors.Join(keepApart(args[1:], *output), a.reachKeyServices(o)); err != nil {
			return err
		}
		if accessToken() == "" {
			return errNoToken
		}
		tables, err := data.open(ctx, args[1:])
		if err != nil {
			return err
		}
		defer tables.close()
		site := federation.Site{
			Epsilon: *epsilon, Progress: func(round, of int) { a.say("Trained for round %d of %d.", round, of) },
			Rows: func(ctx context.Context, schema *table.Schema) ([]table.Values, error) {
				defer a.reportOddCells(tables)
				return tables.labelled(ctx, schema)
			},
		}
		file, err := federate.Join(ctx, federate.Server{URL: args[0], Token: accessToken()}, *o, site.Answer)
		if err != nil || *output == "" {
			return hintAtFederation(err)
		}
		return a.writeJointModel(*output, file)
	})
	return cmd
}

func (a *app) writeJointModel(path string, file []byte) error {
	if _, err := classify.Parse(file); err != nil {
		return err
	}
	if err := durable.WriteFile(path, file); err != nil {
		return err
	}
	a.say("Wrote the linear model to %s.", path)
	return nil
}
