// Package rest is the gateway's JSON over HTTP: routes, bounded bodies and errors.
package rest

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
)

// A Handler returns the value to answer a request with, or an error.
type Handler func(*http.Request) (any, error)

// Created is a Handler's answer to a request that stored something new.
type Created struct{}

// A Router sends requests to handlers, and answers in JSON.
type Router struct {
	mux    *http.ServeMux
	logger *slog.Logger
}

// NewRouter returns a router that logs internal errors.
func NewRouter(logger *slog.Logger) *Router {
	router := &Router{http.NewServeMux(), logger}
	router.Handle("/", func(r *http.Request) (any, error) {
		return nil, NotFound.Errorf("the gateway has no call %.20s %.200q", r.Method, r.URL.Path)
	})
	return router
}

// Handle adds a route, with a pattern as [http.ServeMux] takes it.
func (router *Router) Handle(pattern string, handle Handler) {
	router.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		value, err := handle(r)
		if _, created := value.(Created); err == nil && created {
			err = write(w, http.StatusCreated, value)
		} else if err == nil {
			err = write(w, http.StatusOK, value)
		}
		if err == nil {
			return
		}
		refusal := classify(err)
		if refusal.Kind == Internal && r.Context().Err() == nil {
			router.logger.Error("call failed", "route", r.Pattern, "error", err)
		}
		refusal.Write(w)
	})
}

func (router *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) { router.mux.ServeHTTP(w, r) }

// write sends nothing if the value does not encode.
func write(w http.ResponseWriter, status int, value any) error {
	var body bytes.Buffer
	if err := json.NewEncoder(&body).Encode(value); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	// In pieces, so that a slow reader is seen to make progress.
	for body.Len() > 0 {
		_, _ = w.Write(body.Next(1 << 20)) // a caller that has left needs no answer
	}
	return nil
}

// Token returns a request's X-Chroma-Token or, without one, its bearer token.
func Token(r *http.Request) string {
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); r.Header.Get("X-Chroma-Token") == "" && strings.EqualFold(scheme, "Bearer") {
		return bearer
	}
	return r.Header.Get("X-Chroma-Token")
}
