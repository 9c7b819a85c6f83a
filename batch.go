package sotto

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/segment"
)

// joinedPieces pieces of the tail are joined into one, so that a reader needs few.
const joinedPieces = 8

// A batch is the entries of one write. A small one waits in memory for the
// tail. A bulk one streams into segments of its own, which commit then names.
type batch struct {
	w *work
	// scheme and filterable are what the entries were encoded for.
	scheme     *segment.Scheme
	filterable *format.Fields

	small      []segment.Entry
	smallBytes int
	writer     *segment.Writer
	written    []segment.Written

	count, unnumbered int
	// ordered is set if an entry states its place among the records.
	ordered bool
	// pastNumbers is above every id that is a number.
	pastNumbers uint64
	// firstNumber and upkeep are set by apply.
	firstNumber uint64
	upkeep      upkeep
}

func (w *work) newBatch() *batch {
	return &batch{w: w, scheme: w.scheme, filterable: w.manifest.Filterable}
}

// add takes an entry. It keeps the entry's memory, apart from the vector's.
func (b *batch) add(ctx context.Context, e segment.Entry) error {
	if b.scheme.Dimension == 0 {
		b.scheme = b.scheme.With(func(s *segment.Scheme) { s.Dimension = len(e.Vector) })
	}
	b.count++
	b.ordered = b.ordered || e.Order != 0
	if e.ID == "" {
		b.unnumbered++
	} else if (e.Op == segment.Put || b.unnumbered > 0) && e.ID[0] <= '9' { // no new number may be one that is deleted
		if number, err := strconv.ParseUint(e.ID, 10, 64); err == nil {
			b.pastNumbers = max(b.pastNumbers, min(number, math.MaxUint64-1)+1)
		}
	}
	if b.writer != nil {
		return b.writer.Add(e)
	}

	e.Vector = slices.Clone(e.Vector)
	b.small = append(b.small, e)
	b.smallBytes += 4*b.scheme.Dimension + len(e.ID) + len(e.Metadata) + len(e.Payload)
	if layout := b.w.db.layout; len(b.small) >= layout.BulkEntries || b.smallBytes >= layout.BulkBytes {
		b.writer = segment.NewWriter(ctx, b.w.lease, b.scheme, layout, b.w.manifest.Segments)
		for _, e := range b.small {
			if err := b.writer.Add(e); err != nil {
				return err
			}
		}
		b.small = nil
	}
	return nil
}

// addChanges returns how many were records. Deletions go last, since a record
// after one would start another segment.
func (b *batch) addChanges(ctx context.Context, changes iter.Seq2[Change, error]) (records int, _ error) {
	deleted, index := map[string]bool{}, 0
	for change, err := range changes {
		if err != nil {
			return 0, err
		}
		var e segment.Entry
		if change.Delete {
			err, deleted[change.ID] = checkID(change.ID), true
		} else {
			e, err = putEntry(change.Record, b.scheme.Dimension, b.filterable)
			delete(deleted, change.ID)
		}
		if err != nil {
			return 0, &RecordError{index, err}
		}
		if index++; !change.Delete {
			if err := b.add(ctx, e); err != nil {
				return 0, err
			}
		}
	}
	records = b.count
	for _, id := range slices.Sorted(maps.Keys(deleted)) {
		if id != "" && b.scheme.Dimension > 0 {
			if err := b.add(ctx, segment.Entry{Op: segment.Delete, ID: id}); err != nil {
				return 0, err
			}
		}
	}
	return records, nil
}

// finish stores what a bulk batch still holds.
func (b *batch) finish() (err error) {
	if b.writer != nil {
		b.written, err = b.writer.Finish()
		b.scheme = b.writer.Scheme
	}
	return err
}

func (b *batch) close() {
	if b.writer != nil {
		b.writer.Close()
	}
}

