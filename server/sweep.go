package server

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sottodb/sotto/internal/storage"
)

const (
	// closePatience is how long a closing store waits for open leases.
	closePatience = time.Second
	// stuckAfter is how long it waits for a sweep that deletes nothing.
	stuckAfter = 10 * time.Second
)

var errGaveUp = errors.New("the store closed while a lease was open")

// A sweeper deletes unreferenced objects in the background.
type sweeper struct {
	backend storage.Backend
	logger  atomic.Pointer[slog.Logger]

	deleted, failures atomic.Uint64

	mu sync.Mutex
	// again has a key for each collection being swept: true if once more is due.
	again   map[string]bool
	closed  bool
	running sync.WaitGroup

	closeOnce sync.Once
	giveUp    chan struct{}
	ctx       context.Context // ends if a sweep hangs while the store closes
	cancel    context.CancelFunc
}

func newSweeper(backend storage.Backend) *sweeper {
	s := &sweeper{backend: backend, again: map[string]bool{}, giveUp: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.logger.Store(slog.New(slog.DiscardHandler))
	return s
}

// schedule makes sure that a sweep of the collection starts after this call.
func (s *sweeper) schedule(collection string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	_, busy := s.again[collection]
	s.again[collection] = true
	if !busy {
		s.running.Go(func() {
			for s.takeTurn(collection) {
				s.report(errors.Join(s.sweep(s.ctx, collection), s.backend.Tidy(s.ctx)), "collection", collection)
			}
		})
	}
}

func (s *sweeper) takeTurn(collection string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.again[collection] {
		delete(s.again, collection)
		return false
	}
	s.again[collection] = false
	return true
}

// scheduleAll catches what killed clients and processes left behind.
func (s *sweeper) scheduleAll(ctx context.Context, ours func(collection string) bool) {
	collections, err := s.backend.Occupied(ctx)
	if err = errors.Join(err, s.backend.Tidy(ctx)); ctx.Err() == nil {
		s.report(err)
	}
	for _, collection := range collections {
		if ours(collection) {
			s.schedule(collection)
		}
	}
}

func (s *sweeper) report(err error, attrs ...any) {
	if err != nil && !errors.Is(err, errGaveUp) {
		s.failures.Add(1)
		s.logger.Load().Error("sweep failed", append(attrs, "error", err)...)
	}
}

func (s *sweeper) close() {
	s.closeOnce.Do(func() {
		s.mu.Lock()
		s.closed = true
		s.mu.Unlock()
		defer time.AfterFunc(closePatience, func() { close(s.giveUp) }).Stop()
		defer s.cancel()
		go s.cancelIfStuck()
		s.running.Wait()
	})
}

func (s *sweeper) cancelIfStuck() {
	for deleted := s.deleted.Load(); ; deleted = s.deleted.Load() {
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(stuckAfter):
			if s.deleted.Load() == deleted {
				s.cancel()
			}
		}
	}
}

// sweep deletes what no head, reader or writer can still need. It relies on the
// order of its steps and on no grace period.
func (s *sweeper) sweep(ctx context.Context, collection string) error {
	defer s.backend.Prune(collection)

	// Objects in use now are left to a later sweep, so most sweeps end here.
	used, err := s.inUse(ctx, collection)
	if err != nil {
		return err
	}
	candidates, err := s.backend.List(ctx, collection, used)
	if err != nil || len(candidates) == 0 {
		return err
	}
	// Whoever put a candidate has then committed it, or never will.
	if err := s.outwaitLeases(ctx, collection); err != nil {
		return err
	}
	if used, err = s.inUse(ctx, collection); err != nil {
		return err
	}
	candidates = slices.DeleteFunc(candidates, func(e storage.Entry) bool { return used[e.Name] })
	if len(candidates) == 0 {
		return nil
	}
	// Whoever saw an earlier head has then finished with it.
	if err := s.outwaitLeases(ctx, collection); err != nil {
		return err
	}
	// And no power cut can bring an earlier head back.
	if err := s.backend.Head(collection).Sync(); err != nil {
		return err
	}
	return inParallel(ctx, slices.Values(candidates), func(ctx context.Context, entry storage.Entry) error {
		deleted, err := s.backend.Delete(ctx, entry)
		if deleted {
			s.deleted.Add(1)
		}
		return err
	})
}

// inUse returns the objects of the current head. The sweeper holds no lease, so
// another one may delete a list under it, but only after the head has changed.
func (s *sweeper) inUse(ctx context.Context, collection string) (used nameSet, err error) {
	var tried []byte
	for {
		head, readErr := s.backend.Head(collection).Read(ctx)
		if readErr != nil {
			return nil, readErr
		}
		if err != nil && bytes.Equal(head, tried) {
			return nil, err
		}
		if used, err = referenced(ctx, s.backend, collection, head); err == nil {
			if head != nil {
				used[sha256.Sum256(head)] = true // in case it is an object
			}
			return used, nil
		}
		tried = head
	}
}

// outwaitLeases returns once the leases that are open now have ended or
// expired. It ignores later ones, so steady traffic cannot starve a sweep.
func (s *sweeper) outwaitLeases(ctx context.Context, collection string) error {
	waiting, err := s.backend.Leases(ctx, collection)
	for pause := time.Millisecond; err == nil && len(waiting) > 0; pause = min(2*pause, closePatience/5) {
		select {
		case <-time.After(pause):
		case <-s.giveUp:
			return errGaveUp
		}
		var open []storage.Lease
		open, err = s.backend.Leases(ctx, collection)
		waiting = slices.DeleteFunc(waiting, func(l storage.Lease) bool { return !slices.Contains(open, l) })
	}
	return err
}
