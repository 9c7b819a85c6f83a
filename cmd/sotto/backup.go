package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sottodb/sotto/server"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FOLDER [NAME...]",
		Short: "Copy a store's collections to another folder",
		Long: `Copy the named collections, or all, from the store's folder to another. It needs no
key, may run beside writers, and copies only what an earlier backup lacks. The
backup holds no key: back up the key file apart.`,
		Example: "  sotto backup /backups/sotto --store /srv/sotto",
		Args:    takes(1, many),
		RunE:    a.copying((*server.Store).Backup),
	}
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FOLDER [NAME...]",
		Short: "Copy collections back from a backup",
		Long: `Copy the named collections, or all, from a backup to the store's folder. It needs
no key. A client that has seen a later version refuses the restored one until it
runs "sotto accept NAME".`,
		Example: "  sotto restore /backups/sotto notes --store /srv/sotto --replace",
		Args:    takes(1, many),
	}
	replace := cmd.Flags().Bool("replace", false, "overwrite collections that the store already has")
	cmd.RunE = a.copying(func(store *server.Store, ctx context.Context, backup string, names ...string) ([]server.Transfer, error) {
		return store.Restore(ctx, backup, *replace, names...)
	})
	return cmd
}

// copying makes the body of a command that copies between the store and a backup.
// It shows what was copied even if some collections failed.
func (a *app) copying(transfer func(*server.Store, context.Context, string, ...string) ([]server.Transfer, error)) runFunc {
	return a.do(func(ctx context.Context, args []string) error {
		if err := refuseURL(args[0]); err != nil {
			return err
		}
		return withFolder(a.store(), func(store *server.Store) error {
			done, err := transfer(store, ctx, args[0], args[1:]...)
			if err != nil && len(done) == 0 {
				return err
			}
			rows := [][]string{{"COLLECTION", "OBJECTS", "COPIED", "SIZE"}}
			for _, t := range done {
				rows = append(rows, []string{t.Collection, strconv.Itoa(t.Objects), strconv.Itoa(t.Copied), byteSize(t.Bytes)})
			}
			return errors.Join(err, a.printTable(rows))
		})
	})
}
