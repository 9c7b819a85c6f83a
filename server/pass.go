package server

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sottodb/sotto/internal/peers"
	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// runBytes of answers make a message's overhead small and still fit in cache.
const runBytes = 128 << 10

// A pass is a scan or a fetch: an answer for each position of the request.
type pass struct {
	peers.Pass
	pieces func(position int) []storage.Piece
	answer func(ctx context.Context, position int, dst []byte) error
}

// run sends every answer of a pass, with the help of the cluster if there is one.
func (s *service) run(ctx context.Context, send peers.Send, p pass) error {
	if s.viewer == nil {
		return errNoCache
	}
	return s.node.Spread(ctx, p.Pass, send, func(ctx context.Context, share []int, send peers.Send) error {
		group, ctx := errgroup.WithContext(ctx)
		if s.cache != nil {
			var pieces []storage.Piece
			for _, position := range share {
				pieces = append(pieces, p.pieces(position)...)
			}
			go s.cache.Warm(ctx, pieces)
		}
		job := &job{service: s, pass: p, share: share, stream: send, workers: min(runtime.GOMAXPROCS(0), len(share))}
		for range job.workers {
			group.Go(func() error {
				return recovering(func() error { return job.work(ctx) })
			})
		}
		return explain(group.Wait())
	})
}

// A job divides this server's share of a pass among workers. Each worker sends
// its own answers, so a slow client holds back one run for each worker, no more.
type job struct {
	*service
	pass
	share   []int
	workers int

	claiming sync.Mutex
	claimed  int

	sending sync.Mutex
	stream  peers.Send
}

func (j *job) work(ctx context.Context) error {
	var answers []byte
	for {
		first, count := j.claim()
		if count == 0 {
			return nil
		}
		answers = j.nextBuffer(answers, count*j.AnswerBytes)
		for i, position := range j.share[first:][:count] {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := j.answer(ctx, position, answers[i*j.AnswerBytes:][:j.AnswerBytes]); err != nil {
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
func (j *job) claim() (first, count int) {
	j.claiming.Lock()
	defer j.claiming.Unlock()
	left := len(j.share) - j.claimed
	first, count = j.claimed, min(left, max(1, min(runBytes/j.AnswerBytes, left/(2*j.workers))))
	j.claimed += count
	return first, count
}

func (j *job) send(res *wire.ScanResponse) error {
	j.sending.Lock()
	defer j.sending.Unlock()
	return j.stream(res)
}
