package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/server"
	"github.com/sottodb/sotto/server/cluster"
)

// A usageError is a wrong call: one that no state of the store would make right.
type usageError struct{ error }

func wrongCall(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A hinted error says what to do about itself, in place of the usual hint.
type hinted struct {
	error
	hint string
}

func (h hinted) Unwrap() error { return h.error }

// explain puts an error and its hint on one line.
func explain(err error) string {
	text := strings.ReplaceAll(err.Error(), "\n", "; ")
	if hint := hintFor(err); hint != "" {
		return text + " (" + hint + ")"
	}
	return text
}

func hintFor(err error) string {
	if h, ok := errors.AsType[hinted](err); ok {
		return h.hint
	}
	_, unknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case errors.Is(err, sotto.ErrNotFound):
		return "`sotto list` shows what there is"
	case errors.Is(err, sotto.ErrWrongKey):
		return "--key names your key, and --owner pins an owner"
	case errors.Is(err, sotto.ErrIntegrity):
		return "`sotto check` shows what is damaged"
	case errors.Is(err, server.ErrPlainHTTP):
		return "use TLS, or pass --allow-plain-http"
	case errors.Is(err, encode.ErrNoEndpoint):
		return "give --endpoint or SOTTO_ENDPOINT"
	case errors.Is(err, server.ErrExists):
		return "--replace overwrites it"
	case errors.Is(err, server.ErrNoDefaultToken):
		return "set SOTTO_TOKEN to a long random secret, the same on every node"
	case errors.Is(err, cluster.ErrNeedsEtcd):
		return "give --etcd"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "is `sotto serve` running there?"
	case unknownAuthority:
		return "--ca names a private authority"
	case connect.CodeOf(err) == connect.CodeUnauthenticated:
		return "check SOTTO_TOKEN"
	case connect.CodeOf(err) == connect.CodeInternal && strings.HasSuffix(err.Error(), "400 Bad Request"):
		return "a server with TLS needs https://"
	}
	return ""
}
