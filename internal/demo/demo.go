// Package demo searches made-up notes through a real server, and shows what
// that server stored and saw. It fails rather than print a claim that is false.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/server"
)

type demo struct {
	out     *printer
	folder  string // holds the store, and the client's state and cache
	url     string
	token   string
	key     *sotto.Key
	tap     *tap
	encoder *encode.Encoder
	records []sotto.Record
	query   []float32
	// shown is every record that a search returned.
	shown []sotto.Record
}

// Run writes the demonstration to out. It works in a temporary folder, which it
// removes however it ends.
func Run(ctx context.Context, out io.Writer) (err error) {
	d := &demo{out: &printer{w: out}, token: rand.Text()}
	if d.key, err = sotto.NewKey(); err != nil {
		return err
	}
	if d.folder, err = os.MkdirTemp("", "sotto-demo-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(d.folder)) }()
	stop, err := d.serve()
	if err != nil {
		return err
	}
	defer stop()

	d.out.printf("A server is listening on %s. The key is in the client's memory only.\n", d.url)
	for i, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Turn made-up clinical notes into vectors", d.encodeNotes},
		{"Add them", d.add},
		{fmt.Sprintf("Search for %q", question), d.search},
		{"Search again, with a filter", d.searchWithFilter},
		{"What the server stores", d.showStore},
		{"What the server sees of a search", d.showTraffic},
		{"Look for the plaintext", d.lookForPlaintext},
		{"Make the server cheat", d.cheat},
	} {
		d.out.printf("\n%d. %s\n\n", i+1, step.title)
		if err := errors.Join(step.run(ctx), d.out.err); err != nil {
			return err
		}
	}
	d.out.printf("\nTo search your own documents or pictures: sotto add notes ./folder\n")
	return d.out.err
}

func (d *demo) storeFolder() string { return filepath.Join(d.folder, "store") }

// serve starts the server. Once stop has returned, nothing writes to its folder.
func (d *demo) serve() (stop func(), err error) {
	store, err := server.Open(d.storeFolder())
	if err != nil {
		return nil, err
	}
	handler, err := store.Handler(server.Config{Token: d.token})
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	d.url, d.tap = "http://"+listener.Addr().String(), &tap{next: handler}
	web := &http.Server{Handler: d.tap}
	go func() { _ = web.Serve(listener) }() // a failure shows in the client's calls
	return func() {
		web.Close()
		d.tap.shut()
		store.Close()
	}, nil
}

// asClient connects, and returns only when every call that use caused is over.
func (d *demo) asClient(use func(*sotto.Collection) error) error {
	db, err := sotto.Open(d.url, d.key, &sotto.Options{
		Token: d.token, StateDir: filepath.Join(d.folder, "state"), CacheDir: filepath.Join(d.folder, "cache"),
	})
	if err != nil {
		return err
	}
	return errors.Join(use(db.Collection("notes")), db.Close())
}

// A printer keeps its first error.
type printer struct {
	w   io.Writer
	err error
}

func (p *printer) printf(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintf(p.w, format, args...)
	}
}

// line prints an indented line of a step.
func (p *printer) line(format string, args ...any) {
	p.printf("   %s\n", strings.TrimRight(fmt.Sprintf(format, args...), " "))
}
