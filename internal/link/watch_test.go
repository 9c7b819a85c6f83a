package link

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/wire"
	"github.com/sottodb/sotto/server"
)

func TestWatchRecordsItsOwnCalls(t *testing.T) {
	const token = "a-token-that-no-watch-holds"
	store, err := server.Open(t.TempDir())
	check(t, err)
	defer store.Close()
	handler, err := store.Handler(server.Config{Token: token})
	check(t, err)
	served := httptest.NewServer(handler)
	defer served.Close()

	object := bytes.Repeat([]byte("0123456789"), wire.ChunkBytes/4) // several messages
	for _, address := range []string{t.TempDir(), served.URL} {
		l, err := Open(address, Options{Token: token})
		check(t, err)
		caller, watch := NewWatch(t.Context())
		other, second := NewWatch(t.Context())
		ctx := OnBehalfOf(OnBehalfOf(t.Context(), caller), other)

		lease, _, err := l.Begin(ctx, "c")
		check(t, err)
		name, err := lease.Put(ctx, object)
		check(t, err)
		_, err = l.List(t.Context())
		check(t, err)
		_, err = lease.Get(ctx, name, len(object))
		check(t, err)
		_, err = lease.GetRange(ctx, name, 3, 4)
		check(t, err)
		if _, err := lease.Get(ctx, make([]byte, len(name)), 1); err == nil {
			t.Fatal("read an object that is not there")
		}
		lease.End()

		calls := watch.Calls(t.Context())
		var got []string
		for _, c := range calls {
			got = append(got, fmt.Sprint(c.Method, " ", c.Ranged, c.Failed, c.Took > 0))
			if bytes.Contains(slices.Concat(c.Up.Glimpse, c.Down.Glimpse), []byte(token)) {
				t.Errorf("%s: the %s holds the token", address, c.Method)
			}
		}
		want := []string{"Begin false false true", "Put false false true", "Get false false true", "Get true false true", "Get false true true", "End false false true"}
		if !slices.Equal(got, want) || len(second.Calls(t.Context())) != len(want) {
			t.Fatalf("%s: got %q, want %q", address, got, want)
		}
		for _, flow := range []Flow{calls[1].Up, calls[2].Down} {
			if extra := flow.Bytes - len(object); extra < 0 || extra > 200 || !bytes.Equal(flow.Glimpse, object[:glimpseBytes]) {
				t.Errorf("%s: %d bytes passed as %d, %q", address, len(object), flow.Bytes, flow.Glimpse)
			}
		}
		if got := string(calls[3].Down.Glimpse); got != "3456" {
			t.Errorf("%s: the range was %q", address, got)
		}
		check(t, l.Close())
	}
}

func TestNothingIsWrappedWithoutAWatch(t *testing.T) {
	if ctx := t.Context(); OnBehalfOf(ctx, ctx) != ctx {
		t.Error("a context was made for no watch")
	}
	store, err := server.Open(t.TempDir())
	check(t, err)
	defer store.Close()
	allocations := func(rpc wire.StoreClient) float64 {
		return testing.AllocsPerRun(200, func() {
			_, err := rpc.Begin(t.Context(), &wire.BeginRequest{Collection: "no name"})
			if err == nil {
				t.Fatal("the store took a bad name")
			}
		})
	}
	// The race detector's pools forget at random.
	if plain, watchable := allocations(wire.NewStoreClient(store.Local())), allocations(new(Link).watchable(store.Local())); watchable > plain+1 {
		t.Errorf("a call takes %v allocations, and %v if it could be watched", plain, watchable)
	}
}
