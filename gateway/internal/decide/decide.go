// Package decide answers verifications and identifications with the decision alone,
// and under a quota, since scores or unlimited tries let a caller rebuild a template.
// docs/biometrics.md describes its calls.
package decide

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/biometric"
	"github.com/sottodb/sotto/gateway/internal/rest"
	"github.com/sottodb/sotto/internal/quota"
)

// Prefix starts the path of every call. They check their own tokens.
const Prefix = "/sotto/v1/galleries/"

// maxBodyBytes holds the longest vector, however its numbers are written.
const maxBodyBytes = 1 << 20

var (
	overQuota   = rest.Kind{Status: http.StatusTooManyRequests, Name: "QuotaError"}
	unavailable = rest.Kind{Status: http.StatusServiceUnavailable, Name: "InternalError"}
	errToken    = rest.Unauthorized.Errorf("the token is missing, wrong or revoked, or is for another gallery")
)

type decider struct {
	galleries *galleries
	logger    *slog.Logger
	// trusted reports the gateway's own token, which can read everything anyway.
	trusted func(*http.Request) bool
	quotas  quota.Ledger
}

// Handler serves the calls under Prefix.
func Handler(db *sotto.DB, logger *slog.Logger, trusted func(*http.Request) bool) http.Handler {
	d := &decider{galleries: newGalleries(db), logger: logger, trusted: trusted}
	router := rest.NewRouter(logger)
	router.Handle("POST "+Prefix+"{name}/verify", func(r *http.Request) (any, error) { return d.answer(r, false) })
	router.Handle("POST "+Prefix+"{name}/identify", func(r *http.Request) (any, error) { return d.answer(r, true) })
	return router
}

type decision struct {
	Match bool   `json:"match"`
	Label string `json:"label,omitempty"`
}

func (d *decider) answer(r *http.Request, identify bool) (any, error) {
	c, err := d.admit(r, identify)
	if err != nil {
		return nil, err
	}
	var asked struct {
		Label  *string    `json:"label"`
		Vector []*float32 `json:"vector"`
	}
	if r.Body = io.NopCloser(io.LimitReader(r.Body, maxBodyBytes)); r.ContentLength > maxBodyBytes {
		return nil, rest.TooLarge.Errorf("the request is larger than %d MiB", maxBodyBytes>>20)
	} else if err := rest.Decode(r, &asked); err != nil {
		return nil, err
	} else if identify != (asked.Label == nil) {
		return nil, rest.Invalid.Errorf(`verify takes "label" and "vector", and identify takes only "vector"`)
	}
	probe := make([]float32, len(asked.Vector))
	for i, x := range asked.Vector {
		if x == nil {
			return nil, rest.Invalid.Errorf("vector[%d] is null", i)
		}
		probe[i] = *x
	}

	var decided []biometric.Decision
	matcher, err := biometric.New(r.Context(), c, biometric.Options{})
	if err == nil && identify {
		decided, err = matcher.Identify(r.Context(), probe)
	} else if err == nil {
		decided, err = matcher.Verify(r.Context(), biometric.Claim{Label: *asked.Label, Probe: probe})
	}
	switch {
	case errors.Is(err, biometric.ErrUncalibrated):
		return nil, rest.Conflict.Errorf("%v: run `sotto calibrate`", err)
	case errors.Is(err, sotto.ErrInvalid):
		return nil, err
	case err != nil:
		return nil, d.conceal(r, err)
	}
	return decision{decided[0].Match, decided[0].Label}, nil
}

// conceal logs an error, which may name a record, in place of telling it.
func (d *decider) conceal(r *http.Request, err error) error {
	if r.Context().Err() == nil {
		d.logger.Error("decision failed", "gallery", r.PathValue("name"), "error", err)
	}
	return unavailable.Errorf("the gateway cannot decide now: its log says why")
}

// admit charges a call to its token, before its body is read.
func (d *decider) admit(r *http.Request, identify bool) (*sotto.Collection, error) {
	token := rest.Token(r)
	if token == "" {
		return nil, errToken
	}
	c, gallery, err := d.galleries.current(r.Context(), r.PathValue("name"))
	caller, known := biometric.CallerOf(gallery, token)
	switch {
	case d.trusted(r):
		return c, err
	case errors.Is(err, errNoGallery) || errors.Is(err, sotto.ErrWrongKey) || err == nil && !known:
		return nil, errToken
	case err != nil:
		return nil, d.conceal(r, err)
	case identify && !caller.Identify:
		return nil, rest.Forbidden.Errorf("the token may only verify")
	case !d.quotas.Of(string(caller.Hash), caller.Quota).Take(1):
		return nil, overQuota.Errorf("the token has used its %d decisions a day, and gets another every %v",
			caller.Quota, (quota.Day / time.Duration(caller.Quota)).Round(time.Millisecond))
	}
	return c, nil
}
