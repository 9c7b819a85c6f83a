package classify

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/sottodb/sotto/internal/frame"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/mpc"
	"github.com/sottodb/sotto/mpc/paillier"
)

// ErrNeedsHost is Dial's answer when a host keeps the model, and Options.Host is empty.
var ErrNeedsHost = errors.New("the model is kept by a host, whose URL is needed")

// Options say how to reach a model. Only Token is required.
type Options struct {
	Token string
	// Host is the URL of the server that keeps a split model. It gets HostToken, and never Token.
	Host, HostToken string
	// RootCAs replaces the system's TLS authorities, and HTTPClient the whole transport.
	RootCAs    *x509.CertPool
	HTTPClient *http.Client
	// AllowPlainHTTP permits HTTP beyond loopback. The network can then take tokens, alter
	// classes, and pose as either party.
	AllowPlainHTTP bool
	// KeyBits sizes this side's keys if the owner chose the Paillier scheme: 3,072 by default.
	KeyBits int
}

func (o Options) dialer(url, token string) (*link.Dialer, error) {
	return link.NewDialer(url, link.Options{Token: token, RootCAs: o.RootCAs, Client: o.HTTPClient, AllowPlainHTTP: o.AllowPlainHTTP})
}

// A Client asks one model. It is safe for concurrent use.
type Client struct {
	terms   terms
	digest  []byte
	left    int
	circuit circuit
	keys    func() (*mpc.Keys, error)
	sessions
}

// Dial fetches the form of the model that is served at url.
func Dial(ctx context.Context, url string, o Options) (_ *Client, err error) {
	c := &Client{keys: sync.OnceValues(func() (*mpc.Keys, error) { return mpc.GenerateKeys(cmp.Or(o.KeyBits, paillier.DefaultBits)) })}
	if c.dialer, err = o.dialer(url, o.Token); err != nil {
		return nil, err
	}
	if err = talk(ctx, c.dialer, ownerService, c.describe); err == nil {
		err = c.build(ctx, o)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// talk holds a session for as long as use runs.
func talk(ctx context.Context, d *link.Dialer, service string, use func(io.ReadWriter) error) error {
	channel, err := d.Dial(ctx, service)
	if err != nil {
		return err
	}
	defer channel.Close()
	return use(channel)
}

func (c *Client) describe(channel io.ReadWriter) error {
	if _, err := channel.Write([]byte{describe}); err != nil {
		return err
	}
	parts, err := readBlobs(channel, 2, maxTermsBytes+20) // the terms, and the digits of a count
	if err != nil {
		return err
	}
	c.digest = frame.Digest(parts[1])
	if c.left, err = strconv.Atoi(string(parts[0])); err == nil {
		c.terms, err = parseTerms(parts[1])
	}
	if err != nil {
		return fmt.Errorf("%w: %w", mpc.ErrMalformed, err)
	}
	return nil
}

func (c *Client) build(ctx context.Context, o Options) error {
	switch hosted := c.terms.Key != nil; {
	case hosted && o.Host == "":
		return ErrNeedsHost
	case !hosted && o.Host != "":
		return errors.New("a host was given, but the owner serves the whole model")
	case c.terms.hasTrees():
		c.circuit = newTrees(c.terms.Form, c.terms.Pieces, c.terms.Splits)
		return nil
	}
	w := newWeighted(c.terms.Form)
	if c.circuit = w; o.Host == "" {
		return nil
	}
	host, err := o.dialer(o.Host, o.HostToken)
	if err == nil {
		defer host.Close()
		err = talk(ctx, host, hostService, func(channel io.ReadWriter) error { return w.fetch(channel, c.terms) })
	}
	if err != nil {
		return &HostError{err}
	}
	return nil
}

// A HostError is a failure to get the model from its host.
type HostError struct{ Err error }

func (e *HostError) Error() string { return "the host: " + e.Err.Error() }

func (e *HostError) Unwrap() error { return e.Err }

// Form returns the model's columns and classes. It must not be changed.
func (c *Client) Form() Form { return c.terms.Form }

// Left returns the rows that the token's quota had room for at Dial.
func (c *Client) Left() int { return c.left }
