package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/sottodb/sotto"
)

func (a *app) keygenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Make a key",
		Long: `Make a key, in the file that --key or SOTTO_KEY names or else in the default place,
and print its recipient and fingerprint. An existing file is never overwritten.`,
		Example: "  sotto keygen --key recovery.key --passphrase",
		Args:    takes(0, 0),
	}
	protect := cmd.Flags().Bool("passphrase", false, "protect the file with a passphrase, from the terminal or SOTTO_PASSPHRASE")
	cmd.RunE = a.do(func(ctx context.Context, _ []string) (err error) {
		if _, err := os.Lstat(a.keyPath()); err == nil { // before a passphrase is typed in vain
			return hinted{fmt.Errorf("key file %s already exists", a.keyPath()), "--key names another"}
		}
		var passphrase string
		if *protect {
			if passphrase, err = newPassphrase(ctx); err != nil {
				return err
			}
		}
		key, err := a.makeKey(passphrase)
		if err != nil {
			return err
		}
		return a.printKey(key)
	})
	return cmd
}

func (a *app) keyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "key",
		Short: "Print a key's recipient and fingerprint",
		Long: `Print the public parts of a key. Give the recipient to someone who will share a
collection with you, and the fingerprint to those with whom you share one.`,
		Example: "  sotto key --key ~/.ssh/id_ed25519",
		Args:    takes(0, 0),
		RunE: a.do(func(ctx context.Context, _ []string) error {
			key, err := a.loadKey(ctx)
			if err != nil {
				return err
			}
			return a.printKey(key)
		}),
	}
}

func (a *app) printKey(key *sotto.Key) error {
	return a.printTable([][]string{{"recipient", key.Recipient()}, {"fingerprint", key.Fingerprint()}})
}

func (a *app) namedKey() string { return cmp.Or(a.keyFlag, os.Getenv("SOTTO_KEY")) }

// keyPath is by default outside the store, so that a copy of the store holds no key.
func (a *app) keyPath() string {
	return cmp.Or(a.namedKey(), filepath.Join(xdg.ConfigHome, "sotto", "key.txt"))
}

func (a *app) loadKey(ctx context.Context) (*sotto.Key, error) {
	key, err := sotto.LoadKey(a.keyPath(), func() (string, error) { return readPassphrase(ctx, "Passphrase for "+a.keyPath()) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hinted{err, "--key or SOTTO_KEY names your key, and `sotto keygen` makes a new one"}
	}
	return key, err
}

func (a *app) makeKey(passphrase string) (*sotto.Key, error) {
	key, err := sotto.NewKey()
	if err != nil {
		return nil, err
	}
	if err := key.Save(a.keyPath(), passphrase); err != nil {
		return nil, err
	}
	a.say("Made a key in %s. Back it up: if it is lost, so is the data.", a.keyPath())
	return key, nil
}

// keyFor loads the key. It makes a missing default key only for a new collection,
// since a new key could open no other.
func (a *app) keyFor(ctx context.Context, collection string, access access) (*sotto.Key, error) {
	key, err := a.loadKey(ctx)
	if !errors.Is(err, fs.ErrNotExist) || a.namedKey() != "" {
		return key, err
	}
	names, err := a.collections(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(names, collection) {
		if access != mayCreate {
			return nil, fmt.Errorf("collection %s %w", collection, sotto.ErrNotFound)
		}
		if key, err := a.makeKey(""); !errors.Is(err, fs.ErrExist) {
			return key, err
		}
	}
	return a.loadKey(ctx) // another process may have made it by now
}
