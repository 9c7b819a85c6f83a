package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/server"
)

func (a *app) backupCommand() *cobra.Command {
	return a.copying(&cobra.Command{
		Use:   "backup FOLDER|s3://BUCKET/PREFIX [NAME...]",
		Short: "Copy a store's collections to a folder or a bucket",
		Long: `Copy the named collections, or all, from the store's folder or bucket to another. It
needs no key, may run beside writers, and copies only what an earlier backup lacks.
The backup holds no key: back up the key file apart.`,
		Example: `  sotto backup /backups/sotto --store /srv/sotto
  sotto backup /backups/sotto --store s3://bucket/prefix --etcd http://127.0.0.1:2379`,
		Args: takes(1, many),
	}, (*server.Store).Backup)
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FOLDER|s3://BUCKET/PREFIX [NAME...]",
		Short: "Copy collections back from a backup",
		Long: `Copy the named collections, or all, from a backup to the store's folder or bucket.
It needs no key. A client that has seen a later version refuses the restored one
until it runs "sotto accept NAME".`,
		Example: "  sotto restore /backups/sotto notes --store /srv/sotto --replace",
		Args:    takes(1, many),
	}
	replace := cmd.Flags().Bool("replace", false, "overwrite collections that the store already has")
	return a.copying(cmd, func(store *server.Store, ctx context.Context, backup *server.Store, names ...string) ([]server.Transfer, error) {
		return store.Restore(ctx, backup, *replace, names...)
	})
}

// copying gives a command a body that copies between the store and a backup.
// It shows what was copied even if some collections failed.
func (a *app) copying(cmd *cobra.Command, transfer func(*server.Store, context.Context, *server.Store, ...string) ([]server.Transfer, error)) *cobra.Command {
	var live data
	etcdFlag(cmd, &live)
	cmd.RunE = a.do(func(ctx context.Context, args []string) error {
		var done []server.Transfer
		live.location = a.store()
		err := a.withData(ctx, live, func(store *server.Store) error {
			return a.withData(ctx, data{location: args[0]}, func(backup *server.Store) (err error) {
				done, err = transfer(store, ctx, backup, args[1:]...)
				return err
			})
		})
		if err != nil && len(done) == 0 {
			return err
		}
		rows := [][]string{{"COLLECTION", "OBJECTS", "COPIED", "SIZE"}}
		for _, t := range done {
			rows = append(rows, []string{t.Collection, strconv.Itoa(t.Objects), strconv.Itoa(t.Copied), byteSize(t.Bytes)})
		}
		return errors.Join(err, a.printTable(rows))
	})
	return cmd
}
