package rest

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/sottodb/sotto"
)

// A Kind is a class of error, under the name that Chroma's clients know it by.
type Kind struct {
	Status int
	Name   string
}

// The kinds of error.
var (
	Invalid      = Kind{http.StatusBadRequest, "InvalidArgumentError"}
	Unauthorized = Kind{http.StatusUnauthorized, "AuthorizationError"}
	Forbidden    = Kind{http.StatusForbidden, "AuthError"}
	NotFound     = Kind{http.StatusNotFound, "NotFoundError"}
	Conflict     = Kind{http.StatusConflict, "ChromaError"}
	TooLarge     = Kind{http.StatusRequestEntityTooLarge, "BatchSizeExceededError"}
	Malformed    = Kind{http.StatusUnprocessableEntity, "ChromaError"}
	Internal     = Kind{http.StatusInternalServerError, "InternalError"}
	Unsupported  = Kind{http.StatusNotImplemented, "ChromaError"}
)

// An Error is a refusal, with what its caller is told.
type Error struct {
	Kind
	Message string
}

// Errorf returns an error of this kind.
func (k Kind) Errorf(format string, args ...any) *Error {
	return &Error{k, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Write answers a request with the error.
func (e *Error) Write(w http.ResponseWriter) {
	_ = write(w, e.Status, map[string]string{"error": e.Name, "message": e.Message}) // strings always encode
}

// classify gives any error its kind.
func classify(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return &Error{known.Kind, err.Error()}
	}
	kind := Internal
	switch {
	case errors.Is(err, sotto.ErrRollback):
		// Even if it is also not found: a client would take that as leave to start another.
	case errors.Is(err, sotto.ErrInvalid):
		kind = Invalid
	case errors.Is(err, sotto.ErrNotFound):
		kind = NotFound
	case errors.Is(err, sotto.ErrExists):
		kind = Conflict
	case errors.Is(err, sotto.ErrWrongKey):
		kind = Forbidden
	}
	return &Error{kind, err.Error()}
}
