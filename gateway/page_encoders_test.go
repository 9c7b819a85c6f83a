package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/gateway/internal/warm"
)

func TestEncodersLoadOnceAndFewAreKept(t *testing.T) {
	var mu sync.Mutex
	var loaded []string
	cache := newEncoderCache(nil)
	cache.load = func(_ context.Context, sealed []byte, _ *encode.Options) (*encode.Encoder, error) {
		mu.Lock()
		defer mu.Unlock()
		switch loaded = append(loaded, string(sealed)); string(sealed) {
		case "error":
			return nil, errors.New("no model")
		case "panic":
			panic("bad model")
		}
		return new(encode.Encoder), nil
	}
	// The fifth pushes b out, and a failure is not kept.
	for i, sealed := range []string{"a", "b", "a", "c", "d", "e", "a", "b", "error", "error", "panic", "a"} {
		if _, err := cache.await(t.Context(), cache.start(fmt.Sprint(i), []byte(sealed))); (err != nil) != (len(sealed) > 1) {
			t.Errorf("%s: %v", sealed, err)
		}
	}
	if want := []string{"a", "b", "c", "d", "e", "b", "error", "error", "panic"}; !slices.Equal(loaded, want) || len(cache.loads) > maxEncoders {
		t.Errorf("loaded %q and kept %d, want %q", loaded, len(cache.loads), want)
	}
}

func TestASlowLoadShowsProgressAndBlocksNoOther(t *testing.T) {
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := sotto.NewKey()
	must(key, err)
	db, err := sotto.Open(t.TempDir(), key, &sotto.Options{StateDir: t.TempDir(), CacheDir: t.TempDir()})
	must(db, err)
	defer db.Close()
	p := &page{store: warm.New(db), encoders: newEncoderCache(nil)}
	for name, encoder := range map[string]string{"slow": encode.MiniLM, "quick": encode.Histogram} {
		sealed := fmt.Appendf(nil, `{"encoder":{"encoder":%q}}`, encoder)
		must(nil, db.Collection(name).Create(t.Context(), sotto.Settings{Encoder: sealed}))
		must(db.Collection(name).Add(t.Context(), sotto.Record{Vector: []float32{1}}))
	}
	downloaded := make(chan struct{})
	p.encoders.load = func(_ context.Context, sealed []byte, options *encode.Options) (*encode.Encoder, error) {
		if d, _ := encode.Describe(sealed); d.Name == encode.MiniLM {
			defer options.Progress(encode.Task{Name: "Downloading", Done: func() (int64, int64) { return 3, 10 }})()
			<-downloaded
		}
		return new(encode.Encoder), nil
	}
	expect := func(name string, want loadView) {
		t.Helper()
		c, err := p.store.Named(t.Context(), name)
		must(c, err)
		if got, err := p.loadEncoder(httptest.NewRequest("POST", "/", nil), c.Collection); err != nil || got != want {
			t.Errorf("%s: got %+v, %v, want %+v", name, got, err, want)
		}
	}
	expect("slow", loadView{Task: "Downloading", Done: 3, Total: 10})
	expect("quick", loadView{Ready: true})
	close(downloaded)
	expect("slow", loadView{Ready: true})
}
