package segment

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Parallel runs n tasks on all cores, and stops at the first error.
func Parallel(ctx context.Context, n int, task func(ctx context.Context, i int) error) error {
	if n == 1 {
		return task(ctx, 0)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return task(ctx, i)
		})
	}
	return group.Wait()
}

// A pool lends a bounded number of large buffers, and so bounds the jobs that use them.
type pool[T any] chan *T

func newPool[T any](size int) pool[T] {
	p := make(pool[T], size)
	for range size {
		p <- new(T)
	}
	return p
}

func (p pool[T]) take(ctx context.Context) (*T, error) {
	select {
	case item := <-p:
		return item, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
