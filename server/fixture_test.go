package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/wire"
)

const adminSecret = "the-admin-secret"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantCode also checks that the message mentions the given words.
func wantCode(t testing.TB, err error, code connect.Code, words string) {
	t.Helper()
	if err == nil || connect.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %v about %q", err, code, words)
	}
}

func errOf[T any](_ T, err error) error { return err }

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

func random(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func nameOf(data []byte) []byte { return headHash(append([]byte{}, data...)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func flipByte(t testing.TB, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	data[len(data)/2] ^= 1
	check(t, os.WriteFile(path, data, 0o600))
}

func openStore(t testing.TB, folder string) *Store {
	t.Helper()
	s, err := Open(folder)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func newStore(t testing.TB) *Store { return openStore(t, filepath.Join(t.TempDir(), "store")) }

func (s *Store) file(parts ...string) string {
	return filepath.Join(s.backend.Location(), filepath.Join(parts...))
}

// objectFile is the path of an object of collection c.
func (s *Store) objectFile(data []byte) string {
	return s.file("collections", "c", "objects", keyOf("c", nameOf(data)).Name.String())
}

// settle waits for the sweeps that have been scheduled.
func (s *Store) settle() { s.sweeper.running.Wait() }

// serve returns the server's address, and a function that stops it and returns what Serve did.
func serve(t testing.TB, s *Store, config Config) (address string, stop func() error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	config.Token = adminSecret
	served := make(chan error, 1)
	go func() { served <- s.Serve(ctx, listener, config) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-served
	})
	t.Cleanup(func() { _ = stop() })
	return listener.Addr().String(), stop
}

type bearer struct {
	*http.Transport
	secret string
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.secret)
	return b.Transport.RoundTrip(r)
}

func httpClient(t testing.TB, transport *http.Transport, secret string) *http.Client {
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: bearer{transport, secret}}
}

func dialWith(t testing.TB, transport *http.Transport, url, secret string) client {
	rpc := connect.NewClient(connecthttp.NewTransport(httpClient(t, transport, secret), url))
	return client{wire.NewStoreClient(rpc), t.Context(), "c"}
}

func dial(t testing.TB, address, secret string) client {
	return dialWith(t, &http.Transport{}, "http://"+address, secret)
}

func dialHTTP2(t testing.TB, address, secret string) client {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return dialWith(t, transport, "http://"+address, secret)
}

func local(t testing.TB, s *Store) client {
	return client{wire.NewStoreClient(s.Local()), t.Context(), "c"}
}

// bothWays runs a test on an embedded store and on a served one.
func bothWays(t *testing.T, test func(*testing.T, *Store, client)) {
	t.Run("embedded", func(t *testing.T) {
		s := newStore(t)
		test(t, s, local(t, s))
	})
	t.Run("served", func(t *testing.T) {
		s := newStore(t)
		address, _ := serve(t, s, Config{})
		test(t, s, dial(t, address, adminSecret))
	})
}

// A client makes calls on one collection.
type client struct {
	wire.StoreClient
	ctx        context.Context
	collection string
}

func (c client) on(collection string) client {
	c.collection = collection
	return c
}

func (c client) list() ([]string, error) {
	res, err := c.List(c.ctx, &wire.ListRequest{})
	return res.GetCollections(), err
}

func (c client) drop() error {
	return errOf(c.Drop(c.ctx, &wire.DropRequest{Collection: c.collection}))
}

func (c client) verify(names ...[]byte) ([][]byte, error) {
	res, err := c.Verify(c.ctx, &wire.VerifyRequest{Collection: c.collection, Objects: names})
	return res.GetDamaged(), err
}

func (c client) get(name []byte) ([]byte, error) {
	stream, err := c.Get(c.ctx, &wire.GetRequest{Collection: c.collection, Object: name})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var chunks [][]byte // Joined late, to catch a server that reuses them.
	for {
		res, err := stream.Receive()
		if errors.Is(err, io.EOF) {
			return slices.Concat(chunks...), nil
		} else if err != nil {
			return nil, err
		}
		chunks = append(chunks, res.Data)
	}
}

// A txn is a client inside a lease.
type txn struct {
	client
	lease, head []byte
}

func (c client) begin() (txn, error) {
	res, err := c.Begin(c.ctx, &wire.BeginRequest{Collection: c.collection})
	return txn{c, res.GetLease(), res.GetHead()}, err
}

func (c client) mustBegin(t testing.TB) txn {
	t.Helper()
	x, err := c.begin()
	check(t, err)
	return x
}

func (x txn) renew() ([]byte, error) {
	res, err := x.Renew(x.ctx, &wire.RenewRequest{Collection: x.collection, Lease: x.lease})
	return res.GetHead(), err
}

func (x txn) end(sweep bool) error {
	return errOf(x.End(x.ctx, &wire.EndRequest{Collection: x.collection, Lease: x.lease, Sweep: sweep}))
}

func (x txn) put(data []byte) error { return x.putAnnouncing(data, len(data)) }

func (x txn) header(data []byte, size int) *wire.PutRequest {
	return &wire.PutRequest{Collection: x.collection, Lease: x.lease, Object: nameOf(data), Size: uint64(size)}
}

func (x txn) putAnnouncing(data []byte, size int) error {
	stream, err := x.Put(x.ctx)
	if err != nil {
		return err
	}
	// A failed Send shows its reason in the response.
	_ = stream.Send(x.header(data, size))
	for chunk := range slices.Chunk(data, wire.ChunkBytes) {
		_ = stream.Send(&wire.PutRequest{Data: chunk})
	}
	return errOf(stream.CloseAndReceive())
}

var errLostRace = errors.New("the head had changed")

// commit fills in the head's format and name.
func (x txn) commit(head *wire.Head) error {
	head.Format, head.Name = wire.Format, x.collection
	return x.commitBytes(encode(head))
}

func (x txn) commitBytes(head []byte) error {
	req := &wire.CommitRequest{Collection: x.collection, Lease: x.lease, Previous: headHash(x.head), Head: head}
	res, err := x.Commit(x.ctx, req)
	if err == nil && !res.Swapped {
		return errLostRace
	}
	return err
}

func encode(message proto.Message) []byte {
	data, err := proto.Marshal(message)
	if err != nil {
		panic(err)
	}
	return data
}

// write makes objects the collection's contents, the first directly and the others through a list.
func (x txn) write(objects ...[]byte) error {
	var names [][]byte
	for _, object := range objects {
		if err := x.put(object); err != nil {
			return err
		}
		names = append(names, nameOf(object))
	}
	list := slices.Concat(names[1:]...)
	if err := x.put(list); err != nil {
		return err
	}
	return x.commit(&wire.Head{Objects: names[:1], Lists: [][]byte{nameOf(list)}})
}

// read returns the objects of the head that Begin showed.
func (x txn) read() ([][]byte, error) {
	var head wire.Head
	if err := proto.Unmarshal(x.head, &head); err != nil {
		return nil, err
	}
	names := head.Objects
	for _, name := range head.Lists {
		list, err := x.get(name)
		if err != nil {
			return nil, err
		}
		names = slices.AppendSeq(names, slices.Chunk(list, wire.NameBytes))
	}
	var objects [][]byte
	for _, name := range names {
		object, err := x.get(name)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func (c client) write(objects ...[]byte) error {
	x, err := c.begin()
	if err != nil {
		return err
	}
	return errors.Join(x.write(objects...), x.end(true))
}

func (c client) read() ([][]byte, error) {
	x, err := c.begin()
	if err != nil {
		return nil, err
	}
	objects, err := x.read()
	return objects, errors.Join(err, x.end(false))
}

func same(a, b [][]byte) bool { return slices.EqualFunc(a, b, bytes.Equal) }

func (c client) wantContents(t testing.TB, want ...[]byte) {
	t.Helper()
	if got, err := c.read(); err != nil || !same(got, want) {
		t.Errorf("collection %s holds %.20q, %v; want %.20q", c.collection, got, err, want)
	}
}

var one, two, three = []byte("one"), []byte("two"), []byte("three")
