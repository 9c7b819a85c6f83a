package main

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/web"
)

func (a *app) store() string {
	return cmp.Or(a.storeFlag, os.Getenv("SOTTO_STORE"), filepath.Join(xdg.DataHome, "sotto", "store"))
}

func isURL(store string) bool { return strings.Contains(store, "://") }

var errNoToken = errors.New("a server needs an access token: set SOTTO_TOKEN")

// accessToken drops the newline that a token read from a file may bring.
func accessToken() string { return strings.TrimSpace(os.Getenv("SOTTO_TOKEN")) }

// withDB opens the store under a key for as long as use runs.
func (a *app) withDB(key *sotto.Key, use func(*sotto.DB) error) (err error) {
	if err := web.CheckNotBare(a.store()); err != nil {
		return usageError{err}
	}
	options := &sotto.Options{Token: accessToken(), AllowPlainHTTP: a.allowPlainHTTP, Owners: a.owners, RevealReads: a.revealReads}
	if len(a.owners) == 0 {
		options.Owners = strings.Fields(strings.ReplaceAll(os.Getenv("SOTTO_OWNER"), ",", " "))
	}
	if isURL(a.store()) {
		if options.Token == "" {
			return errNoToken
		}
		if options.RootCAs, err = a.authorities(); err != nil {
			return err
		}
	}
	collectOften()
	db, err := sotto.Open(a.store(), key, options)
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

// collections lists the store. That takes no secret, so any key will do.
func (a *app) collections(ctx context.Context) (names []string, err error) {
	throwaway, err := sotto.NewKey()
	if err != nil {
		return nil, err
	}
	err = a.withDB(throwaway, func(db *sotto.DB) error {
		names, err = db.Collections(ctx)
		return err
	})
	return names, err
}

// An access says whether a command may create its collection, and so a first key.
type access bool

const (
	existing  access = false
	mayCreate access = true
)

func (a *app) withCollection(ctx context.Context, name string, access access, use func(*sotto.Collection) error) (err error) {
	if a.key, err = a.keyFor(ctx, name, access); err != nil {
		return err
	}
	return a.withDB(a.key, func(db *sotto.DB) error { return use(db.Collection(name)) })
}

// onCollection makes the body of a command whose first argument is an existing collection.
func (a *app) onCollection(work func(ctx context.Context, c *sotto.Collection, args []string) error) runFunc {
	return a.do(func(ctx context.Context, args []string) error {
		return a.withCollection(ctx, args[0], existing, func(c *sotto.Collection) error { return work(ctx, c, args) })
	})
}

// authorities returns nil, for the system's, if no file is named.
func (a *app) authorities() (*x509.CertPool, error) {
	caFile := cmp.Or(a.caFlag, os.Getenv("SOTTO_CA"))
	if caFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("TLS authority: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("TLS authority: %s holds no PEM certificate", caFile)
	}
	return authorities, nil
}
