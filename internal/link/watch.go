package link

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/wire"
)

// glimpseBytes is how much of a call's ciphertext a watch keeps, each way.
const glimpseBytes = 48

// A Call is one request to a store, and its answer. It is made from the
// messages alone, so it never holds a header or the access token.
type Call struct {
	// Method is as in wire.proto, such as "Scan".
	Method   string
	Start    time.Time
	Took     time.Duration
	Up, Down Flow
	// Queries counts the encrypted queries of a Scan or a Fetch.
	Queries int
	// Ranged is set for a Get of part of an object, whose position the store sees.
	Ranged bool
	Failed bool
}

// A Flow is the messages of one direction.
type Flow struct {
	// Bytes is their encoded size, without the transport's framing.
	Bytes int
	// Glimpse is the start of the first query, answer, manifest or object in them.
	Glimpse []byte
}

// A Watch records the calls that are made under a context.
type Watch struct {
	mu    sync.Mutex
	calls []*watched
}

type watchesKey struct{}

// NewWatch returns a context whose calls, through any link, the watch records.
func NewWatch(ctx context.Context) (context.Context, *Watch) {
	w := new(Watch)
	return withWatches(ctx, w), w
}

// OnBehalfOf returns a context like ctx, whose calls the watches of caller also record.
func OnBehalfOf(ctx, caller context.Context) context.Context {
	return withWatches(ctx, watchesOf(caller)...)
}

func watchesOf(ctx context.Context) []*Watch {
	watches, _ := ctx.Value(watchesKey{}).([]*Watch)
	return watches
}

func withWatches(ctx context.Context, watches ...*Watch) context.Context {
	if len(watches) == 0 {
		return ctx
	}
	return context.WithValue(ctx, watchesKey{}, slices.Concat(watchesOf(ctx), watches))
}

// Calls returns the calls so far, in the order of their starts. Leases end in
// the background, so it first waits for those, or for ctx.
func (w *Watch) Calls(ctx context.Context) []Call {
	for _, call := range w.started() {
		call.link.awaitEnds(ctx)
	}
	var calls []Call
	for _, call := range w.started() {
		call.mu.Lock()
		calls = append(calls, call.Call)
		call.mu.Unlock()
	}
	slices.SortStableFunc(calls, func(a, b Call) int { return a.Start.Compare(b.Start) })
	return calls
}

func (w *Watch) started() []*watched {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.calls
}

// watchable returns the link's stub for a client. A call that nobody watches gets
// the client's own stream.
func (l *Link) watchable(client *connect.Client) wire.StoreClient {
	return wire.NewStoreClient(connect.NewClient(watcher{l, client}))
}

type watcher struct {
	link   *Link
	client *connect.Client
}

func (t watcher) NewClientStream(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
	stream, err := t.client.CallClientStream(ctx, spec)
	watches := watchesOf(ctx)
	if err != nil || watches == nil {
		return stream, err
	}
	call := &watched{ClientStream: stream, link: t.link, Method: path.Base(spec.Procedure), Start: time.Now()}
	for _, w := range watches {
		w.mu.Lock()
		w.calls = append(w.calls, call)
		w.mu.Unlock()
	}
	return call, nil
}

// A watched stream keeps its Call up to date.
type watched struct {
	connect.ClientStream
	link *Link

	mu sync.Mutex
	Call
}

func (s *watched) Send(message any) error {
	err := s.ClientStream.Send(message)
	s.note(&s.Up, message, err)
	return err
}

func (s *watched) Receive(message any) error {
	err := s.ClientStream.Receive(message)
	s.note(&s.Down, message, err)
	return err
}

func (s *watched) note(flow *Flow, message any, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Took = time.Since(s.Start); err != nil {
		s.Failed = s.Failed || !errors.Is(err, io.EOF)
		return
	}
	flow.Bytes += proto.Size(message.(proto.Message))
	var sealed []byte
	switch m := message.(type) {
	case interface{ GetQueries() [][]byte }:
		if s.Queries = len(m.GetQueries()); s.Queries > 0 {
			sealed = m.GetQueries()[0]
		}
	case interface{ GetAnswers() []byte }:
		sealed = m.GetAnswers()
	case interface{ GetData() []byte }:
		sealed = m.GetData()
	case interface{ GetHead() []byte }:
		if head := new(wire.Head); proto.Unmarshal(m.GetHead(), head) == nil {
			sealed = head.Manifest
		}
	case *wire.GetRequest:
		s.Ranged = m.Length > 0
	}
	if len(flow.Glimpse) == 0 {
		flow.Glimpse = slices.Clone(sealed[:min(len(sealed), glimpseBytes)])
	}
}
