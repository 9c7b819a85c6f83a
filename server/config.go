package server

import (
	"cmp"
	"errors"
	"log/slog"
	"strings"
	"time"
)

// Config says how to serve a store. Only Token is required; a zero limit takes its default.
type Config struct {
	// Token is the admin token for all collections. See also Store.DefaultToken.
	Token string
	// Logger gets failed calls, and the others at debug level. Nil logs nothing.
	Logger *slog.Logger

	// MaxScans bounds the scans, or the sessions, that run at once. The default is 32.
	MaxScans int
	// MaxRequests bounds the puts, gets, commits and verifications that run at
	// once and, apart from those, the small calls. The default is 256.
	MaxRequests int
	// QueueTimeout is how long a call waits for its turn. The default is 10 seconds.
	QueueTimeout time.Duration
	// StallTimeout is how long a client may keep the server waiting to read from
	// it or to write to it. The default is a minute.
	StallTimeout time.Duration
	// RequestTimeout bounds a whole call. The default is 30 minutes.
	RequestTimeout time.Duration

	// The rest matters only to Store.Serve and Store.ServeSessions.

	// CertFile and KeyFile hold a PEM certificate chain and its key, and turn on TLS.
	CertFile, KeyFile string
	// AllowPlainHTTP permits serving beyond loopback without TLS, which shows
	// tokens to the network.
	AllowPlainHTTP bool
	// ShutdownTimeout is how long running calls get to finish. The default is 30 seconds.
	ShutdownTimeout time.Duration
	// SweepInterval is the time between sweeps of the whole store. The default is 10 minutes.
	SweepInterval time.Duration

	// PeerAddress is where a node of a cluster listens for the others. The default
	// is a free port on the host that it listens on for clients.
	PeerAddress string
	// Advertise is the HOST or HOST:PORT at which the others reach PeerAddress. The
	// default is that address, with this machine's name in place of a wildcard.
	Advertise string
}

// resolve checks c and fills in its defaults.
func (c Config) resolve() (Config, error) {
	switch {
	case c.Token == "":
		return c, errors.New("a server needs an access token")
	case strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return c, errors.New("the access token must be printable ASCII without spaces")
	case min(c.MaxScans, c.MaxRequests) < 0,
		min(c.QueueTimeout, c.StallTimeout, c.RequestTimeout, c.ShutdownTimeout, c.SweepInterval) < 0:
		return c, errors.New("a server's limits cannot be negative")
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	c.MaxScans = cmp.Or(c.MaxScans, 32)
	c.MaxRequests = cmp.Or(c.MaxRequests, 256)
	c.QueueTimeout = cmp.Or(c.QueueTimeout, 10*time.Second)
	c.StallTimeout = cmp.Or(c.StallTimeout, time.Minute)
	c.RequestTimeout = cmp.Or(c.RequestTimeout, 30*time.Minute)
	c.ShutdownTimeout = cmp.Or(c.ShutdownTimeout, 30*time.Second)
	c.SweepInterval = cmp.Or(c.SweepInterval, 10*time.Minute)
	return c, nil
}
