// Package server is the keyless side of Sotto. It stores sealed objects and
// multiplies encrypted index blocks by encrypted queries, and it imports nothing
// that handles a collection's key.
//
// [Open] a folder, then use it in process through [Store.Local] or over the
// network through [Store.Serve]. Both run the same handlers, and any number of
// processes may do either on one folder at once. Package cluster opens a store in
// S3 instead.
//
// [Store.ServeSessions] carries a two-party protocol under the same tokens and limits.
package server

import (
	"context"
	"fmt"
	"sync/atomic"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectinprocess"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sottodb/sotto/internal/peers"
	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/web"
	"github.com/sottodb/sotto/internal/wire"
)

// A Store is a set of collections. It is safe for concurrent use.
type Store struct {
	backend  storage.Backend
	viewer   viewer
	cache    *storage.Cache // nil for a folder
	roster   peers.Roster   // nil outside a cluster
	sweeper  *sweeper
	circuits circuits
	tokens   atomic.Pointer[tokenTable] // as last read
	scanned  atomic.Uint64              // bytes of index
	closed   atomic.Bool
}

// A viewer shows scans their pieces: a folder, or a cache.
type viewer interface {
	View(ctx context.Context, p storage.Piece, read func([]byte)) error
	Mapped() int
}

// Open opens the store in folder. A missing or empty folder is an empty store
// and is left alone until the first write. A folder with other contents is refused.
func Open(folder string) (*Store, error) {
	if err := web.CheckNotBare(folder); err != nil {
		return nil, err
	}
	f, err := storage.Open(folder)
	if err != nil {
		return nil, err
	}
	return &Store{backend: f, viewer: f, sweeper: newSweeper(f)}, nil
}

// OpenBackend is for package cluster, which is apart so that programs that
// need only folders do not link its libraries. Without a cache, the store cannot scan.
// With a roster, it shares its scans while it serves.
func OpenBackend(backend storage.Backend, cache *storage.Cache, roster peers.Roster) *Store {
	s := &Store{backend: backend, cache: cache, roster: roster, sweeper: newSweeper(backend)}
	if cache != nil {
		s.viewer = cache
	}
	return s
}

// Close refuses further calls and lets pending clean-up finish. It waits at most
// about a second for open leases. Clean-up that cannot finish loses nothing: the
// next sweep of the collection takes it up.
func (s *Store) Close() error {
	s.closed.Store(true)
	s.sweeper.close()
	if s.cache != nil {
		s.cache.Close()
	}
	s.backend.Close()
	return nil
}

// Local returns a client that calls the store in process, with every right.
//
// Messages are not copied. A sender must never change a message, or the bytes
// that it points to, once it is sent. A receiver owns the bytes that it gets.
func (s *Store) Local() *connect.Client {
	asAdmin := func(next connect.ServerFunc) connect.ServerFunc {
		return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
			return next(withCaller(ctx, admin), spec, stream)
		}
	}
	rpc := connect.NewServer(asAdmin, s.explainErrors)
	wire.RegisterStoreHandler(rpc, &service{Store: s})
	return connect.NewClient(connectinprocess.New(rpc, connectinprocess.WithCopyFunc(shareFields)))
}

// shareFields makes dst a shallow copy of src.
func shareFields(dst, src any) error {
	to, toOK := dst.(proto.Message)
	from, fromOK := src.(proto.Message)
	if !toOK || !fromOK || to.ProtoReflect().Descriptor() != from.ProtoReflect().Descriptor() {
		return fmt.Errorf("cannot receive a %T into a %T", src, dst)
	}
	proto.Reset(to)
	from.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		to.ProtoReflect().Set(field, value)
		return true
	})
	return nil
}
