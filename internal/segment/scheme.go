package segment

import (
	"bytes"
	"slices"
	"sync"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/reduce"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/seal"
)

// A Scheme is what the segments of a collection share. It is immutable.
type Scheme struct {
	Keys      *seal.Keys
	Metric    metric.Metric
	Dimension int
	// Reduction, if there is one, maps a record's vector to the one that is indexed.
	Reduction *reduce.Model
	// Centre is among the indexed vectors, and is empty until there are some.
	Centre []float32
	// Index and Shelves expand the key on first use.
	Index   func() *lattice.Secret
	Shelves func() *lattice.ShelfSecret
}

// NewScheme completes s, with the expanded key of an earlier scheme if that fits.
func NewScheme(earlier *Scheme, s Scheme) *Scheme {
	keys, dimension := s.Keys, s.IndexDimension()
	if earlier != nil && earlier.Keys.Same(keys) && earlier.IndexDimension() == dimension {
		s.Index, s.Shelves = earlier.Index, earlier.Shelves
		return &s
	}
	s.Index = sync.OnceValue(func() *lattice.Secret { return lattice.NewSecret(keys.Derive("index"), dimension) })
	s.Shelves = sync.OnceValue(func() *lattice.ShelfSecret { return lattice.NewShelfSecret(keys.Derive("shelves")) })
	return &s
}

// With returns the scheme that change makes of a copy of s.
func (s *Scheme) With(change func(*Scheme)) *Scheme {
	changed := *s
	change(&changed)
	return NewScheme(s, changed)
}

// IndexDimension is the length of an indexed vector.
func (s *Scheme) IndexDimension() int {
	if s.Reduction != nil {
		return s.Reduction.To()
	}
	return s.Dimension
}

// Indexed maps records' vectors, one after another, to those that the index holds.
func (s *Scheme) Indexed(vectors []float32) []float32 {
	if s.Reduction != nil && len(vectors) > 0 {
		return s.Reduction.Apply(vectors)
	}
	return vectors
}

// ChooseCentre chooses one from the vectors of n records.
func (s *Scheme) ChooseCentre(n int, vector func(i int) []float32) []float32 {
	return s.Metric.Centre(s.IndexDimension(), n, func(i int) []float32 { return s.Indexed(vector(i)) })
}

// Admits reports whether a segment written under another scheme can stand beside this one's.
func (s *Scheme) Admits(other *Scheme, described *format.Segment) bool {
	return s.Keys.Same(other.Keys) && (described.Blocks == 0 ||
		SameReduction(s.Reduction, other.Reduction) && (len(s.Centre) == 0 || slices.Equal(s.Centre, other.Centre)))
}

// SameReduction takes nil for none.
func SameReduction(a, b *reduce.Model) bool {
	return a == b || a != nil && b != nil && bytes.Equal(a.Bytes(), b.Bytes())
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
func (l Layout) SegmentEntries(s *Scheme) int {
	// Counting the records' own dimension bounds the vectors of a reduced index too.
	return min(l.SegmentBlocks, l.SegmentIndexBytes/scan.BlockBytes(s.Dimension)) * scan.Rows
}
