package sotto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/trust"
	"github.com/sottodb/sotto/internal/wire"
)

// A Collection is a set of records with one dimension and one metric. It is
// safe for concurrent use.
type Collection struct {
	*named
	// pinned is the only id that calls may meet, or empty for any.
	pinned string
}

// named is what the handles on one name share.
type named struct {
	db     *DB
	name   string
	memory trust.Files

	// last and loaded spare work when the store shows the same data again.
	last             atomic.Pointer[snapshot]
	loaded           atomic.Pointer[contents]
	loading, keeping gate
	// committing and merging keep this process from racing with itself.
	committing, merging gate
}

// A Metric is a measure of nearness.
type Metric string

// The metrics. A zero vector scores 0 with every other under Cosine and Dot.
const (
	Cosine Metric = "cosine"
	Dot    Metric = "dot"
	// L2 is the Euclidean distance.
	L2 Metric = "l2"
)

// Settings are fixed when a collection is created. Its dimension is that of its
// first record.
type Settings struct {
	// Metric defaults to Cosine.
	Metric Metric
	// Filterable names the top-level metadata fields that filters may use: all
	// if nil, and none if empty. Every client downloads those fields of every
	// record. The others are stored and returned with the document.
	Filterable []string
	// Encoder records how inputs become vectors, so that every client can make
	// them alike. It is sealed with the collection, which does not interpret it.
	// An add may set it until the collection has had a record.
	Encoder []byte
	// Notes are up to 256 KiB of the caller's own, also sealed and not interpreted.
	// An add to an existing collection ignores them. See [Collection.EditNotes].
	Notes []byte
	// Reduction makes the index hold shorter vectors than the records, and so fixes
	// their dimension. An add may set it until the collection has had a record, and
	// [Collection.Reduce] changes it.
	Reduction *Reduction
}

// maxFilterableBytes keeps the names within the manifest's fixed padding.
const maxFilterableBytes = 2 << 10

// manifest is version 0 of a collection with these settings.
func (s Settings) manifest() (*format.Manifest, error) {
	m := &format.Manifest{Metric: string(cmp.Or(s.Metric, Cosine))}
	if s.Filterable != nil {
		m.Filterable = &format.Fields{Names: slices.Compact(slices.Sorted(slices.Values(s.Filterable)))}
		for _, name := range s.Filterable {
			if name == "" || strings.Contains(name, ".") || !utf8.ValidString(name) {
				return nil, fmt.Errorf("the filterable field %.80q must be a top-level name in UTF-8, with no dot", name)
			}
		}
		if names := strings.Join(m.Filterable.Names, ", "); len(names) > maxFilterableBytes {
			return nil, fmt.Errorf("the filterable fields' names have %d bytes, and the limit is %d", len(names), maxFilterableBytes)
		}
	}
	if len(s.Encoder) > maxEncoderBytes {
		return nil, fmt.Errorf("the encoder has %d bytes, and the limit is %d", len(s.Encoder), maxEncoderBytes)
	}
	_, err := metric.Parse(m.Metric)
	return m, cmp.Or(err, checkNotes(s.Notes))
}

// Settings returns the collection's. Unlike [Collection.Info], it reads no catalog.
func (c *Collection) Settings(ctx context.Context) (Settings, error) {
	d, err := c.Describe(ctx)
	return d.Settings, err
}

// A Description is what is known of a collection without its catalog.
type Description struct {
	Settings
	// ID is random, in hexadecimal, and lasts until the collection is dropped.
	ID string
	// Dimension is 0 until the first record.
	Dimension int
	// Owner is a fingerprint.
	Owner string
}

// Describe is [Collection.Settings] with the collection's id and dimension.
func (c *Collection) Describe(ctx context.Context) (Description, error) {
	w, err := c.begin(ctx, intent{})
	if err != nil {
		return Description{}, err
	}
	defer w.end()
	settings, err := w.settings(ctx)
	return Description{settings, w.state().ID, w.scheme.Dimension, w.state().Owner}, err
}

// Pin returns a handle on the collection with the given [Description.ID]. Once
// that is dropped, its calls fail with [ErrNotFound], even if another takes the name.
func (c *Collection) Pin(id string) *Collection { return &Collection{c.named, id} }

func (w *work) settings(ctx context.Context) (s Settings, err error) {
	s.Metric = Metric(w.manifest.Metric)
	if fields := w.manifest.Filterable; fields != nil {
		s.Filterable = append([]string{}, fields.Names...)
	}
	if model := w.scheme.Reduction; model != nil {
		s.Reduction = &Reduction{model}
	}
	a, err := w.attached(ctx, w.lease.Sync)
	s.Encoder, s.Notes = a.encoder, a.notes
	return s, err
}

