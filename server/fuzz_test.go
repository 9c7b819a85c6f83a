package server

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/wire"
)

// FuzzRequests sends any bytes, framed or not, to any method as the admin.
func FuzzRequests(f *testing.F) {
	s := newStore(f)
	var log bytes.Buffer
	handler, err := s.Handler(Config{Token: adminSecret, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	check(f, err)
	s.sweeper.logger.Store(slog.New(slog.DiscardHandler))
	c := local(f, s)
	check(f, c.write(block(1), one))
	x := c.mustBegin(f)
	// Seeds say "this lease", since each process of the fuzzer has its own.
	lease, names := []byte("---this-lease---"), [][]byte{nameOf(block(1)), nameOf(one)}

	methods := wire.File_internal_wire_wire_proto.Services().Get(0).Methods()
	for i, seed := range []proto.Message{
		&wire.ListRequest{},
		&wire.BeginRequest{Collection: "d"},
		&wire.RenewRequest{Collection: "c", Lease: lease},
		&wire.EndRequest{Collection: "d", Lease: lease, Sweep: true},
		&wire.PutRequest{Collection: "c", Lease: lease, Object: nameOf(two), Size: 3, Data: two},
		&wire.GetRequest{Collection: "c", Object: nameOf(one)},
		&wire.CommitRequest{Collection: "c", Lease: lease, Previous: headHash(x.head), Head: x.head},
		&wire.DropRequest{Collection: "d"},
		c.scanRequest(names...),
		&wire.VerifyRequest{Collection: "c", Objects: names},
	} {
		f.Add(uint8(i), true, encode(seed))
		f.Add(uint8(i), false, encode(seed))
	}
	f.Fuzz(func(t *testing.T, index uint8, framed bool, body []byte) {
		method := methods.Get(int(index) % methods.Len())
		body = bytes.ReplaceAll(body, lease, x.lease)
		contentType := "application/proto"
		if method.IsStreamingClient() || method.IsStreamingServer() {
			contentType = "application/connect+proto"
			if framed {
				body = append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)
			}
		}
		req := httptest.NewRequest(http.MethodPost, "/"+wire.StoreName+"/"+string(method.Name()), bytes.NewReader(body))
		req.Header.Set("Content-Type", contentType)
		req.Header.Set("Authorization", "Bearer "+adminSecret)
		log.Reset()
		handler.ServeHTTP(httptest.NewRecorder(), req)
		if strings.Contains(log.String(), " stack=") {
			t.Fatal(log.String())
		}
		if entries, err := os.ReadDir(s.file("..")); err != nil || len(entries) != 1 {
			t.Fatalf("beside the store are %v, %v", entries, err)
		}
	})
}
