package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/sottodb/sotto/internal/wire"
)

// lastWords is how much longer writes get, to tell the client that its time is up.
const lastWords = time.Second

// withDeadlines ends requests that run too long or whose client stalls. A
// context alone would not do: it cannot interrupt a blocked read or write.
func withDeadlines(next http.Handler, config Config) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		now := time.Now()
		end := now.Add(config.RequestTimeout)
		ctx, cancel := context.WithDeadline(r.Context(), end)
		defer cancel()

		control := http.NewResponseController(w)
		body := &watchedBody{ReadCloser: r.Body}
		body.watch = watch{set: control.SetReadDeadline, stall: config.StallTimeout, end: end}
		// net/http itself reads what is left of a body, even if we refuse it unread.
		_ = control.SetReadDeadline(now.Add(config.QueueTimeout + config.StallTimeout))
		writer := &watchedWriter{ResponseWriter: w, control: control}
		writer.watch = watch{set: control.SetWriteDeadline, stall: config.StallTimeout, end: end.Add(lastWords)}

		r = r.WithContext(context.WithValue(ctx, exchangeKey{}, exchange{body, writer}))
		r.Body = body
		next.ServeHTTP(writer, r)
	})
}

// A watch keeps a deadline ahead of a connection that makes progress.
type watch struct {
	set   func(time.Time) error
	stall time.Duration
	end   time.Time
	moved time.Time
	off   bool
}

func (w *watch) extend() {
	// Moving a deadline is not free under HTTP/2, so it moves in steps.
	step := w.stall / 8
	now := time.Now()
	if w.off || now.Sub(w.moved) < step {
		return
	}
	w.moved = now
	// A ResponseWriter without deadlines is served without them.
	_ = w.set(now.Add(min(w.stall+step, w.end.Sub(now))))
}

type watchedBody struct {
	io.ReadCloser
	watch
	err error // Sticky, so that a stalled client is not waited for twice.
}

func (b *watchedBody) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	b.extend()
	n, b.err = b.ReadCloser.Read(p)
	if errors.Is(b.err, io.EOF) {
		// HTTP/1 keeps reading to notice a hang-up, and would take a timeout for one.
		_ = b.set(time.Time{})
	}
	return n, b.err
}

// An exchange is the two directions of a request under withDeadlines.
type exchange struct {
	body   *watchedBody
	writer *watchedWriter
}

type exchangeKey struct{}

// allowPauses lifts the deadlines of an HTTP/2 request, which would fire even with no
// read or write pending. Instead, the end of ctx interrupts those. The handler must
// call done before it returns.
func allowPauses(ctx context.Context) (done func()) {
	x := ctx.Value(exchangeKey{}).(exchange)
	x.body.off, x.writer.off = true, true
	_ = x.body.set(time.Time{})
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = x.body.set(time.Unix(1, 0))
		_ = x.writer.set(time.Now().Add(lastWords))
	})
	return func() {
		if stop() {
			x.writer.off = false
		} else {
			<-interrupted // A ResponseWriter must not be used after its handler.
		}
	}
}

// discardBody reads the rest of a failed request. Otherwise an HTTP/1 client
// that is still uploading sees a broken connection instead of the reason.
func discardBody(ctx context.Context) {
	if x, ok := ctx.Value(exchangeKey{}).(exchange); ok {
		_, _ = io.CopyN(io.Discard, x.body, wire.MaxObjectBytes+wire.ChunkBytes)
	}
}

type watchedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	watch
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.extend()
	return w.ResponseWriter.Write(p)
}

func (w *watchedWriter) Flush() {
	w.extend()
	_ = w.control.Flush() // The next Write reports a failure.
}
