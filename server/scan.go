package server

import (
	"cmp"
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
	if req.Dimension < 1 || req.Dimension > scan.MaxDimension {
		return invalid("an index has 1 to %d dimensions, not %d", scan.MaxDimension, req.Dimension)
	}
	if err := checkScan(req.Blocks, len(req.Queries), scan.QueryBytes(int(req.Dimension))); err != nil {
		return err
	}
	batch, err := scan.NewBatch(int(req.Dimension), req.Queries)
	if err != nil {
		return invalid("%v", err)
	}
	size := scan.BlockBytes(int(req.Dimension))
	return s.runScan(ctx, stream.Send, len(req.Blocks), len(req.Queries)*scan.AnswerBytes, func(i int, dst []byte) error {
		return s.view(req.Collection, req.Blocks[i], size, func(block []byte) { batch.Answer(dst, block) })
	})
}

func (s *service) Fetch(ctx context.Context, req *wire.FetchRequest, stream wire.StoreFetchServerStream) error {
	if err := authorize(ctx, RoleRead, req.Collection); err != nil {
		return err
	}
	if len(req.Hints) != len(req.Shelves) || len(req.Widths) != len(req.Shelves) {
		return invalid("%d shelves came with %d hints and %d widths", len(req.Shelves), len(req.Hints), len(req.Widths))
	}
	for _, width := range req.Widths {
		if width == 0 || width > scan.MaxColumns || width%scan.RunColumns != 0 {
			return invalid("a shelf has a multiple of %d columns up to %d, not %d", scan.RunColumns, scan.MaxColumns, width)
		}
	}
	if err := cmp.Or(checkScan(req.Shelves, len(req.Queries), scan.ReadBytes), checkNames(req.Hints...)); err != nil {
		return err
	}
	reads, err := scan.NewReads(req.Queries)
	if err != nil {
		return invalid("%v", err)
	}
	return s.runScan(ctx, stream.Send, len(req.Shelves), len(req.Queries)*scan.SlotAnswerBytes, func(i int, dst []byte) error {
		var inner error
		outer := s.view(req.Collection, req.Hints[i], scan.HintBytes, func(hint []byte) {
			inner = s.view(req.Collection, req.Shelves[i], int(req.Widths[i])*scan.SlotBytes, func(shelf []byte) {
				reads.Answer(dst, shelf, hint)
			})
		})
		return cmp.Or(outer, inner)
	})
}

func (s *service) view(collection string, object []byte, size int, read func([]byte)) error {
	s.scanned.Add(uint64(size))
	return s.folder.View(keyOf(collection, object), size, read)
}

func checkScan(blocks [][]byte, queries, queryBytes int) error {
	switch {
	case queries < 1 || queries > wire.MaxScanQueries:
		return invalid("a scan takes 1 to %d queries, not %d", wire.MaxScanQueries, queries)
	case queries*queryBytes > wire.MaxScanQueryBytes:
		return invalid("%d queries of %d bytes exceed the %d bytes that a scan takes", queries, queryBytes, wire.MaxScanQueryBytes)
	case len(blocks) > wire.MaxScanBlocks:
		return invalid("a scan takes up to %d blocks, not %d", wire.MaxScanBlocks, len(blocks))
	}
	return checkNames(blocks...)
}

// runScan has answer fill answerBytes for each block, on every core, and sends the results.
func (s *service) runScan(ctx context.Context, send func(*wire.ScanResponse) error,
	blocks, answerBytes int, answer func(block int, dst []byte) error,
) error {
	job := &scanJob{
		service: s, answer: answer, stream: send,
		blocks: blocks, answerBytes: answerBytes, workers: min(runtime.GOMAXPROCS(0), blocks),
	}
	group, ctx := errgroup.WithContext(ctx)
	for range job.workers {
		group.Go(func() error {
			return recovering(func() error { return job.work(ctx) })
		})
	}
	return group.Wait()
}

// A scanJob shares the blocks of one request among workers. Each worker sends
// its own answers, so a slow client holds back one run for each worker, no more.
type scanJob struct {
	*service
	answer      func(block int, dst []byte) error
	blocks      int
	answerBytes int // for one block
	workers     int

	claiming sync.Mutex
	claimed  int

	sending sync.Mutex
	stream  func(*wire.ScanResponse) error
}

func (j *scanJob) work(ctx context.Context) error {
	var answers []byte
	for {
		first, count := j.claim()
		if count == 0 {
			return nil
		}
		answers = j.nextBuffer(answers, count*j.answerBytes)
		for i := range count {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := j.answer(first+i, answers[i*j.answerBytes:][:j.answerBytes]); err != nil {
				return err
			}
		}
		if err := j.send(&wire.ScanResponse{First: uint32(first), Answers: answers}); err != nil {
			return err
		}
	}
}

// claim takes the next run. Runs shrink towards the end, so that the workers
// finish together however few blocks there are.
func (j *scanJob) claim() (first, count int) {
	j.claiming.Lock()
	defer j.claiming.Unlock()
	left := j.blocks - j.claimed
	first, count = j.claimed, min(left, max(1, min(runBytes/j.answerBytes, left/(2*j.workers))))
	j.claimed += count
	return first, count
}

func (j *scanJob) send(res *wire.ScanResponse) error {
	j.sending.Lock()
	defer j.sending.Unlock()
	return j.stream(res)
}
