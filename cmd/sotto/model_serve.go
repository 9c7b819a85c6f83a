package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/classify"
	"github.com/sottodb/sotto/server"
)

func (a *app) modelServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve MODEL",
		Short: "Serve a model, or either half of a split one",
		Long: `Serve a model, and print the server's URL once it listens. Every client needs a token,
and each token has a quota of rows, since enough classes give a model away. The server's
own is SOTTO_TOKEN or else the one in admin.token in the folder of --data, where
"sotto token create" makes others.`,
		Example: `  sotto model serve model.json
  sotto model serve model.json --data /srv/tokens --listen :7500 --tls-cert cert.pem --tls-key key.pem`,
		Args: takes(1, 1),
	}
	var config server.Config
	var o classify.ServiceOptions
	address, folder := listenFlags(cmd, "127.0.0.1:7500", &config.CertFile, &config.KeyFile), tokensFlag(cmd, "model-tokens")
	keyBitsFlag(cmd, &o.KeyBits)
	cmd.Flags().Func("quota", fmt.Sprintf("`N` rows a day for a token with no quota of its own (default %d)", classify.DefaultQuota), setPositive(&o.Quota))
	cmd.Flags().Func("scheme", "the `SCHEME`: transfer (the default) or the paper's far slower paillier", func(text string) error {
		if o.Scheme = classify.Scheme(text); o.Scheme != classify.Transfer && o.Scheme != classify.Paillier {
			return fmt.Errorf("%q is neither transfer nor paillier", text)
		}
		return nil
	})
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		if o.KeyBits != 0 && o.Scheme != classify.Paillier {
			return wrongCall("--key-bits goes with --scheme paillier")
		}
		service, err := readModel(args[0], func(file []byte) (server.Service, error) { return classify.NewService(file, o) })
		if err != nil {
			return err
		}
		return a.serveSessions(ctx, *folder, *address, config, service)
	})
	return cmd
}

func tokensFlag(cmd *cobra.Command, name string) *string {
	folder := filepath.Join(xdg.DataHome, "sotto", name)
	cmd.Flags().Func("data", "the `FOLDER` of the server's tokens (default: one among your data)", setText(&folder))
	return &folder
}
