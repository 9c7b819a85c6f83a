package document

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	maxPDFMemory = 1 << 30
	maxPDFTime   = 5 * time.Minute
	maxOpenPDFs  = 4
)

var errClosed = errors.New("the document reader is closed")

// A pdfEngine runs PDFium in WebAssembly, where it has no files and no network. Each
// document gets a new instance, so a bad one cannot spoil the next.
type pdfEngine struct {
	timeLimit time.Duration // 0 for maxPDFTime

	once    sync.Once
	life    context.Context // until close
	end     context.CancelCauseFunc
	inUse   sync.RWMutex // read-locked by each document
	started chan struct{}
	pool    pdfium.Pool
	cache   wazero.CompilationCache
	err     error
}

// start compiles the library in the background, since that cannot be interrupted.
func (e *pdfEngine) start(cacheDir string) {
	e.life, e.end = context.WithCancelCause(context.Background())
	started := make(chan struct{})
	e.started = started
	go func() {
		defer close(started)
		if cacheDir != "" {
			dir := filepath.Join(cacheDir, "pdfium")
			if e.compile(dir) == nil {
				return
			}
			_ = os.RemoveAll(dir) // a damaged cache is made anew by the next run
		}
		e.err = e.compile("")
	}()
}

func (e *pdfEngine) compile(cacheDir string) (err error) {
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxPDFMemory >> 16).
		WithCloseOnContextDone(true)
	if cacheDir != "" {
		if e.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
			return err
		}
		config = config.WithCompilationCache(e.cache)
	}
	e.pool, err = webassembly.Init(webassembly.Config{
		Context:       experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
		MaxTotal:      maxOpenPDFs,
		RuntimeConfig: config,
		FSConfig:      wazero.NewFSConfig(), // without one, the whole disk is mounted
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
	return err
}

// run calls job with an instance, which is killed when ctx ends or time runs out.
func (e *pdfEngine) run(ctx context.Context, cacheDir string, job func(pdfium.Pdfium) error) error {
	e.once.Do(func() { e.start(cacheDir) })
	e.inUse.RLock()
	defer e.inUse.RUnlock()
	if e.life.Err() != nil {
		return errClosed
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(e.life, func() { cancel(errClosed) })()
	select {
	case <-e.started:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if e.err != nil {
		return fmt.Errorf("starting the PDF library: %w", e.err)
	}
	instance, err := e.pool.GetInstanceWithContext(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("starting the PDF library: %w", err))
	}
	limit := cmp.Or(e.timeLimit, maxPDFTime)
	defer time.AfterFunc(limit, func() { cancel(fmt.Errorf("the PDF took over %v to read: split it", limit)) }).Stop()
	kill := sync.OnceFunc(func() { _ = instance.Kill() })
	defer kill()
	defer context.AfterFunc(ctx, kill)()
	err = job(instance)
	return cmp.Or(context.Cause(ctx), err)
}

func (e *pdfEngine) close() {
	e.once.Do(func() { e.life, e.end = context.WithCancelCause(context.Background()) })
	e.end(errClosed)
	e.inUse.Lock()
	defer e.inUse.Unlock()
	started := e.started
	e.started = nil
	if started == nil {
		return
	}
	release := func() {
		<-started
		if e.pool != nil {
			_ = e.pool.Close()
		}
		if e.cache != nil {
			_ = e.cache.Close(context.Background())
		}
	}
	select {
	case <-started:
		release()
	default:
		go release() // an interrupted command should not wait for the compiler
	}
}
