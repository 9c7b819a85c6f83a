package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/gateway/internal/rest"
	"github.com/sottodb/sotto/gateway/internal/warm"
)

const (
	// maxEncoders is how many stay loaded. A pretrained one takes about 100 MB.
	maxEncoders = 4
	// patience is how long a call waits for a load before it reports progress.
	patience = 300 * time.Millisecond
)

// An encoderCache loads each encoder once, and keeps those used last.
type encoderCache struct {
	options encode.Options
	load    func(context.Context, []byte, *encode.Options) (*encode.Encoder, error)

	mu    sync.Mutex
	loads []*encoderLoad // the latest used is last
}

// An encoderLoad is an encoder that is loaded, or will be once done is closed.
type encoderLoad struct {
	sealed []byte
	// users has the ids of the collections that sealed it. No id is used twice.
	users map[string]bool
	task  atomic.Pointer[encode.Task]

	done    chan struct{}
	encoder *encode.Encoder
	err     error
}

func newEncoderCache(options *encode.Options) *encoderCache {
	cache := &encoderCache{load: encode.Load}
	if options != nil {
		cache.options = *options
	}
	return cache
}

// of returns the load of a collection's encoder, which it starts if need be.
func (cache *encoderCache) of(ctx context.Context, c *warm.Collection) (*encoderLoad, error) {
	cache.mu.Lock()
	l := cache.use(func(l *encoderLoad) bool { return l.users[c.ID] })
	cache.mu.Unlock()
	if l != nil {
		return l, nil
	}
	d, err := c.Describe(ctx)
	if err != nil {
		return nil, err
	} else if _, err := encode.Describe(d.Encoder); err != nil {
		return nil, rest.Invalid.Errorf("%v", err)
	} else if d.Dimension == 0 {
		// Until its first record, an add may still replace the encoder, so it is not kept under the id.
		return cache.start("", d.Encoder), nil
	}
	return cache.start(c.ID, d.Encoder), nil
}

// use marks the load that passes a test as the latest used. The caller holds mu.
func (cache *encoderCache) use(test func(*encoderLoad) bool) *encoderLoad {
	i := slices.IndexFunc(cache.loads, test)
	if i < 0 {
		return nil
	}
	l := cache.loads[i]
	cache.loads = append(slices.Delete(cache.loads, i, i+1), l)
	return l
}

// start shares a load among the collections that sealed the very same encoder.
func (cache *encoderCache) start(id string, sealed []byte) *encoderLoad {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	l := cache.use(func(l *encoderLoad) bool { return bytes.Equal(l.sealed, sealed) })
	if l == nil {
		l = &encoderLoad{sealed: sealed, users: map[string]bool{}, done: make(chan struct{})}
		cache.loads = append(cache.loads, l)
		go cache.run(l)
	}
	l.users[id] = true
	return l
}

// run outlives the call that started it, so that a download is not begun anew for each.
func (cache *encoderCache) run(l *encoderLoad) {
	defer func() {
		if panicked := recover(); panicked != nil { // as net/http would
			l.err = fmt.Errorf("the encoder failed to load: %v", panicked)
		}
		cache.finish(l)
	}()
	options := cache.options
	options.Progress = func(task encode.Task) func() {
		l.task.Store(&task)
		stop := func() {}
		if cache.options.Progress != nil {
			stop = cache.options.Progress(task)
		}
		return func() { l.task.CompareAndSwap(&task, nil); stop() }
	}
	l.encoder, l.err = cache.load(context.Background(), l.sealed, &options)
}

// finish ends a load, and drops the oldest finished one if there are now too many.
func (cache *encoderCache) finish(l *encoderLoad) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	close(l.done)
	cache.use(func(other *encoderLoad) bool { return other == l })
	finished := slices.DeleteFunc(slices.Clone(cache.loads), func(l *encoderLoad) bool { return !l.finished() })
	if len(finished) > maxEncoders {
		cache.drop(finished[0])
	}
}

func (cache *encoderCache) drop(l *encoderLoad) {
	cache.loads = slices.DeleteFunc(cache.loads, func(other *encoderLoad) bool { return other == l })
}

func (l *encoderLoad) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// await returns a load's encoder. A failure is kept until it is told, and then tried again.
func (cache *encoderCache) await(ctx context.Context, l *encoderLoad) (*encode.Encoder, error) {
	select {
	case <-l.done:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if l.err == nil {
		return l.encoder, nil
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.drop(l)
	if errors.Is(l.err, encode.ErrNoEndpoint) {
		return nil, fmt.Errorf("%w: start the gateway with --endpoint or SOTTO_ENDPOINT", l.err)
	}
	return nil, l.err
}

type loadView struct {
	Ready bool `json:"ready"`
	// Task names a download, of which Done bytes have come. A Total of 0 is unknown.
	Task  string `json:"task,omitempty"`
	Done  int64  `json:"done,omitempty"`
	Total int64  `json:"total,omitempty"`
}

var errStillLoading = errors.New("the encoder is still loading")

// loadEncoder starts a collection's encoder, and says how far that has come.
func (p *page) loadEncoder(r *http.Request, c *warm.Collection) (any, error) {
	l, err := p.encoders.of(r.Context(), c)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(r.Context(), patience, errStillLoading)
	defer cancel()
	if _, err := p.encoders.await(ctx, l); !errors.Is(err, errStillLoading) {
		return loadView{Ready: true}, err
	}
	var view loadView
	if task := l.task.Load(); task != nil {
		view.Task = task.Name
		view.Done, view.Total = task.Done()
	}
	return view, nil
}

// maxTexts bounds the vectors of one answer.
const maxTexts = 16384

// encode gives texts their vectors, for Chroma's clients.
func (p *page) encode(r *http.Request, c *warm.Collection) (any, error) {
	var req struct {
		Texts   []string
		Queries bool
	}
	if err := rest.Decode(r, &req); err != nil {
		return nil, err
	} else if len(req.Texts) > maxTexts {
		return nil, rest.TooLarge.Errorf("a call encodes up to %d texts", maxTexts)
	}
	encoder, err := p.encoder(r.Context(), c, false)
	if err != nil {
		return nil, err
	}
	vectorsOf := encoder.Documents
	if req.Queries {
		vectorsOf = encoder.Queries
	}
	vectors, err := vectorsOf(r.Context(), req.Texts...)
	return map[string]any{"vectors": vectors}, err
}
