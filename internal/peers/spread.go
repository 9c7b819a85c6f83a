package peers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect/v2"
	"golang.org/x/sync/errgroup"

	"github.com/sottodb/sotto/internal/pulse"
	"github.com/sottodb/sotto/internal/wire"
)

// stallTimeout is how long a node that passes its health checks may go without
// sending an answer. It leaves time to queue, and to fetch a piece from the bucket.
var stallTimeout = 30 * time.Second

var errStalled = errors.New("it sent no answer for too long")

// A Pass is a request with one answer of the same size for each of its places.
type Pass struct {
	// Places are hashes.
	Places      [][]byte
	AnswerBytes int
	// Forward asks another node for some positions, as a request of their own.
	Forward func(ctx context.Context, peer wire.StoreClient, share []int) (Answers, error)
}

// Answers is the stream of a scan or a fetch.
type Answers interface {
	Receive() (*wire.ScanResponse, error)
	Close() error
}

// Send passes on a run of answers. It takes one call at a time.
type Send = func(*wire.ScanResponse) error

// A Worker answers some positions of a pass, and numbers its runs within that share.
type Worker func(ctx context.Context, share []int, send Send) error

// Spread sends each answer of a pass exactly once. This node's share goes to local.
// What a node leaves undone goes to those next in line, in a further round, until none is left.
func (n *Node) Spread(ctx context.Context, p Pass, send Send, local Worker) error {
	all := make([]int, len(p.Places))
	for i := range all {
		all[i] = i
	}
	if n == nil {
		return local(ctx, all, send)
	}
	s := &spread{Node: n, Pass: p, send: send, local: local, answered: make([]bool, len(all))}
	for left, members := all, n.answering(); ; {
		failures, err := s.round(ctx, left, members)
		if left, _ = s.unanswered(left); err != nil || len(left) == 0 {
			return err
		}
		n.Takeovers.Add(uint64(len(failures)))
		members = slices.DeleteFunc(members, func(m *member) bool { return failures[m] != nil || m.down.Load() })
		if len(members) == 0 {
			return connect.Errorf(connect.CodeUnavailable, "no node could finish the scan: %v", cmp.Or(slices.Collect(maps.Values(failures))...))
		}
	}
}

type spread struct {
	*Node
	Pass
	local Worker

	mu       sync.Mutex
	send     Send
	lost     error // of send, which no other node can mend
	answered []bool
}

// round deals some positions to members, and returns why those that failed did. Its error ends the pass.
func (s *spread) round(ctx context.Context, positions []int, members []*member) (map[*member]error, error) {
	shares, failures := map[*member][]int{}, map[*member]error{}
	for _, i := range positions {
		m := owner(members, s.Places[i])
		shares[m] = append(shares[m], i)
	}
	group, ctx := errgroup.WithContext(ctx)
	for m, share := range shares {
		group.Go(func() error {
			err := s.ask(ctx, m, share)
			left, lost := s.unanswered(share)
			switch {
			case lost != nil || len(left) == 0:
				return lost
			case err == nil:
				err = fmt.Errorf("it left out %d answers", len(left))
			case ctx.Err() != nil || isFinal(err):
				return err
			}
			if m != s.self {
				s.suspect(m, err)
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			failures[m] = fmt.Errorf("%s: %w", m.Address, err)
			return nil
		})
	}
	return failures, group.Wait()
}

// isFinal reports whether every node would fail alike. They share one bucket, and
// moving a busy node's share would only make the others busier.
func isFinal(err error) bool {
	code := connect.CodeOf(err)
	return code == connect.CodeNotFound || code == connect.CodeDataLoss || code == connect.CodeResourceExhausted
}

func (s *spread) ask(ctx context.Context, m *member, share []int) error {
	relay := func(run *wire.ScanResponse) error { return s.relay(share, run) }
	if m == s.self {
		return s.local(ctx, share, relay)
	}
	err := m.monitor.Watch(ctx, pulse.Patience, func(ctx context.Context) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		stalled := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
		defer stalled.Stop()
		answers, err := s.Forward(ctx, m.rpc, share)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		defer answers.Close()
		for {
			run, err := answers.Receive()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			stalled.Stop() // a slow client is not the node's fault
			if err := relay(run); err != nil {
				return err
			}
			stalled.Reset(stallTimeout)
		}
	})
	if refusal, ok := errors.AsType[*connect.Error](err); ok && isFinal(err) {
		return connect.NewError(refusal.Code(), refusal.Message()) // Connect hides what a handler was itself told
	}
	return err
}

// relay sends a run that is numbered within a share, as runs of neighbours in the pass.
func (s *spread) relay(share []int, run *wire.ScanResponse) error {
	count := len(run.Answers) / s.AnswerBytes
	if len(run.Answers)%s.AnswerBytes != 0 || uint64(run.First)+uint64(count) > uint64(len(share)) {
		return errors.New("it sent answers that were not asked for")
	}
	positions, answers := share[run.First:][:count], run.Answers
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(positions, func(i int) bool { return s.answered[i] }) {
		return errors.New("it sent an answer twice")
	}
	for len(positions) > 0 && s.lost == nil {
		n := 1
		for n < len(positions) && positions[n] == positions[0]+n {
			n++
		}
		s.lost = s.send(&wire.ScanResponse{First: uint32(positions[0]), Answers: answers[:n*s.AnswerBytes]})
		for _, i := range positions[:n] {
			s.answered[i] = true
		}
		positions, answers = positions[n:], answers[n*s.AnswerBytes:]
	}
	return s.lost
}

func (s *spread) unanswered(share []int) (left []int, lost error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(share), func(i int) bool { return s.answered[i] }), s.lost
}
