// Package pulse tells a server that is slow from one that has stopped. A paused
// process or a cut cable fails no call: it only leaves it waiting.
package pulse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// Interval is how long a call runs before its server is asked, and between askings.
	Interval = 500 * time.Millisecond
	// Patience is how long a server usually gets to answer.
	Patience = 2 * time.Second
)

// ErrSilent ends a call to a server that does not answer health checks.
var ErrSilent = errors.New("stopped answering")

// A Doer is an http.Client.
type Doer interface {
	Do(*http.Request) (*http.Response, error)
}

// A Monitor checks one server. It is safe for concurrent use.
type Monitor struct {
	Client Doer
	// URL is the server's, without /healthz.
	URL string

	checks singleflight.Group
}

// Healthy reports whether the server answers in time. Callers share a check that is under way.
func (m *Monitor) Healthy(patience time.Duration) bool {
	_, err, _ := m.checks.Do(patience.String(), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, m.URL+"/healthz", nil)
		if err != nil {
			return nil, err
		}
		res, err := m.Client.Do(req)
		if err != nil {
			return nil, err
		}
		defer res.Body.Close()
		_, _ = io.CopyN(io.Discard, res.Body, 1<<10) // so that the connection is used again
		if res.StatusCode != http.StatusOK {
			return nil, errors.New(res.Status)
		}
		return nil, nil
	})
	return err == nil
}

// Watch runs a call to the server, and cancels it if the server fails a check meanwhile.
// The cause is then an ErrSilent, for the call to return.
func (m *Monitor) Watch(ctx context.Context, patience time.Duration, call func(context.Context) error) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(Interval, func() {
		for watched.Err() == nil && m.Healthy(patience) {
			time.Sleep(Interval)
		}
		cancel(fmt.Errorf("%s %w", m.URL, ErrSilent))
	}).Stop()
	return call(watched)
}
