package segment

import (
	"slices"
	"sync"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/seal"
)

// A Scheme is what the segments of a collection share. It is immutable.
type Scheme struct {
	Keys      *seal.Keys
	Metric    metric.Metric
	Dimension int
	// Centre is empty until something is indexed.
	Centre []float32
	// Index and Shelves expand the key on first use.
	Index   func() *lattice.Secret
	Shelves func() *lattice.ShelfSecret
}

// NewScheme makes a scheme, with the expanded key of an earlier one if that fits.
func NewScheme(earlier *Scheme, keys *seal.Keys, m metric.Metric, dimension int, centre []float32) *Scheme {
	s := &Scheme{Keys: keys, Metric: m, Dimension: dimension, Centre: centre}
	if earlier != nil && earlier.Keys.Same(keys) && earlier.Dimension == dimension {
		s.Index, s.Shelves = earlier.Index, earlier.Shelves
		return s
	}
	s.Index = sync.OnceValue(func() *lattice.Secret { return lattice.NewSecret(keys.Derive("index"), dimension) })
	s.Shelves = sync.OnceValue(func() *lattice.ShelfSecret { return lattice.NewShelfSecret(keys.Derive("shelves")) })
	return s
}

// Centred is the same scheme around another centre.
func (s *Scheme) Centred(centre []float32) *Scheme {
	return NewScheme(s, s.Keys, s.Metric, s.Dimension, centre)
}

// Admits reports whether a segment written under another scheme can stand beside this one's.
func (s *Scheme) Admits(other *Scheme, described *format.Segment) bool {
	return s.Keys.Same(other.Keys) && (described.Blocks == 0 || len(s.Centre) == 0 || slices.Equal(s.Centre, other.Centre))
}

func (s *Scheme) vectorBytes() int { return 4 * s.Dimension }

// A Layout holds the sizes at which a writer cuts things up. Readers need none of them.
type Layout struct {
	// BulkEntries or BulkBytes make a write skip the tail.
	BulkEntries, BulkBytes int
	// TailEntries or TailSlots make the tail due for indexing.
	TailEntries, TailSlots int
	// SegmentBlocks, SegmentIndexBytes and CatalogBytes cap a segment.
	SegmentBlocks, SegmentIndexBytes, CatalogBytes int
	// YoungEntries is the size below which a collection that doubles is rebuilt,
	// so that its first few records do not fix its centre.
	YoungEntries int
	// LooseSlots of each pile of a collection may stay off the shelves.
	LooseSlots int
	// ShelfColumns is the width of a full shelf.
	ShelfColumns int
}

// Standard is the layout in use. Tests make it smaller.
var Standard = Layout{
	BulkEntries: scan.Rows / 2, BulkBytes: 8 << 20,
	TailEntries: scan.Rows, TailSlots: 16 << 20 / seal.SlotBytes,
	SegmentBlocks: 128, SegmentIndexBytes: 1 << 30, CatalogBytes: 64 << 20,
	YoungEntries: 4 * scan.Rows,
	LooseSlots:   8 << 20 / seal.SlotBytes,
	ShelfColumns: scan.MaxColumns,
}

// SegmentEntries is the most entries that a segment holds.
func (l Layout) SegmentEntries(dimension int) int {
	return min(l.SegmentBlocks, l.SegmentIndexBytes/scan.BlockBytes(dimension)) * scan.Rows
}
