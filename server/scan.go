package server

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/wire"
)

// runBytes of answers make a message's overhead small and still fit in cache.
const runBytes = 128 << 10

func (s *service) Scan(ctx context.Context, req *wire.ScanRequest, stream wire.StoreScanServerStream) error {
	if err := authorize(ctx, RoleRead, req.Collection); err != nil {
		return err
	}
	if err := checkScan(req); err != nil {
		return err
	}
	batch, err := scan.NewBatch(int(req.Dimension), req.Queries)
	if err != nil {
		return invalid("%v", err)
	}
	job := &scanJob{
		service:     s,
		req:         req,
		stream:      stream,
		batch:       batch,
		blockBytes:  scan.BlockBytes(int(req.Dimension)),
		answerBytes: len(req.Queries) * scan.AnswerBytes,
		workers:     min(runtime.GOMAXPROCS(0), len(req.Blocks)),
	}
	group, ctx := errgroup.WithContext(ctx)
	for range job.workers {
		group.Go(func() error {
			return recovering(func() error { return job.work(ctx) })
		})
	}
	return group.Wait()
}

func checkScan(req *wire.ScanRequest) error {
	switch queries := len(req.Queries); {
	case req.Dimension < 1 || req.Dimension > scan.MaxDimension:
		return invalid("an index has 1 to %d dimensions, not %d", scan.MaxDimension, req.Dimension)
	case queries < 1 || queries > wire.MaxScanQueries:
		return invalid("a scan takes 1 to %d queries, not %d", wire.MaxScanQueries, queries)
	case queries*scan.QueryBytes(int(req.Dimension)) > wire.MaxScanQueryBytes:
		return invalid("%d queries of %d dimensions exceed the %d bytes that a scan takes",
			queries, req.Dimension, wire.MaxScanQueryBytes)
	case len(req.Blocks) > wire.MaxScanBlocks:
		return invalid("a scan takes up to %d blocks, not %d", wire.MaxScanBlocks, len(req.Blocks))
	}
	return checkNames(req.Blocks...)
}

// A scanJob shares the blocks of one request among workers. Each worker sends
// its own answers, so a slow client holds back one run for each worker, no more.
type scanJob struct {
	*service
	req         *wire.ScanRequest
	batch       *scan.Batch
	blockBytes  int
	answerBytes int // for one block
	workers     int

	claiming sync.Mutex
	claimed  int

	sending sync.Mutex
	stream  wire.StoreScanServerStream
}

func (j *scanJob) work(ctx context.Context) error {
	var answers []byte
	for {
		first, blocks := j.claim()
		if len(blocks) == 0 {
			return nil
		}
		answers = j.nextBuffer(answers, len(blocks)*j.answerBytes)
		for i, name := range blocks {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := j.folder.View(keyOf(j.req.Collection, name), j.blockBytes, func(block []byte) {
				j.batch.Answer(answers[i*j.answerBytes:][:j.answerBytes], block)
			})
			if err != nil {
				return err
			}
		}
		j.scanned.Add(uint64(len(blocks) * j.blockBytes))
		if err := j.send(&wire.ScanResponse{First: uint32(first), Answers: answers}); err != nil {
			return err
		}
	}
}

// claim takes the next run. Runs shrink towards the end, so that the workers
// finish together however few blocks there are.
func (j *scanJob) claim() (first int, blocks [][]byte) {
	j.claiming.Lock()
	defer j.claiming.Unlock()
	left := len(j.req.Blocks) - j.claimed
	n := min(left, max(1, min(runBytes/j.answerBytes, left/(2*j.workers))))
	first = j.claimed
	j.claimed += n
	return first, j.req.Blocks[first:j.claimed]
}

func (j *scanJob) send(res *wire.ScanResponse) error {
	j.sending.Lock()
	defer j.sending.Unlock()
	return j.stream.Send(res)
}
