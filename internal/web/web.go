// Package web holds what the clients of other people's HTTP services share.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// Tries is how often Retry makes an attempt.
	Tries = 5
	// maxWait is the longest Retry-After that is worth waiting for.
	maxWait = 2 * time.Minute
)

// Exposed reports whether a request to u would cross a network unencrypted.
func Exposed(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	loopback := err == nil && address.IsLoopback() || u.Hostname() == "localhost"
	return u.Scheme != "https" && !loopback
}

// Parse reads a service's address. It reports false unless that is an HTTP or
// HTTPS URL with no password or query, which errors would go on to show.
func Parse(address string) (*url.URL, bool) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		return nil, false
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: strings.TrimRight(u.Path, "/")}, true
}

// IsBucket reports whether a store is named by an S3 URL.
func IsBucket(store string) bool { return strings.HasPrefix(strings.ToLower(store), "s3://") }

var bareAddress = regexp.MustCompile(`^([\w.-]+|\[[\w:.%]+\]):\d+/?(,|$)`)

// CheckNotBare refuses a store that starts as HOST:PORT. Taken for a folder, it would
// keep on this machine what was meant for a server.
func CheckNotBare(store string) error {
	if bareAddress.MatchString(store) {
		return fmt.Errorf("the store %s looks like a server: start it with https:// or http://, or a folder with ./", store)
	}
	return nil
}

// A passing error may not happen again.
type passing struct {
	error
	wait time.Duration // what the service asked for
}

func (p passing) Unwrap() error { return p.error }

// Refused returns err, marked for Retry if the status is one that passes.
func Refused(response *http.Response, err error) error {
	if code := response.StatusCode; code != http.StatusRequestTimeout && code != http.StatusTooManyRequests && (code < 500 || code == http.StatusNotImplemented) {
		return err
	}
	var wait time.Duration
	after := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		wait = time.Until(date)
	}
	return passing{err, wait}
}

// ErrConnection matches the errors of Dropped.
var ErrConnection = errors.New("the connection failed")

// Dropped describes a failure to send or receive, marked for Retry unless
// another try would be hopeless or slow. It leaves out the URL, which may be signed.
func Dropped(err error) error {
	if outer, ok := errors.AsType[*url.Error](err); ok {
		err = outer.Err
	}
	described := fmt.Errorf("%w (%s)", ErrConnection, err.Error())
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	name, _ := errors.AsType[*net.DNSError](err)
	op, _ := errors.AsType[*net.OpError](err)
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) || name != nil && name.IsNotFound || op != nil && op.Op == "dial" && op.Timeout() {
		return described
	}
	return passing{error: described}
}

// Retry repeats attempt while it fails in a way that may pass. It waits about
// pause at first and twice as long each time, or longer if the service asks.
func Retry(ctx context.Context, pause time.Duration, attempt func() error) error {
	for try := 1; ; try, pause = try+1, 2*pause {
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		failure, ok := errors.AsType[passing](err)
		switch {
		case !ok || try == Tries:
			return err
		case failure.wait > maxWait:
			return fmt.Errorf("%w: try again in %v", err, failure.wait.Round(time.Second))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(max(failure.wait, pause+rand.N(pause/4+1))):
		}
	}
}
