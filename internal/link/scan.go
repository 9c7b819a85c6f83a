package link

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sottodb/sotto/internal/wire"
)

// A Receiver takes the answers for runs of blocks or shelves, from several goroutines.
type Receiver interface {
	Receive(first int, answers []byte) error
}

// Scan runs a scan. It calls prepare while the store works, and again if it has to
// start over on another node. Only the last receiver has had every answer.
func (l *Lease) Scan(ctx context.Context, req *wire.ScanRequest, prepare func() Receiver) error {
	req.Collection = l.collection
	return l.call(ctx, func(ctx context.Context, rpc wire.StoreClient) error {
		return receive(ctx, prepare, func(ctx context.Context) (stream[wire.ScanResponse], error) { return rpc.Scan(ctx, req) })
	})
}

// Fetch is like Scan, over shelves.
func (l *Lease) Fetch(ctx context.Context, req *wire.FetchRequest, prepare func() Receiver) error {
	req.Collection = l.collection
	return l.call(ctx, func(ctx context.Context, rpc wire.StoreClient) error {
		return receive(ctx, prepare, func(ctx context.Context) (stream[wire.ScanResponse], error) { return rpc.Fetch(ctx, req) })
	})
}

func receive(ctx context.Context, prepare func() Receiver, call func(context.Context) (stream[wire.ScanResponse], error)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	receiver := sync.OnceValue(prepare)
	group.Go(func() error { receiver(); return nil })

	answers, err := call(ctx)
	if err = explain(ctx, err); err == nil {
		err = drain(ctx, answers, func(res *wire.ScanResponse) error {
			group.Go(func() error { return receiver().Receive(int(res.First), res.Answers) })
			return nil
		})
	}
	if refusal := group.Wait(); refusal != nil {
		return refusal
	}
	return err
}
