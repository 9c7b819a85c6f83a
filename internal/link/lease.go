package link

import (
	"context"
	"crypto/sha256"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/wire"
)

const renewal = wire.LeaseTerm / 6

// A Lease is one piece of work on one collection. While it lasts, the store
// keeps every object that the work can need. It is safe for concurrent use.
type Lease struct {
	*Link
	collection string
	id         []byte
	stop       context.CancelFunc
	litter     atomic.Bool
	// background has the work's watches, and outlasts it.
	background context.Context
}

// Begin opens a lease, and returns the encoded head: empty if there is none.
func (l *Link) Begin(ctx context.Context, collection string) (*Lease, []byte, error) {
	res, err := ask(ctx, l.call, wire.StoreClient.Begin, &wire.BeginRequest{Collection: collection})
	if err != nil {
		return nil, nil, err
	}
	lease := &Lease{Link: l, collection: collection, id: res.Lease, background: OnBehalfOf(context.Background(), ctx)}
	ctx, lease.stop = context.WithCancel(ctx)
	go func() {
		for ticks := time.Tick(renewal); ; {
			select {
			case <-ticks:
				_, _ = lease.Head(ctx) // a lease that lapses fails the next call that needs it
			case <-ctx.Done():
				return
			}
		}
	}()
	return lease, res.Head, nil
}

// Head reads the head again.
func (l *Lease) Head(ctx context.Context) ([]byte, error) {
	res, err := ask(ctx, l.call, wire.StoreClient.Renew, &wire.RenewRequest{Collection: l.collection, Lease: l.id})
	return res.GetHead(), err
}

// Commit replaces the head previous by next, and reports whether previous was
// still there. After an error, it may or may not have.
func (l *Lease) Commit(ctx context.Context, previous, next []byte) (bool, error) {
	req := &wire.CommitRequest{Collection: l.collection, Lease: l.id, Head: next}
	if len(previous) > 0 {
		sum := sha256.Sum256(previous)
		req.Previous = sum[:]
	}
	res, err := ask(ctx, l.callOnce, wire.StoreClient.Commit, req)
	return res.GetSwapped(), err
}

// Drop deletes the collection and its cache, and ends the lease. A node that stalled with the
// request can then no longer drop a successor of the same name. After an error that
// [Link.WorthRetrying] accepts, the collection may or may not be gone.
func (l *Lease) Drop(ctx context.Context) error {
	l.awaitEnds(ctx) // our other leases would hold the clean-up back
	_, err := ask(ctx, l.callOnce, wire.StoreClient.Drop, &wire.DropRequest{Collection: l.collection, Lease: l.id})
	l.End()
	l.awaitEnds(ctx)
	if l.Prune(l.collection, nil); connect.CodeOf(err) == connect.CodeNotFound {
		return nil // someone else was first
	}
	return err
}

// Refused reports whether a failed call was turned down, rather than cut off
// at some unknown point.
func Refused(err error) bool {
	switch connect.CodeOf(err) {
	case connect.CodeInvalidArgument, connect.CodePermissionDenied, connect.CodeUnauthenticated, connect.CodeFailedPrecondition:
		return true
	}
	return false
}

// Litter notes that the work leaves objects that no head uses.
func (l *Lease) Litter() { l.litter.Store(true) }

// End closes the lease in the background. If that fails, the lease lapses.
func (l *Lease) End() {
	l.stop()
	ended := make(chan struct{})
	earlier := l.ended.Swap(&ended)
	go func() {
		defer close(ended)
		ctx, cancel := context.WithTimeout(l.background, 5*time.Second)
		defer cancel()
		_, _ = ask(ctx, l.call, wire.StoreClient.End, &wire.EndRequest{Collection: l.collection, Lease: l.id, Sweep: l.litter.Load()})
		if earlier != nil {
			<-*earlier
		}
	}()
}
