package parallel

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
)

func TestEveryTaskRunsOnce(t *testing.T) {
	for _, n := range []int{0, 1, 2, 1000} {
		runs := make([]int, n)
		err := Run(t.Context(), n, func(_ context.Context, i int) error { runs[i]++; return nil })
		if err != nil || !slices.Equal(runs, slices.Repeat([]int{1}, n)) {
			t.Errorf("%d tasks ran %v times: %v", n, runs, err)
		}
	}
}

func TestTheFirstErrorStopsTheRest(t *testing.T) {
	failure := errors.New("failed")
	var started atomic.Int64
	err := Run(t.Context(), 100_000, func(ctx context.Context, i int) error {
		if started.Add(1); i == 0 {
			return failure
		}
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, failure) || started.Load() > 1000 {
		t.Errorf("%d tasks started, and gave %v", started.Load(), err)
	}
}

func TestACancelledRunFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Run(ctx, 2, func(context.Context, int) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
