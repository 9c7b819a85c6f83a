package segment

import (
	"fmt"
	"slices"
	"sync"

	"github.com/edsrzf/mmap-go"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/seal"
)

// A pileWriter gathers the records of one pile until they fill a rack.
type pileWriter struct {
	*Writer
	pile      int
	looseLeft int // slots

	// buffer holds the records end to end. It is mapped apart from the heap, so
	// that it costs only what is touched, and the collector does not double it.
	buffer  mmap.MMap
	used    int
	lengths []int32
	end     int // of the records, if they were laid out at full height
}

// A shelfWorker is the memory for one shelf and its hint.
type shelfWorker struct{ shelf, hint []byte }

type rackResult struct {
	*format.Rack
	names [][]byte

	mu  sync.Mutex
	tag lattice.Tag // nil for a loose rack
}

// reserve returns the room for the next record.
func (p *pileWriter) reserve(length int) (_ []byte, err error) {
	capacity := p.layout.ShelfColumns * columnBytes
	if startOf(p.end, length, maxHeight)+length > capacity {
		if err := p.flush(); err != nil {
			return nil, err
		}
	}
	if p.buffer == nil {
		if p.buffer, err = mmap.MapRegion(nil, capacity, mmap.COPY, mmap.ANON, 0); err != nil {
			return nil, fmt.Errorf("reserve memory: %w", err)
		}
	}
	p.lengths, p.end = append(p.lengths, int32(length)), startOf(p.end, length, maxHeight)+length
	p.used += length
	return p.buffer[p.used-length : p.used], nil
}

func (p *pileWriter) free() {
	if p.buffer != nil {
		_ = p.buffer.Unmap() // fails only for an address that is not mapped
		p.buffer = nil
	}
}

// shape chooses the gathered records' rack: loose while the collection has room
// for that, or else the fewest shelves that keep each record in the fewest columns.
func (p *pileWriter) shape() (height, width, span int) {
	if slots := seal.Pad(ceilDiv(p.used, seal.SlotData)); slots <= p.looseLeft {
		return 0, slots, 0
	}
	longest := int(slices.Max(p.lengths))
	for height = min(ceilDiv(longest, seal.SlotData), maxHeight); ; height++ {
		end := 0
		for _, length := range p.lengths {
			end = startOf(end, int(length), height) + int(length)
		}
		if runs := ceilDiv(end, height*seal.SlotData*scan.RunColumns); runs*scan.RunColumns <= p.layout.ShelfColumns {
			return height, seal.Pad(runs) * scan.RunColumns, seal.Pad(ceilDiv(longest, height*seal.SlotData))
		}
	}
}

// flush seals the gathered records, and stores them in the background.
func (p *pileWriter) flush() error {
	if len(p.lengths) == 0 {
		return nil
	}
	height, width, span := p.shape()
	rack := &rackResult{names: make([][]byte, max(2*height, 1)), Rack: &format.Rack{
		Pile: uint32(p.pile), Records: uint32(len(p.lengths)), Width: uint32(width), Span: uint32(span),
		ShelfSeeds: make([][]byte, height),
	}}
	if height == 0 {
		p.looseLeft -= width
		p.open.LooseSlots[p.pile] += uint32(width)
	} else {
		rack.tag = p.Scheme.Shelves().NewTag()
	}
	scheme, slots := p.Scheme, p.Scheme.Keys.Slots(p.open.Seed, rackName(len(p.open.racks)))
	p.open.racks = append(p.open.racks, rack)

	for shelf := range max(height, 1) {
		worker, err := p.shelfWorkers.take(p.ctx)
		if err != nil {
			return err
		}
		worker.shelf = append(worker.shelf[:0], make([]byte, width*seal.SlotBytes)...)
		p.fill(worker.shelf, shelf, height)
		p.start(func() error {
			for column := range width {
				slots.Seal(worker.shelf[column*seal.SlotBytes:][:seal.SlotBytes], column*max(height, 1)+shelf)
			}
			err := p.store(scheme, worker, rack, shelf)
			if err == nil {
				p.shelfWorkers <- worker
			}
			return err
		})
	}
	p.used, p.lengths, p.end = 0, p.lengths[:0], 0
	return nil
}

// fill copies one shelf's share of the records into its slots.
func (p *pileWriter) fill(dst []byte, shelf, height int) {
	data, offset, shelves := p.buffer[:p.used], 0, max(height, 1)
	for _, length := range p.lengths {
		offset = startOf(offset, int(length), height)
		for end := offset + int(length); offset < end; {
			slot, within := offset/seal.SlotData, offset%seal.SlotData
			n := min(end-offset, seal.SlotData-within)
			if slot%shelves == shelf {
				copy(dst[slot/shelves*seal.SlotBytes+within:], data[:n])
			}
			data, offset = data[n:], offset+n
		}
	}
}

// store uploads one sealed shelf, with its hint unless the rack is loose.
func (w *Writer) store(scheme *Scheme, worker *shelfWorker, rack *rackResult, shelf int) (err error) {
	if rack.names[2*shelf], err = w.upload(worker.shelf); err != nil || len(rack.ShelfSeeds) == 0 {
		return err
	}
	if worker.hint == nil {
		worker.hint = make([]byte, scan.HintBytes)
	}
	tag := scheme.Shelves().NewTag()
	seed := scheme.Shelves().Shelve(worker.hint, tag, worker.shelf)
	rack.ShelfSeeds[shelf] = seed[:]
	if rack.names[2*shelf+1], err = w.upload(worker.hint); err != nil {
		return err
	}
	rack.mu.Lock()
	defer rack.mu.Unlock()
	return rack.tag.Add(tag.Bytes())
}
