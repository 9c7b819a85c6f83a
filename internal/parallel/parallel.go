// Package parallel shares numbered tasks among the cores.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Run starts tasks 0 to n-1 in order, on all cores, and stops at the first error.
func Run(ctx context.Context, n int, task func(ctx context.Context, i int) error) error {
	if n == 1 {
		return task(ctx, 0)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var done atomic.Int64
	Each(n, func(i int) {
		if ctx.Err() != nil {
			return
		}
		if err := task(ctx, i); err != nil {
			stop(err)
		} else {
			done.Add(1)
		}
	})
	if done.Load() < int64(n) {
		return context.Cause(ctx)
	}
	return nil
}

// Each is Run for tasks that are short and cannot fail. The caller works too.
func Each(n int, task func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			task(i)
		}
	}
	var others sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}