// apply appends the finished batch to the next version.
func (b *batch) apply(ctx context.Context, n *next) error {
	if n.Dimension != 0 && int(n.Dimension) != b.scheme.Dimension {
		return fmt.Errorf("the vectors have %d dimensions, and the collection has %d", b.scheme.Dimension, n.Dimension)
	}
	if !sameFields(b.filterable, n.Filterable) {
		return errOtherFields
	}
	b.firstNumber = max(n.NextNumber, b.pastNumbers)
	if uint64(b.unnumbered) > math.MaxUint64-b.firstNumber {
		return errors.New("the collection has used its highest number: give these records ids")
	}
	n.NextNumber = b.firstNumber + uint64(b.unnumbered)
	n.Ordered = n.Ordered || b.ordered
	scheme := b.w.scheme.With(func(s *segment.Scheme) {
		s.Keys, s.Dimension, s.Reduction, s.Centre = n.keys, b.scheme.Dimension, n.reduction, n.Centre
	})
	n.Dimension, n.IndexDimension = uint32(scheme.Dimension), uint32(scheme.IndexDimension())

	before := publicSize(b.w.manifest)
	appendTo := b.appendPiece
	if b.writer != nil {
		appendTo = b.appendSegments
	}
	if err := appendTo(ctx, n, scheme); err != nil {
		return err
	}
	b.upkeep.review = n.scheduleReview(before)
	doubled := b.upkeep.review || b.writer != nil && publicSize(n.Manifest) >= 2*before
	b.upkeep.recentre = doubled && before < b.w.db.layout.YoungEntries && len(b.w.manifest.Centre) > 0
	return nil
}

// appendPiece writes the entries as a piece of the tail, joined with the last
// pieces when there are enough of one size.
func (b *batch) appendPiece(ctx context.Context, n *next, scheme *segment.Scheme) error {
	entries, number := slices.Clone(b.small), b.firstNumber
	for i := range entries {
		if entries[i].ID == "" {
			entries[i].ID = strconv.FormatUint(number, 10)
			number++
		}
	}
	keep, level := len(n.Segments), uint32(0)
	other := func(s *format.Segment) bool { return !s.Tail || s.Level != level }
	// A tail that is due is being indexed by someone, who needs its pieces to stay.
	for keep >= joinedPieces-1 && !slices.ContainsFunc(n.Segments[keep-(joinedPieces-1):keep], other) && !b.w.tailIsDue() {
		keep, level = keep-(joinedPieces-1), level+1
	}
	var earlier []*segment.Segment
	for _, described := range n.Segments[keep:] {
		piece, err := segment.Load(ctx, b.w.lease.Sync, scheme, described)
		if err != nil {
			return err
		}
		earlier = append(earlier, piece)
		b.w.lease.Litter()
	}
	piece, err := segment.WritePiece(ctx, b.w.lease, scheme, earlier, entries)
	if err != nil {
		return err
	}
	piece.Level, n.Segments = level, n.Segments[:keep]
	n.insert(n.Version, scheme, segment.Written{Segment: piece})
	return nil
}

// appendSegments names the stored segments. If the collection got another key
// or centre while they were written, it rewrites them first.
func (b *batch) appendSegments(ctx context.Context, n *next, scheme *segment.Scheme) error {
	stale := func(w segment.Written) bool { return !scheme.Admits(b.scheme, w.Segment) }
	if slices.ContainsFunc(b.written, stale) || scheme.Metric != b.scheme.Metric {
		var fresh []segment.Written
		for _, w := range b.written {
			rewritten, centred, err := b.w.rewrite(ctx, w.Segment, b.scheme, scheme, n.Segments)
			if err != nil {
				return err
			}
			fresh, scheme = append(fresh, rewritten...), centred
		}
		b.written, b.scheme = fresh, scheme
	}
	number := b.firstNumber
	for _, w := range b.written {
		w.FirstNumber, number = number, number+uint64(w.Unnumbered)
	}
	n.insert(n.Version, b.scheme, b.written...)
	return nil
}

// rewrite stores a segment again under another scheme, and returns that with its centre.
func (w *work) rewrite(ctx context.Context, described *format.Segment, from, to *segment.Scheme, others []*format.Segment,
) ([]segment.Written, *segment.Scheme, error) {
	w.lease.Litter()
	s, err := segment.Load(ctx, w.lease.Get, from, described)
	if err != nil {
		return nil, nil, err
	}
	return segment.Rewrite(ctx, w.lease, s, to, w.db.layout, others)
}
