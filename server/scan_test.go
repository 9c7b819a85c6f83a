package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"testing"

	"connectrpc.com/connect/v2"

	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/wire"
)

const dimension = 3

func block(seed byte) []byte { return random(seed, scan.BlockBytes(dimension)) }

func query(seed byte) []byte { return random(seed, scan.QueryBytes(dimension)) }

func (c client) scanRequest(names ...[]byte) *wire.ScanRequest {
	return &wire.ScanRequest{Collection: c.collection, Dimension: dimension, Blocks: names, Queries: [][]byte{query(0)}}
}

// scan returns the runs in the order of their blocks.
func (c client) scan(req *wire.ScanRequest) (runs []*wire.ScanResponse, err error) {
	stream, err := c.Scan(c.ctx, req)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return gather(stream.Receive)
}

func (c client) fetchRequest() *wire.FetchRequest {
	return &wire.FetchRequest{Collection: c.collection, Queries: [][]byte{random(0, scan.ReadBytes)}}
}

func (c client) fetch(req *wire.FetchRequest) ([]*wire.ScanResponse, error) {
	stream, err := c.Fetch(c.ctx, req)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return gather(stream.Receive)
}

func gather(receive func() (*wire.ScanResponse, error)) (runs []*wire.ScanResponse, err error) {
	for {
		run, err := receive()
		if errors.Is(err, io.EOF) {
			slices.SortFunc(runs, func(a, b *wire.ScanResponse) int { return int(a.First) - int(b.First) })
			return runs, nil
		} else if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
}

func TestFetchChecksItsShelves(t *testing.T) {
	bothWays(t, func(t *testing.T, _ *Store, c client) {
		shelf, hint := random(1, scan.RunColumns*scan.SlotBytes), random(2, scan.HintBytes)
		check(t, c.write(shelf, hint))
		req := c.fetchRequest()
		req.Shelves, req.Hints = [][]byte{nameOf(shelf)}, [][]byte{nameOf(hint)}
		wantCode(t, errOf(c.fetch(req)), connect.CodeInvalidArgument, "0 widths")
		req.Widths = []uint32{100}
		wantCode(t, errOf(c.fetch(req)), connect.CodeInvalidArgument, "not 100")
		req.Widths[0] = 2 * scan.RunColumns
		wantCode(t, errOf(c.fetch(req)), connect.CodeDataLoss, "bytes instead of")

		req.Widths[0] = scan.RunColumns
		runs, err := c.fetch(req)
		check(t, err)
		reads, err := scan.NewReads(req.Queries)
		check(t, err)
		want := make([]byte, scan.SlotAnswerBytes)
		if reads.AnswerShelf(want, shelf, hint); len(runs) != 1 || !bytes.Equal(runs[0].Answers, want) {
			t.Error("wrong answer")
		}
	})
}

func TestScanAnswersEveryBlockOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, _ *Store, c client) {
		blocks := [][]byte{block(1), block(2), block(3), block(4), block(5)}
		check(t, c.write(blocks...))
		for _, size := range []struct{ blocks, queries int }{{0, 1}, {1, 1}, {5, 1}, {101, 1}, {30, 3}, {3, wire.MaxScanQueries}} {
			req := c.scanRequest()
			for q := 1; q < size.queries; q++ {
				req.Queries = append(req.Queries, query(byte(q)))
			}
			batch, err := scan.NewBatch(dimension, req.Queries)
			check(t, err)
			stride := size.queries * scan.AnswerBytes
			want := make([]byte, size.blocks*stride)
			for i := range size.blocks {
				req.Blocks = append(req.Blocks, nameOf(blocks[i%5]))
				batch.Answer(want[i*stride:][:stride], blocks[i%5])
			}

			runs, err := c.scan(req)
			check(t, err)
			var got []byte
			for _, run := range runs {
				if int(run.First)*stride != len(got) || len(run.Answers) > max(runBytes, stride) {
					t.Fatalf("%+v: a run of %d bytes starts at block %d", size, len(run.Answers), run.First)
				}
				got = append(got, run.Answers...)
			}
			if !bytes.Equal(got, want) {
				t.Errorf("%+v: wrong answers", size)
			}
			if size.blocks == 5 && len(runs) != 5 && runtime.GOMAXPROCS(0) > 1 {
				t.Errorf("5 blocks came in %d runs, which cannot keep two cores busy", len(runs))
			}
		}
	})
}

func TestScanRefusesBadRequests(t *testing.T) {
	c := local(t, newStore(t))
	check(t, c.write(block(1), one, []byte{}))
	for i, spoil := range []func(*wire.ScanRequest){
		func(r *wire.ScanRequest) { r.Dimension = 0 },
		func(r *wire.ScanRequest) { r.Dimension = 1 << 31 },
		func(r *wire.ScanRequest) { r.Queries = nil },
		func(r *wire.ScanRequest) { r.Queries[0] = one },
		func(r *wire.ScanRequest) { r.Queries = slices.Repeat(r.Queries, wire.MaxScanQueries+1) },
		func(r *wire.ScanRequest) { r.Blocks = slices.Repeat(r.Blocks, wire.MaxScanBlocks+1) },
		func(r *wire.ScanRequest) { r.Blocks[0] = one },
		func(r *wire.ScanRequest) {
			r.Dimension = scan.MaxDimension
			r.Queries = slices.Repeat([][]byte{make([]byte, scan.QueryBytes(scan.MaxDimension))}, wire.MaxScanQueries)
		},
	} {
		req := c.scanRequest(nameOf(block(1)))
		spoil(req)
		if _, err := c.scan(req); connect.CodeOf(err) != connect.CodeInvalidArgument {
			t.Errorf("request %d: %v", i, err)
		}
	}
	wantCode(t, errOf(c.scan(c.scanRequest(nameOf(two)))), connect.CodeNotFound, "does not exist")
	wantCode(t, errOf(c.scan(c.scanRequest(nameOf(one)))), connect.CodeDataLoss, "has 3 bytes")
	wantCode(t, errOf(c.scan(c.scanRequest(nameOf(nil)))), connect.CodeDataLoss, "has 0 bytes")
}

func TestScanSurvivesTruncationAndForgetsSweptBlocks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be truncated")
	}
	s := newStore(t)
	c := local(t, s)
	check(t, c.write(block(1), block(2)))
	req := c.scanRequest(nameOf(block(1)), nameOf(block(2)))
	check(t, errOf(c.scan(req)))
	check(t, os.Truncate(s.objectFile(block(2)), 0))
	wantCode(t, errOf(c.scan(req)), connect.CodeDataLoss, "damaged")

	check(t, c.drop())
	s.settle()
	wantCode(t, errOf(c.scan(c.scanRequest(nameOf(block(1))))), connect.CodeNotFound, "does not exist")
}

func TestCancellingAScanStopsItAndFreesItsTurn(t *testing.T) {
	s := newStore(t)
	address, _ := serve(t, s, Config{MaxScans: 1})
	c := dial(t, address, adminSecret)
	check(t, c.write(block(1)))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stream, err := c.Scan(ctx, c.scanRequest(slices.Repeat([][]byte{nameOf(block(1))}, wire.MaxScanBlocks)...))
	check(t, errors.Join(err, errOf(stream.Receive())))
	cancel()
	stream.Close()
	check(t, errOf(c.scan(c.scanRequest(nameOf(block(1))))))
	if scanned := int(s.scanned.Load()) / scan.BlockBytes(dimension); scanned > wire.MaxScanBlocks/10 {
		t.Errorf("%d blocks were scanned for a client that took one run", scanned)
	}
}