// agree reports how the settings that are given differ from a collection's.
func (s Settings) agree(m *format.Manifest) error {
	wanted, err := s.manifest()
	switch {
	case err != nil:
		return err
	case s.Metric != "" && wanted.Metric != m.Metric:
		return fmt.Errorf("the collection's metric is %s, not %s", m.Metric, wanted.Metric)
	case s.Filterable != nil && !sameFields(wanted.Filterable, m.Filterable):
		return errOtherFields
	case s.Encoder != nil && m.Dimension > 0 && !holds(m.Encoder, s.Encoder):
		return errors.New("the collection already has vectors, made by another encoder or schema, or by none")
	case s.Reduction != nil && m.Dimension > 0 && !holds(m.Reduction, s.Reduction.model.Bytes()):
		return errors.New("the collection already has another reduction, or none")
	case s.Reduction != nil:
		return s.Reduction.fits(Metric(m.Metric), int(m.Dimension))
	}
	return nil
}

var errOtherFields = errors.New("the collection was created with other filterable fields")

func sameFields(a, b *format.Fields) bool {
	return (a == nil) == (b == nil) && slices.Equal(a.GetNames(), b.GetNames())
}

// Create makes an empty collection.
func (c *Collection) Create(ctx context.Context, settings Settings) error {
	w, err := c.begin(ctx, intent{create: &settings, explicit: true})
	if err != nil {
		return err
	}
	defer w.end()
	return w.commit(ctx, func(n *next) error {
		if w.exists() {
			return fmt.Errorf("collection %s %w", c.name, ErrExists)
		}
		if err := settings.agree(n.Manifest); err != nil {
			return err
		}
		return w.settle(ctx, n, settings)
	})
}

// Drop deletes the collection and all its data, even if it is damaged or rolled
// back. It refuses a collection that belongs to another key.
func (c *Collection) Drop(ctx context.Context) error {
	var dropped trust.State
	switch w, err := c.begin(ctx, intent{accept: true}); {
	case err == nil:
		dropped = w.state()
		if err := w.drop(ctx); err != nil {
			return err
		}
	case c.pinned != "" || !errors.Is(err, ErrIntegrity) && !errors.Is(err, ErrNotFound):
		return err
	default:
		if found, err := c.db.link.Drop(ctx, c.name); err != nil {
			return err
		} else if !found {
			return c.notFound()
		}
	}
	c.last.Store(nil)
	c.loaded.Store(nil)
	// The first makes sure that it is remembered as gone.
	return errors.Join(c.memory.Replace(dropped), c.memory.Replace(trust.State{}))
}

// drop tries again if a node fails, but only if the name still belongs to the same collection.
func (w *work) drop(ctx context.Context) error {
	for tries, id := 1, w.state().ID; ; tries++ {
		err := w.lease.Drop(ctx)
		if tries == maxFailures || !w.db.link.WorthRetrying(err) {
			return err
		}
		if w, err = w.Pin(id).begin(ctx, intent{accept: true}); errors.Is(err, ErrNotFound) || errors.Is(err, ErrWrongKey) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Accept takes the collection as the store now has it, after a deliberate
// restore, replacement or deletion has made calls fail with [ErrRollback].
// Whatever was written since that state is given up.
func (c *Collection) Accept(ctx context.Context) error {
	w, err := c.begin(ctx, intent{accept: true})
	if known, _ := c.memory.Read(); errors.Is(err, ErrNotFound) && known.ID != "" && c.pinned == "" {
		return c.memory.Replace(trust.State{})
	} else if err != nil {
		return err
	}
	defer w.end()
	return c.memory.Replace(w.state())
}

// Info describes a collection.
type Info struct {
	Settings
	// Dimension is 0 until the first record.
	Dimension int
	Count     int
	// Indexed is how many of the records the server scans. The others are
	// recent small writes, which the client scores itself.
	Indexed int
	// IndexBytes is the size of what one search scans.
	IndexBytes int64
	Segments   int
	// Version counts writes, and Epoch counts keys.
	Version, Epoch uint64
	Format         int
	// Owner is a fingerprint, and Recipients are public keys, the owner's first.
	Owner      string
	Recipients []string
}

// Info describes the collection.
func (c *Collection) Info(ctx context.Context) (Info, error) {
	w, v, err := c.read(ctx)
	if err != nil {
		return Info{}, err
	}
	defer w.end()
	info := Info{
		Dimension: w.scheme.Dimension, Count: v.Live.Len(),
		Segments: len(v.Segments), Version: w.manifest.Version, Epoch: w.scheme.Keys.Epoch, Format: wire.Format,
		Owner: w.scheme.Keys.Fingerprint(), Recipients: slices.Clone(w.scheme.Keys.Recipients),
	}
	if info.Settings, err = w.settings(ctx); err != nil {
		return Info{}, err
	}
	for n, s := range v.Segments {
		if !s.Tail {
			info.Indexed += v.Live[n : n+1].Len()
			info.IndexBytes += int64(s.Blocks) * int64(scan.BlockBytes(w.scheme.IndexDimension()))
		}
	}
	return info, nil
}
