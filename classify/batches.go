package classify

import (
	"context"
	"encoding/binary"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sottodb/sotto/mpc"
)

// Classify returns the class of each row. It sends nothing unless every row passes
// [Form.Check]. Rows that are asked together share their round trips.
func (c *Client) Classify(ctx context.Context, rows ...Row) ([]string, error) {
	if err := c.terms.checkAll(rows); err != nil {
		return nil, err
	}
	workers, ctx := errgroup.WithContext(ctx)
	j := &job{Client: c, rows: rows, classes: make([]int, len(rows)), size: c.terms.batchRows(c.circuit)}
	j.wanted, j.enough = context.WithCancel(ctx)
	defer j.enough()
	// The parties take turns, so a second session fills each one's waits. It also costs a setup.
	for range min(4, 1+len(rows)/j.size/4) {
		workers.Go(func() error { return j.work(ctx) })
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	if j.remains() {
		return nil, *j.refusal.Load()
	}
	return c.terms.labels(j.classes), nil
}

// A job shares a call's batches among as many sessions as the server grants.
type job struct {
	*Client
	rows    []Row
	classes []int
	size    int
	taken   atomic.Int64 // rows
	// wanted ends with the last batch, and with it any wait for another session.
	wanted  context.Context
	enough  context.CancelFunc
	refusal atomic.Pointer[error]
}

func (j *job) remains() bool { return j.taken.Load() < int64(len(j.rows)) }

// work leaves the batches to others if it gets no session.
func (j *job) work(ctx context.Context) error {
	for j.remains() {
		s, err := j.open(j.wanted)
		if err != nil {
			j.refusal.Store(&err)
			break
		}
		if err := s.during(ctx, func() error { return j.ask(s) }); err != nil {
			return err
		}
		j.keep(s)
	}
	return nil
}

// ask takes batches until there are none, or the session is old.
func (j *job) ask(s *session) error {
	for !s.old() {
		first := int(j.taken.Add(int64(j.size))) - j.size
		if first >= len(j.rows) {
			j.enough()
			break
		}
		rows := j.rows[first:min(first+j.size, len(j.rows))]
		s.hold(binary.BigEndian.AppendUint64(nil, uint64(len(rows))))
		classes, err := j.circuit.classify(s.party, rows)
		if err != nil {
			return err
		}
		copy(j.classes[first:], classes)
	}
	return nil
}

// open returns a session whose setup is done.
func (c *Client) open(ctx context.Context) (*session, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s, err := c.take()
	if err != nil || s.party != nil {
		return s, err
	}
	return s, s.during(ctx, func() (err error) {
		s.hold(append([]byte{begin}, c.digest...))
		s.party, err = c.terms.connect(mpc.Client, s, c.keys)
		return err
	})
}
