package web

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetry(t *testing.T) {
	refused := func(status int, after string) error {
		return Refused(&http.Response{StatusCode: status, Header: http.Header{"Retry-After": {after}}}, errors.New("refused"))
	}
	for name, c := range map[string]struct {
		failure     func() error
		tries       int
		least, most float64 // seconds of waiting
	}{
		"bad request":  {func() error { return refused(400, "1") }, 1, 0, 0},
		"server error": {func() error { return refused(500, "soon") }, Tries, 15, 19},
		"seconds":      {func() error { return refused(429, "20") }, Tries, 80, 80},
		"date":         {func() error { return refused(503, time.Now().Add(20*time.Second).UTC().Format(http.TimeFormat)) }, Tries, 80, 80},
		"too long":     {func() error { return refused(429, "3600") }, 1, 0, 0},
		"deadline":     {func() error { return refused(429, "70") }, 2, 100, 100},
		"dropped":      {func() error { return Dropped(io.ErrUnexpectedEOF) }, Tries, 15, 19},
		"unknown host": {func() error { return Dropped(&net.DNSError{IsNotFound: true}) }, 1, 0, 0},
		"certificate":  {func() error { return Dropped(&tls.CertificateVerificationError{Err: io.EOF}) }, 1, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
			defer cancel()
			tries, start := 0, time.Now()
			err := Retry(ctx, time.Second, func() error { tries++; return c.failure() })
			if waited := time.Since(start).Seconds(); err == nil || tries != c.tries || waited < c.least || waited > c.most {
				t.Errorf("%s: got %v after %d tries and %v", name, err, tries, waited)
			}
		})
	}
}
