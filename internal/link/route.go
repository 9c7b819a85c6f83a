package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/pulse"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

const (
	// maxAddresses is plenty, as any one node reaches the others.
	maxAddresses = 16
	// lastPatience is for when every node seems silent: it may be our own line that is busy.
	lastPatience = 20 * time.Second
)

// A route is one way to the store.
type route struct {
	rpc     wire.StoreClient
	monitor pulse.Monitor
}

// An attempt makes a call from its start, and explains its failure.
type attempt func(context.Context, wire.StoreClient) error

// call makes a call that may be applied twice. If a node fails, the next gets the same
// request. An answer that fails a check is never asked for again.
func (l *Link) call(ctx context.Context, do attempt) (err error) {
	if len(l.routes) == 1 {
		return do(ctx, l.routes[0].rpc)
	}
	first := int(l.current.Load())
	waiting := slices.Concat(l.routes[first:], l.routes[:first])
	for _, patience := range []time.Duration{pulse.Patience, lastPatience} {
		var silent []*route
		for _, r := range waiting {
			if err = l.try(ctx, r, patience, do); !nodeFailed(err) {
				return err
			} else if errors.Is(err, pulse.ErrSilent) {
				silent = append(silent, r)
			}
		}
		waiting = silent
	}
	return fmt.Errorf("none of the store's %d addresses could answer; the last: %w", len(l.routes), err)
}

// callOnce makes a call that must not be repeated blindly. If its node fails, later calls go elsewhere.
func (l *Link) callOnce(ctx context.Context, do attempt) error {
	if len(l.routes) == 1 {
		return do(ctx, l.routes[0].rpc)
	}
	return l.try(ctx, l.routes[l.current.Load()], pulse.Patience, do)
}

func (l *Link) try(ctx context.Context, r *route, patience time.Duration, do attempt) error {
	err := r.monitor.Watch(ctx, patience, func(ctx context.Context) error { return do(ctx, r.rpc) })
	if at := int32(slices.Index(l.routes, r)); nodeFailed(err) {
		l.current.CompareAndSwap(at, (at+1)%int32(len(l.routes)))
	} else if err == nil {
		l.current.Store(at)
	}
	return err
}

// WorthRetrying reports whether a call that was not repeated might do better at another address.
func (l *Link) WorthRetrying(err error) bool { return len(l.routes) > 1 && nodeFailed(err) }

// nodeFailed reports whether another node might do better. A stream that is cut off can
// have many codes, so this lists those that it cannot.
func nodeFailed(err error) bool {
	if _, remote := errors.AsType[peerError](err); !remote || errors.Is(err, seal.ErrDamaged) {
		return errors.Is(err, pulse.ErrSilent)
	}
	code := connect.CodeOf(err)
	return code != connect.CodePermissionDenied && code != connect.CodeUnauthenticated && code != connect.CodeFailedPrecondition
}

// ask makes a call of one message each way, through call or callOnce.
func ask[Req, Res any](ctx context.Context, through func(context.Context, attempt) error,
	method func(wire.StoreClient, context.Context, *Req) (*Res, error), req *Req,
) (res *Res, err error) {
	err = through(ctx, func(ctx context.Context, rpc wire.StoreClient) (err error) {
		res, err = method(rpc, ctx, req)
		return explain(ctx, err)
	})
	return res, err
}
