package link

import (
	"context"
	"errors"
	"testing"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/wire"
)

func TestOnlyANodesFailureIsTriedElsewhere(t *testing.T) {
	l := &Link{routes: []*route{{}, {}, {}}}
	for want, failures := range map[int][]error{
		1: {errors.New("the receiver refused an answer"), explain(t.Context(), connect.NewError(connect.CodeDataLoss, "torn"))},
		3: {explain(t.Context(), connect.NewError(connect.CodeUnavailable, "away"))},
	} {
		for _, failure := range failures {
			tries := 0
			err := l.call(t.Context(), func(context.Context, wire.StoreClient) error { tries++; return failure })
			if !errors.Is(err, failure) || tries != want {
				t.Errorf("%v: got %v after %d tries, want %d", failure, err, tries, want)
			}
		}
	}
}
