package server

import (
	"context"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/wire"
)

// maxRequestBytes bounds one message of a procedure.
func maxRequestBytes(procedure string) int {
	const small = 16 << 10 // Enough for wire.MaxVerifyObjects names.
	switch procedure {
	case wire.StoreScanProcedure, wire.StoreFetchProcedure:
		return wire.MaxMessageBytes
	case wire.StoreCommitProcedure:
		return wire.MaxHeadBytes + small
	case wire.StorePutProcedure:
		return wire.ChunkBytes + small
	case wire.StoreDeliverProcedure, wire.StoreDiscardProcedure:
		return wire.MaxParcelBytes + small
	}
	return small
}

// lanes bound the calls that run at once. Small calls have a lane of their own,
// so that a server busy with scans and uploads still renews leases.
type lanes struct {
	scans, transfers, small chan struct{}
	patience                time.Duration
}

func newLanes(config Config) lanes {
	return lanes{
		scans:     make(chan struct{}, config.MaxScans),
		transfers: make(chan struct{}, config.MaxRequests),
		small:     make(chan struct{}, config.MaxRequests),
		patience:  config.QueueTimeout,
	}
}

// run calls fn when its turn comes, unless that takes too long.
func (l lanes) run(ctx context.Context, procedure string, fn func() error) error {
	lane := l.small
	switch procedure {
	case wire.StoreScanProcedure, wire.StoreFetchProcedure:
		lane = l.scans
	case wire.StorePutProcedure, wire.StoreGetProcedure, wire.StoreCommitProcedure, wire.StoreVerifyProcedure,
		wire.StoreDeliverProcedure, wire.StoreCollectProcedure:
		lane = l.transfers
	}
	return l.queue(ctx, lane, "calls", time.After(l.patience), fn)
}

// queue calls fn in a turn of lane, which holds what, unless patience has expired first.
func (l lanes) queue(ctx context.Context, lane chan struct{}, what string, expired <-chan time.Time, fn func() error) error {
	select {
	case lane <- struct{}{}:
		defer func() { <-lane }()
		return fn()
	case <-expired:
		return connect.Errorf(connect.CodeResourceExhausted,
			"the server is busy: no turn among %d %s came up within %v", cap(lane), what, l.patience)
	case <-ctx.Done():
		return ctx.Err()
	}
}
