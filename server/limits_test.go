package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/wire"
)

func overBothProtocols(t *testing.T, config Config, test func(*testing.T, *Store, client)) {
	t.Parallel()
	for name, dial := range map[string]func(testing.TB, string, string) client{"http1": dial, "http2": dialHTTP2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStore(t)
			address, _ := serve(t, s, config)
			test(t, s, dial(t, address, adminSecret))
		})
	}
}

func uploading(s *Store) bool {
	temps, _ := os.ReadDir(s.file("tmp"))
	return len(temps) > 0
}

// startPut returns once the server is waiting for the data.
func startPut(t *testing.T, s *Store, x txn, data []byte) wire.StorePutClientStream {
	t.Helper()
	stream, err := x.Put(x.ctx)
	check(t, err)
	check(t, stream.Send(x.header(data, len(data))))
	eventually(t, "the put has started", func() bool { return uploading(s) })
	return stream
}

func finishPut(stream wire.StorePutClientStream, data []byte) error {
	_ = stream.Send(&wire.PutRequest{Data: data})
	return errOf(stream.CloseAndReceive())
}

func TestABusyServerQueuesThenRefusesButStillRenews(t *testing.T) {
	overBothProtocols(t, Config{MaxRequests: 1, QueueTimeout: 500 * time.Millisecond}, func(t *testing.T, s *Store, c client) {
		x := c.mustBegin(t)
		running := startPut(t, s, x, one)
		wantCode(t, x.put(random(1, 4<<20)), connect.CodeResourceExhausted, "busy")
		check(t, errOf(x.renew()))

		queued := make(chan error)
		go func() { queued <- x.put(random(2, 4<<20)) }()
		pause()
		check(t, finishPut(running, one))
		check(t, <-queued)
	})
}

func TestLargeMessagesAreRefusedWhereNotNeeded(t *testing.T) {
	overBothProtocols(t, Config{}, func(t *testing.T, _ *Store, c client) {
		wantCode(t, errOf(c.on(strings.Repeat("a", 1<<20)).begin()), connect.CodeResourceExhausted, "larger than")
		stream, err := c.Put(c.ctx)
		check(t, err)
		wantCode(t, finishPut(stream, make([]byte, 2*wire.ChunkBytes)), connect.CodeResourceExhausted, "larger than")
		wantCode(t, errOf(c.scan(c.scanRequest(make([][]byte, 1<<16)...))), connect.CodeInvalidArgument, "short fields")

		names := slices.Repeat([][]byte{nameOf(one)}, wire.MaxVerifyObjects+1)
		check(t, errOf(c.verify(names[1:]...)))
		wantCode(t, errOf(c.verify(names...)), connect.CodeInvalidArgument, "up to")
		check(t, c.mustBegin(t).commit(&wire.Head{Manifest: make([]byte, wire.MaxHeadBytes-100)}))
	})
}

func TestAStalledUploadIsCutOffAndASlowOneIsNot(t *testing.T) {
	const stall = 500 * time.Millisecond
	overBothProtocols(t, Config{StallTimeout: stall}, func(t *testing.T, s *Store, c client) {
		x := c.mustBegin(t)
		data := random(1, 15)
		slow := startPut(t, s, x, data)
		for piece := range slices.Chunk(data, 1) {
			time.Sleep(stall / 10)
			check(t, slow.Send(&wire.PutRequest{Data: piece}))
		}
		check(t, errOf(slow.CloseAndReceive()))

		stalled := startPut(t, s, x, one)
		eventually(t, "the server gives up", func() bool { return !uploading(s) })
		if finishPut(stalled, one) == nil {
			t.Error("the stalled put succeeded")
		}
	})
}

func TestAStalledDownloadFreesItsTurn(t *testing.T) {
	overBothProtocols(t, Config{MaxScans: 1, StallTimeout: 500 * time.Millisecond}, func(t *testing.T, s *Store, c client) {
		check(t, local(t, s).write(block(1)))
		stalled, err := c.Scan(c.ctx, c.scanRequest(slices.Repeat([][]byte{nameOf(block(1))}, 1<<14)...))
		check(t, err)
		defer stalled.Close()
		check(t, errOf(stalled.Receive()))
		check(t, errOf(c.scan(c.scanRequest(nameOf(block(1))))))
	})
}

func TestACallCannotRunForEver(t *testing.T) {
	overBothProtocols(t, Config{RequestTimeout: 500 * time.Millisecond}, func(t *testing.T, s *Store, c client) {
		ctx, cancel := context.WithTimeout(c.ctx, 20*time.Second)
		defer cancel()
		c.ctx = ctx
		stream := startPut(t, s, c.mustBegin(t), make([]byte, 1<<20))
		for uploading(s) && stream.Send(&wire.PutRequest{Data: one}) == nil {
			time.Sleep(10 * time.Millisecond)
		}
		wantCode(t, errOf(stream.CloseAndReceive()), connect.CodeDeadlineExceeded, "")
		check(t, ctx.Err())
	})
}

func TestStrangersAreRefusedBeforeTheirBody(t *testing.T) {
	address, _ := serve(t, newStore(t), Config{})
	conn, err := net.Dial("tcp", address)
	check(t, err)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(10*time.Second)))
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: sotto\r\nContent-Type: application/proto\r\nContent-Length: 5000000\r\n\r\n",
		wire.StoreCommitProcedure)
	if answer, err := io.ReadAll(conn); !strings.HasPrefix(string(answer), "HTTP/1.1 401") {
		t.Errorf("the server said %q, %v", answer, err)
	}
}
