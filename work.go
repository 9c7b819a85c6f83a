package sotto

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/reduce"
	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/trust"
	"github.com/sottodb/sotto/internal/wire"
)

// A snapshot is one verified version of a collection. It is immutable.
type snapshot struct {
	// head is empty for a collection that is about to be created.
	head, digest []byte
	manifest     *format.Manifest
	scheme       *segment.Scheme
}

func (s *snapshot) exists() bool { return len(s.head) > 0 }

func (s *snapshot) state() trust.State {
	keys := s.scheme.Keys
	return trust.State{
		ID: hex.EncodeToString(keys.Id), Owner: keys.Fingerprint(),
		Epoch: keys.Epoch, Key: keys.Commitment, Version: s.manifest.Version, Digest: s.digest,
	}
}

// An intent says what a call makes of a missing or unexpected collection.
type intent struct {
	// create gives the settings for a collection that is missing.
	create *Settings
	// explicit creates it even where one has disappeared.
	explicit bool
	// accept skips the rollback check, and remembers nothing.
	accept bool
}

// A work is one call on a collection: a lease, and the version that it works on.
type work struct {
	*Collection
	*snapshot
	lease  *link.Lease
	intent intent
	// blank, if set, brings one for the first query.
	blank <-chan *lattice.Blank
	// end closes the lease, and may be called twice.
	end func()
}

func (c *Collection) begin(ctx context.Context, intent intent) (*work, error) {
	if err := wire.CheckCollection(c.name); err != nil {
		return nil, err
	}
	w := &work{Collection: c, intent: intent, end: func() {}}
	err := w.look(ctx, func() (head []byte, err error) {
		if w.lease, head, err = c.db.link.Begin(ctx, c.name); err == nil {
			w.end = sync.OnceFunc(w.lease.End)
		}
		return head, err
	})
	if err != nil {
		w.end()
		return nil, err
	}
	return w, nil
}

// refresh moves the work to the latest version.
func (w *work) refresh(ctx context.Context) error {
	return w.look(ctx, func() ([]byte, error) { return w.lease.Head(ctx) })
}

// look verifies the head that read returns, and makes it the work's version.
func (w *work) look(ctx context.Context, read func() ([]byte, error)) error {
	// The memory comes first: read later, it could be rightly ahead of the head.
	known, err := w.memory.Read()
	if err != nil {
		return err
	}
	head, err := read()
	if err != nil {
		return err
	}
	if len(head) == 0 {
		return w.missing(known)
	}
	s, err := w.open(ctx, head, func(owner string) bool { return slices.Contains(w.db.owners, owner) || owner == known.Owner })
	if err != nil {
		return fmt.Errorf("collection %s: %w", w.name, err)
	}
	seen := s.state()
	if !w.intent.accept {
		if err := known.Check(seen, s.manifest.History); err != nil {
			return fmt.Errorf("collection %s: %w", w.name, err)
		}
		if seen.Version > known.Version {
			if err := w.memory.Advance(seen, s.manifest.History); err != nil {
				return err
			}
		}
	}
	if w.pinned != "" && w.pinned != seen.ID {
		return w.notFound()
	}
	w.snapshot = s
	w.last.Store(s)
	return nil
}

// missing gives the work a collection to create, if that is its intent.
func (w *work) missing(known trust.Memory) error {
	if w.snapshot != nil && !w.exists() {
		return nil // it has its collection to create
	}
	// Otherwise a store could hide a collection, and a write would quietly start another.
	if excused := w.intent.explicit || w.intent.accept || w.db.unborn && w.last.Load() == nil; !excused {
		if err := known.Check(trust.State{}, nil); err != nil {
			return fmt.Errorf("%w: %w", w.notFound(), err)
		}
	}
	if w.intent.create == nil || w.snapshot != nil || w.pinned != "" {
		return w.notFound()
	}
	m, err := w.intent.create.manifest()
	if err != nil {
		return err
	}
	keys, err := seal.New(w.name, w.db.user)
	if err != nil {
		return err
	}
	w.snapshot, err = newSnapshot(nil, keys, m, nil)
	return err
}

// open verifies a head, but not that it is recent.
func (w *work) open(ctx context.Context, encoded []byte, trusted func(owner string) bool) (*snapshot, error) {
	var earlier *segment.Scheme
	last := w.last.Load()
	if last != nil && trusted(last.scheme.Keys.Fingerprint()) {
		if bytes.Equal(last.head, encoded) {
			return last, nil
		}
		earlier = last.scheme
	}
	head := new(wire.Head)
	if err := proto.Unmarshal(encoded, head); err != nil {
		return nil, fmt.Errorf("%w: the head is malformed", ErrIntegrity)
	}
	if head.Format > wire.Format {
		return nil, fmt.Errorf("it has format %d, and this version of Sotto reads up to %d", head.Format, wire.Format)
	}
	var keys *seal.Keys
	var err error
	if earlier != nil && bytes.Equal(earlier.Keys.Signed, head.Envelope) {
		keys = earlier.Keys
	} else if keys, err = seal.Open(w.name, head.Envelope, w.db.user, trusted); err != nil {
		return nil, err
	}
	m, err := keys.OpenHead(head)
	if err != nil {
		return nil, err
	}
	reduction, err := w.readReduction(ctx, last, keys, m.Reduction)
	if err != nil {
		return nil, err
	}
	s, err := newSnapshot(earlier, keys, m, reduction)
	if err != nil {
		return nil, err
	}
	s.head, s.digest = encoded, seal.Digest(head)
	return s, nil
}

func newSnapshot(earlier *segment.Scheme, keys *seal.Keys, m *format.Manifest, reduction *reduce.Model) (*snapshot, error) {
	measure, err := metric.Parse(m.Metric)
	if err != nil {
		return nil, err
	}
	s := segment.NewScheme(earlier, segment.Scheme{Keys: keys, Metric: measure, Dimension: int(m.Dimension), Reduction: reduction, Centre: m.Centre})
	if indexed := s.IndexDimension(); s.Dimension > MaxDimension || int(m.IndexDimension) != indexed ||
		len(m.Centre) != 0 && len(m.Centre) != indexed || reduction != nil && reduction.From() != s.Dimension {
		return nil, fmt.Errorf("this version of Sotto cannot read %d dimensions indexed as %d", m.Dimension, m.IndexDimension)
	}
	return &snapshot{manifest: m, scheme: s}, nil
}
