package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/internal/localcluster"
)

func (a *app) clusterCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cluster FOLDER",
		Short: "Run a cluster of three nodes on this machine, to try it",
		Long: `Start etcd, an S3 server and three nodes on loopback, print the nodes' URLs, and run
until interrupted. Their data and logs go in the folder, and are there the next time.
It needs the programs etcd and weed (SeaweedFS 4.18). Other users of this machine can
reach both without a password.`,
		Example: "  sotto cluster ./trial",
		Args:    takes(1, 1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			c, err := localcluster.Open(args[0], accessToken())
			if err != nil {
				return err
			}
			defer c.Close()
			if err := c.StartServices(ctx); err != nil {
				return err
			}
			var urls []string
			for n := range 3 {
				node, err := c.StartNode(ctx, program, n)
				if err != nil {
					return err
				}
				urls = append(urls, node.URL)
			}
			settings := filepath.Join(args[0], "env")
			if err := c.WriteSettings(settings, urls); err != nil {
				return err
			}
			a.say("Three nodes are running. A shell gets the store and its token from %s.", settings)
			a.print("%s", strings.Join(urls, ","))
			a.out.Flush()
			<-ctx.Done()
			return nil
		}),
	}
}
