package sotto

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/reduce"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/trust"
)

const (
	// historyLength is how many versions back a head proves its descent.
	historyLength = 128
	// maxFailures of the store end a commit. Losing a race is not a failure.
	maxFailures = 3
	// commitTimeout bounds one swap, which is not interrupted: its outcome would be unknown.
	commitTimeout = time.Minute
)

// next is the version that a commit is about to write.
type next struct {
	*format.Manifest
	keys      *seal.Keys
	reduction *reduce.Model
}

// errUnchanged ends a commit that has nothing to write.
var errUnchanged = errors.New("nothing to change")

// commit applies change to the latest version, exactly once. It calls change
// again, with the work refreshed, whenever another writer comes first.
func (w *work) commit(ctx context.Context, change func(*next) error) (err error) {
	if err := w.committing.enter(ctx); err != nil {
		return err
	}
	defer w.committing.leave()
	var attempts []attempt
	failures := 0
	defer func() {
		if err != nil && failures > 0 {
			err = fmt.Errorf("the store did not confirm the write, which is either wholly applied or not at all: %w", err)
		}
	}()
	for stale := w.last.Load() != w.snapshot; ; stale = true {
		if stale {
			applied, err := w.reconsider(ctx, attempts)
			if err != nil {
				return err
			}
			if applied {
				// It may not be on disk yet, but it is once a later version is.
				change = func(*next) error { return nil }
			}
		}
		proposed, err := w.propose(ctx, change)
		if errors.Is(err, errUnchanged) {
			return nil
		} else if err != nil {
			return err
		}
		swapCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
		swapped, err := w.lease.Commit(swapCtx, w.head, proposed.head)
		cancel()
		if swapped {
			failures = 0
			return w.adopt(proposed)
		}
		w.lease.Litter()
		if link.Refused(err) && failures == 0 {
			return err
		} else if err != nil {
			if failures++; failures == maxFailures {
				return err
			}
		}
		attempts = append(attempts, attempt{proposed.manifest.Version, proposed.digest, err != nil})
		time.Sleep(rand.N(time.Millisecond << min(len(attempts)-1, 6)))
	}
}

// An attempt is a version that was proposed and not confirmed. It may have been
// applied: after a failure by accident, and otherwise if the store lies.
type attempt struct {
	version uint64
	digest  []byte
	failed  bool
}

// reconsider refreshes the work, and reports whether one of the attempts was applied.
func (w *work) reconsider(ctx context.Context, attempts []attempt) (applied bool, err error) {
	if err := w.refresh(ctx); err != nil {
		return false, err
	}
	digests := append([][]byte{w.digest}, w.manifest.History...)
	for _, a := range attempts {
		switch since := w.manifest.Version - a.version; {
		case w.manifest.Version < a.version && !a.failed:
			return false, fmt.Errorf("%w: the store says that another write came first, and shows none", ErrIntegrity)
		case w.manifest.Version < a.version:
		case since < uint64(len(digests)):
			applied = applied || bytes.Equal(digests[since], a.digest)
		case a.failed:
			return false, errors.New("too many writes have followed it to tell")
		}
	}
	return applied, nil
}

// propose seals the version that follows the work's.
func (w *work) propose(ctx context.Context, change func(*next) error) (*snapshot, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	n := &next{proto.CloneOf(w.manifest), w.scheme.Keys, w.scheme.Reduction}
	n.Version++
	if w.exists() {
		n.History = append([][]byte{w.digest}, n.History[:min(len(n.History), historyLength-1)]...)
	}
	if err := change(n); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(n.Segments, func(s *format.Segment) bool { return s.Blocks > 0 }) {
		n.Centre = nil
	}
	head, err := n.keys.SealHead(n.Manifest)
	if err != nil {
		return nil, err
	}
	s, err := newSnapshot(w.scheme, n.keys, n.Manifest, n.reduction)
	if err != nil {
		return nil, err
	}
	s.digest = seal.Digest(head)
	s.head, err = proto.Marshal(head)
	return s, err
}

// adopt makes a version that was just committed the work's.
func (w *work) adopt(s *snapshot) error {
	remember := func(seen trust.State) error { return w.memory.Advance(seen, s.manifest.History) }
	if !w.exists() {
		if known, err := w.memory.Read(); err == nil && known.ID != s.state().ID {
			remember = w.memory.Replace
		}
	}
	w.snapshot = s
	w.last.Store(s)
	if err := remember(s.state()); err != nil {
		return fmt.Errorf("the write was applied, but its version could not be remembered: %w", err)
	}
	return nil
}

// insert puts segments that state the facts of a version in their place.
func (n *next) insert(version uint64, scheme *segment.Scheme, written ...segment.Written) {
	at := len(n.Segments)
	for at > 0 && n.Segments[at-1].Version > version {
		at--
	}
	var preceded uint32
	for i, w := range written {
		described := proto.CloneOf(w.Segment)
		described.Version, described.Preceded = version, max(preceded, described.Preceded)
		preceded += described.PaddedEntries
		n.Segments = slices.Insert(n.Segments, at+i, described)
		if described.Blocks > 0 {
			n.Centre = scheme.Centre
		}
	}
}
