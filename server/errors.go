package server

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/storage"
)

// explainErrors gives every failure a code and a message. Connect would send a
// plain error as an empty one, and a client must learn that the disk is full.
func (s *Store) explainErrors(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		if s.closed.Load() {
			return connect.NewError(connect.CodeUnavailable, "the store is closed")
		}
		return explain(recovering(func() error { return next(ctx, spec, stream) }))
	}
}

func explain(err error) error {
	if _, explained := errors.AsType[*connect.Error](err); explained || err == nil {
		return err
	}
	code := connect.CodeInternal
	switch {
	case errors.Is(err, storage.ErrUnavailable):
		code = connect.CodeUnavailable
	case errors.Is(err, storage.ErrNotFound):
		code = connect.CodeNotFound
	case errors.Is(err, storage.ErrDamaged):
		code = connect.CodeDataLoss
	case errors.Is(err, storage.ErrLapsed):
		code = connect.CodeFailedPrecondition
	case errors.Is(err, context.Canceled):
		code = connect.CodeCanceled
	case errors.Is(err, context.DeadlineExceeded):
		code = connect.CodeDeadlineExceeded
	}
	return connect.NewError(code, err.Error()).WithCause(err)
}

// A panicError is a bug that cost one request rather than the process.
type panicError struct {
	value any
	stack []byte
}

func (e *panicError) Error() string { return fmt.Sprintf("the store panicked: %v", e.value) }

func recovering(fn func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = &panicError{r, debug.Stack()}
		}
	}()
	return fn()
}

func invalid(format string, args ...any) error {
	return connect.Errorf(connect.CodeInvalidArgument, format, args...)
}

func missingCollection(name string) error {
	return fmt.Errorf("collection %s %w", name, storage.ErrNotFound)
}
