package segment

import "context"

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
