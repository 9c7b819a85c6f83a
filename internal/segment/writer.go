package segment

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/seal"
)

// A Writer turns a stream of entries into indexed segments, on all cores and in
// bounded memory. It is not safe for concurrent use, and must be closed.
type Writer struct {
	// Scheme gains a centre with the first block, if it had none.
	Scheme *Scheme

	// ctx is the caller's context, and also ends when the Writer fails or closes.
	ctx, caller context.Context

	fail   context.CancelCauseFunc
	jobs   sync.WaitGroup
	lease  *link.Lease
	layout Layout

	blockWorkers pool[blockWorker]
	shelfWorkers pool[shelfWorker]
	filling      *blockWorker
	piles        [piles]pileWriter
	open         *draft
	written      []Written
}

// Written is a segment that is stored but not yet committed.
type Written struct {
	*format.Segment
	// Unnumbered counts the entries that brought no id.
	Unnumbered int
}

// A draft is the segment being written. Jobs fill in its blocks and racks.
type draft struct {
	Written
	catalog *format.Catalog
	rows    int
	blocks  []*blockResult
	racks   []*rackResult
}

// NewWriter writes segments that will stand beside some others.
func NewWriter(ctx context.Context, lease *link.Lease, scheme *Scheme, layout Layout, others []*format.Segment) *Writer {
	// A worker holds about four blocks' worth of memory. One more than there are
	// cores keeps them busy while a block is filled or uploaded.
	const memory = 256 << 20
	cores := runtime.GOMAXPROCS(0)
	w := &Writer{
		Scheme: scheme, caller: ctx, lease: lease, layout: layout,
		blockWorkers: newPool[blockWorker](max(2, min(cores+2, memory/(4*scan.BlockBytes(scheme.Dimension))))),
		shelfWorkers: newPool[shelfWorker](min(cores, 2)),
	}
	w.ctx, w.fail = context.WithCancelCause(ctx)
	for pile := range w.piles {
		w.piles[pile] = pileWriter{Writer: w, pile: pile, looseLeft: layout.LooseSlots}
		for _, other := range others {
			if pile < len(other.LooseSlots) {
				w.piles[pile].looseLeft -= int(other.LooseSlots[pile])
			}
		}
	}
	return w
}

// start runs a job in the background. Its failure ends the Writer.
func (w *Writer) start(job func() error) {
	w.jobs.Go(func() {
		if err := job(); err != nil {
			w.fail(err)
		}
	})
}

// upload stores an object. Only the caller interrupts it: an upload that Close
// cut short could still land, after the store has cleaned up.
func (w *Writer) upload(object []byte) ([]byte, error) {
	if w.ctx.Err() != nil {
		return nil, context.Cause(w.ctx)
	}
	return w.lease.Put(w.caller, object)
}

// Add writes an entry, and keeps none of its memory.
func (w *Writer) Add(e Entry) error {
	if d := w.open; d != nil && (len(d.catalog.Operations) == w.layout.SegmentEntries(w.Scheme) ||
		len(d.catalog.Ids.Data)+len(d.catalog.Metadata.Data) >= w.layout.CatalogBytes ||
		e.Op == Put && d.rows < len(d.catalog.Operations)) {
		if err := w.finishSegment(); err != nil {
			return err
		}
	}
	if w.open == nil {
		w.open = &draft{Segment: describe(w.Scheme), catalog: newCatalog()}
		w.open.LooseSlots = make([]uint32, piles)
	}
	d := w.open
	appendEntry(d.catalog, e)
	if e.ID == "" {
		d.Unnumbered++
	}
	if e.Op != Put {
		return nil
	}
	appendLength(d.catalog.Payloads, d.rows, len(e.Payload))
	d.rows++
	room, err := w.piles[0].reserve(w.Scheme.vectorBytes())
	if err != nil {
		return err
	}
	encodeVector(room, e.Vector)
	if len(e.Payload) > 0 {
		if room, err = w.piles[pileOf(Payloads, len(e.Payload))].reserve(len(e.Payload)); err != nil {
			return err
		}
		copy(room, e.Payload)
	}
	return w.addToBlock(e.Vector)
}

// Finish stores what is left, and returns the segments in order.
func (w *Writer) Finish() ([]Written, error) {
	if w.open != nil {
		if err := w.finishSegment(); err != nil {
			return nil, err
		}
	}
	return w.written, nil
}

// Close stops the jobs and frees the Writer's memory.
func (w *Writer) Close() {
	w.fail(context.Canceled)
	w.jobs.Wait()
	for pile := range w.piles {
		w.piles[pile].free()
	}
}

func (w *Writer) finishSegment() error {
	w.startBlock()
	for pile := range w.piles {
		if err := w.piles[pile].flush(); err != nil {
			return err
		}
	}
	if w.jobs.Wait(); w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}

	d := w.open
	var names [][]byte
	for _, b := range d.blocks {
		d.catalog.Norms, d.catalog.Squares = append(d.catalog.Norms, b.norms...), append(d.catalog.Squares, b.squares...)
		d.catalog.BlockSeeds, names = append(d.catalog.BlockSeeds, b.seed[:]), append(names, b.name)
	}
	for n, r := range d.racks {
		if r.tag != nil {
			name, err := w.putTag(rackName(n)+" "+tagPart, r.tag)
			if err != nil {
				return err
			}
			names = append(names, name)
		}
		d.catalog.Racks, names = append(d.catalog.Racks, r.Rack), append(names, r.names...)
	}
	tag, err := w.takeTag()
	if err != nil {
		return err
	}
	tagName, err := w.putTag(tagPart, tag)
	if err != nil {
		return err
	}
	//secretflow:declassify vartime: Protobuf copies the seeds as bytes, without looking at them
	encoded, err := proto.Marshal(d.catalog)
	if err != nil {
		return err
	}
	d.Blocks, d.PaddedEntries = uint32(len(d.blocks)), uint32(seal.Pad(len(d.catalog.Operations)))
	d.CatalogSlots = uint32(seal.Pad(seal.SlotsFor(len(encoded))))
	catalogName, err := w.put(catalogPart, encoded, int(d.CatalogSlots))
	if err != nil {
		return err
	}
	if d.Object, err = w.upload(slices.Concat(catalogName, tagName, slices.Concat(names...))); err != nil {
		return err
	}
	w.written, w.open = append(w.written, d.Written), nil
	return nil
}

func (w *Writer) putTag(part string, tag lattice.Tag) ([]byte, error) {
	return w.put(part, tag.Bytes(), seal.SlotsFor(tag.Size()))
}

func (w *Writer) put(part string, data []byte, slots int) ([]byte, error) {
	return w.upload(w.Scheme.Keys.Slots(w.open.Seed, part).SealAll(data, slots))
}

// Rewrite stores a segment's entries again, unchanged, under another scheme.
// It returns that scheme with its centre.
func Rewrite(ctx context.Context, lease *link.Lease, s *Segment, scheme *Scheme, layout Layout, others []*format.Segment) ([]Written, *Scheme, error) {
	if s.Tail {
		piece, err := WritePiece(ctx, lease, scheme, []*Segment{s}, nil)
		return []Written{{Segment: piece}}, scheme, err
	}
	w := NewWriter(ctx, lease, scheme, layout, others)
	defer w.Close()
	if err := s.Each(ctx, lease, func(_ int, e Entry) error { return w.Add(e) }); err != nil {
		return nil, nil, err
	}
	written, err := w.Finish()
	return written, w.Scheme, err
}
