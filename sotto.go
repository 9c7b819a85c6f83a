// Package sotto is a vector database whose server cannot read the vectors,
// queries, filters or results, and cannot alter an answer unnoticed.
//
// [Open] a folder or a server with a [Key], take a [Collection] by name, then
// [Collection.Add] records and [Collection.Search] them. Searches are
// exhaustive, so there is no index to tune and no recall to lose.
//
// Every write is all or nothing, and durable once it returns. Every read sees
// one version. Any number of goroutines and processes may share a store.
//
// The key is the only way to the data. If it is lost, so is the data.
package sotto

//go:generate npx --yes @bufbuild/buf@1.76.0 generate

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/adrg/xdg"

	"github.com/sottodb/sotto/internal/identity"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/trust"
)

// Errors to test for with [errors.Is].
var (
	// ErrNotFound reports a missing collection or, from an update, a missing record.
	ErrNotFound = errors.New("not found")
	// ErrExists reports a collection that cannot be created twice.
	ErrExists = errors.New("already exists")
	// ErrInvalid reports a record, query or filter that the collection cannot take.
	ErrInvalid = errors.New("invalid")
	// ErrWrongKey reports a collection of an unknown owner, or one not shared with the key.
	ErrWrongKey = seal.ErrUntrusted
	// ErrIntegrity reports stored data or an answer that is damaged or forged.
	// Do not retry in a loop: each attempt is another guess for a cheating server.
	ErrIntegrity = seal.ErrDamaged
	// ErrRollback reports a collection that went back in time, disappeared or was
	// swapped for another. See [Collection.Accept].
	ErrRollback = trust.ErrRollback
)

// An invalidError is an [ErrInvalid] in its own words.
type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }

// Options are the optional settings of a [DB].
type Options struct {
	// Token is a server's access token.
	Token string
	// RootCAs replaces the system's TLS authorities.
	RootCAs *x509.CertPool
	// HTTPClient replaces the default client, and so RootCAs.
	HTTPClient *http.Client
	// AllowPlainHTTP permits an http URL beyond loopback, which shows the token to the network.
	AllowPlainHTTP bool

	// Owners lists the fingerprints of people whose collections are shared with
	// this key. A collection's owner is remembered after its first use.
	Owners []string

	// StateDir remembers each collection's latest version, to refuse a rollback.
	// The default is sotto in the XDG state folder.
	StateDir string
	// CacheDir keeps sealed copies of what searches need from a server, and may
	// be deleted at any time. The default is sotto in the XDG cache folder.
	CacheDir string

	// RevealReads reads documents and vectors by position. It is faster, and it
	// shows the server which sealed records were read, and so which ones matched.
	RevealReads bool
}

// A DB is a connection to one store under one key. It is safe for concurrent use.
type DB struct {
	link     *link.Link
	user     *identity.Identity
	owners   []string // fingerprints, the user's first
	stateDir string
	reads    segment.Method
	layout   segment.Layout
	// unborn is set for a folder that did not exist, which can hide nothing.
	unborn bool

	mu          sync.Mutex
	collections map[string]*Collection
}

// Open connects to a store: a folder, which the first write creates, the URL of a
// server, or those of a cluster's nodes with commas between them. The options may be nil.
func Open(store string, key *Key, options *Options) (*DB, error) {
	if key == nil {
		return nil, errors.New("a key is needed to open a store")
	}
	o := *cmp.Or(options, &Options{})
	db := &DB{
		user: key.identity, owners: []string{key.Fingerprint()},
		stateDir: cmp.Or(o.StateDir, filepath.Join(xdg.StateHome, "sotto")),
		layout:   segment.Standard, collections: map[string]*Collection{},
	}
	if o.RevealReads {
		db.reads = segment.Reveal
	}
	for _, owner := range o.Owners {
		fingerprint, err := identity.CanonicalFingerprint(owner)
		if err != nil {
			return nil, err
		}
		db.owners = append(db.owners, fingerprint)
	}
	var err error
	db.link, err = link.Open(store, link.Options{
		Token: o.Token, RootCAs: o.RootCAs, Client: o.HTTPClient, AllowPlainHTTP: o.AllowPlainHTTP,
		CacheFolder: cmp.Or(o.CacheDir, filepath.Join(xdg.CacheHome, "sotto")),
	})
	if err != nil {
		return nil, err
	}
	if !db.link.Remote {
		_, err := os.Stat(store)
		db.unborn = errors.Is(err, fs.ErrNotExist)
	}
	return db, nil
}

// Close releases the store. Calls in progress must have returned.
func (db *DB) Close() error { return db.link.Close() }

// Collections names the store's collections, in order. Nothing vouches for the
// list, and it includes those of other keys.
func (db *DB) Collections(ctx context.Context) ([]string, error) { return db.link.List(ctx) }

// Collection returns the collection with the given name, which need not exist
// yet. A name is 1 to 100 letters, digits, dots, hyphens and underscores, and
// starts and ends with a letter or digit. The server sees it.
func (db *DB) Collection(name string) *Collection {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.collections[name] == nil {
		db.collections[name] = &Collection{named: &named{
			db: db, name: name, loading: newGate(), keeping: newGate(), committing: newGate(), merging: newGate(),
			memory: db.memoryOf(name, ".json"),
		}}
	}
	return db.collections[name]
}

func (db *DB) memoryOf(collection, extension string) (files trust.Files) {
	for _, name := range db.link.FileNames(collection) {
		files = append(files, filepath.Join(db.stateDir, name+extension))
	}
	return files
}

func (c *Collection) notFound() error { return fmt.Errorf("collection %s %w", c.name, ErrNotFound) }
