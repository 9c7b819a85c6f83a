package demo

import (
	"io"
	"net/http"
	"path"
	"slices"
	"sync"
	"sync/atomic"
)

// scanMethod is the call that carries a query and its answer.
const scanMethod = "Scan"

// A call is the bodies of one request and its response.
type call struct {
	method   string
	up, down []byte
}

// A tap records what passes through a handler, and can alter answers.
type tap struct {
	next http.Handler
	// cheating flips one bit in the answer to each scan.
	cheating atomic.Bool

	running sync.RWMutex // read-locked by each call
	closed  bool

	mu    sync.Mutex
	calls []*call
}

func (t *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	t.running.RLock()
	defer t.running.RUnlock()
	if t.closed {
		return
	}
	c := &call{method: path.Base(r.URL.Path)}
	t.mu.Lock()
	t.calls = append(t.calls, c)
	t.mu.Unlock()

	tapped := *r
	tapped.Body = tappedBody{r.Body, c}
	t.next.ServeHTTP(tappedResponse{w, c, t.cheating.Load() && c.method == scanMethod}, &tapped)
}

// recorded waits for the running calls, and returns all so far.
func (t *tap) recorded() []*call {
	t.running.Lock()
	defer t.running.Unlock()
	return slices.Clone(t.calls)
}

// shut waits for the running calls, and lets no more through.
func (t *tap) shut() {
	t.running.Lock()
	defer t.running.Unlock()
	t.closed = true
}

type tappedBody struct {
	io.ReadCloser
	call *call
}

func (b tappedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.call.up = append(b.call.up, p[:n]...)
	return n, err
}

type tappedResponse struct {
	http.ResponseWriter
	call  *call
	cheat bool
}

// alteredByte is past the framing of a response, and within its first block's answer.
const alteredByte = 1000

func (r tappedResponse) Write(p []byte) (int, error) {
	start := len(r.call.down)
	r.call.down = append(r.call.down, p...)
	if r.cheat && start <= alteredByte && alteredByte < len(r.call.down) {
		r.call.down[alteredByte] ^= 1
	}
	return r.ResponseWriter.Write(r.call.down[start:])
}

func (r tappedResponse) Flush() { _ = http.NewResponseController(r.ResponseWriter).Flush() }

func (r tappedResponse) Unwrap() http.ResponseWriter { return r.ResponseWriter }
