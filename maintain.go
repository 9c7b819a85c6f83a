package sotto

import (
	"context"
	"math/bits"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/scan"
)

// This file decides when to merge. It looks only at sizes that the store knows,
// with one exception: at a review, whether a third of the entries are dead.
// The size after a rebuild would tell the store as much.

const (
	// mergedSegments small segments of about one size are merged into one.
	mergedSegments = 8
	// minReview spares small collections a review on every other write.
	minReview = 2 * scan.Rows
)

// upkeep is what a write leaves to do, beside merges.
type upkeep struct {
	// review asks for a rebuild if many entries are dead, and recentre in any
	// case: under every metric, since the store must not learn which it is.
	review, recentre bool
}

// scheduleReview counts a write against the next review, and reports whether
// that is due. One comes each time the collection's entries have doubled.
func (n *next) scheduleReview(before int) bool {
	after := publicSize(n.Manifest)
	if n.UntilReview -= int64(after - before); n.UntilReview > 0 {
		return false
	}
	n.UntilReview = int64(max(after, minReview))
	return before > 0
}

// maintain does the merges that are due after a write. The write has succeeded
// whatever happens here, and a merge that fails is due again after the next.
func (w *work) maintain(ctx context.Context, left upkeep) {
	if !w.merging.tryEnter() {
		return
	}
	defer w.merging.leave()
	if left.review || left.recentre {
		if v, err := w.load(ctx); err == nil && (left.recentre || v.mostlyDead()) {
			_ = w.rebuild(ctx, nil)
		}
	}
	for due := w.dueForMerge(); due != nil; due = w.dueForMerge() {
		if w.merge(ctx, due) != nil {
			return
		}
	}
}

func (v *contents) mostlyDead() bool {
	entries := 0
	for _, s := range v.Segments {
		entries += len(s.Ops)
	}
	return 3*v.Live.Len() <= 2*entries
}

func (w *work) tailIsDue() bool {
	var entries, slots int
	for _, s := range w.manifest.Segments {
		if s.Tail {
			entries, slots = entries+int(s.PaddedEntries), slots+int(s.CatalogSlots)
		}
	}
	return entries >= w.db.layout.TailEntries || slots >= w.db.layout.TailSlots
}

// dueForMerge selects the segments to merge next, or returns nil.
func (w *work) dueForMerge() func(*format.Segment) bool {
	if w.tailIsDue() {
		return (*format.Segment).GetTail
	}
	// A segment is small while it is under half of every cap. Those of one tier
	// are within a factor of eight in entries.
	const none = -1
	full := w.db.layout.SegmentEntries(w.scheme)
	tier := func(s *format.Segment) int {
		if s.Tail || 2*int(s.PaddedEntries) > full || 2*int(s.CatalogSlots)*scan.SlotBytes > w.db.layout.CatalogBytes {
			return none
		}
		return bits.Len(uint(s.PaddedEntries/scan.Rows)) / 3
	}
	counts := map[int]int{}
	for _, s := range w.manifest.Segments {
		t := tier(s)
		if counts[t]++; t != none && counts[t] == mergedSegments {
			return func(s *format.Segment) bool { return tier(s) == t }
		}
	}
	return nil
}
