package view

import (
	"hash/maphash"
	"math/bits"
	"runtime"

	"github.com/sottodb/sotto/internal/segment"
)

// A table finds the latest put or deletion of an id. Unlike a map it holds no
// strings, which makes it a third of the size and invisible to the collector.
// A cell is 16 bits of the id's hash, the segment plus one, and the entry.
type table []uint64

const (
	entryBits = 24
	refBits   = 2 * entryBits
)

var tableSeed = maphash.MakeSeed()

func newTable(entries int) table {
	t := make(table, 1<<bits.Len(uint(entries+entries/2)))
	// A fresh page that is read before it is written takes two faults.
	for i := 0; i < len(t); i += 512 {
		t[i] = 0
	}
	return t
}

func hashOf(id string) uint64 { return maphash.String(tableSeed, id) }

const warmedIDs = 32

// warm hashes some ids from the given one on, and reads their cells. Their cache
// misses then overlap, where a search for each in turn would wait for one at a time.
func (t table) warm(s *segment.Segment, first int) (hashes [warmedIDs]uint64) {
	for i := range min(warmedIDs, len(s.Ops)-first) {
		hashes[i] = hashOf(s.ID(first + i))
	}
	var seen uint64
	for _, hash := range hashes {
		seen |= t[hash&uint64(len(t)-1)]
	}
	runtime.KeepAlive(seen)
	return hashes
}

// A spot is the cell that holds an id, or the empty one that would.
type spot struct {
	cell *uint64
	hash uint64
}

func (t table) find(v *View, id string, hash uint64) spot {
	for i := hash; ; i++ {
		at := spot{&t[i&uint64(len(t)-1)], hash}
		if r, found := at.ref(); !found || *at.cell>>refBits == hash>>refBits && v.ID(r) == id {
			return at
		}
	}
}

func (s spot) ref() (Ref, bool) {
	const mask = 1<<entryBits - 1
	return Ref{int32(*s.cell>>entryBits&mask) - 1, int32(*s.cell & mask)}, *s.cell != 0
}

func (s spot) store(r Ref) {
	*s.cell = s.hash>>refBits<<refBits | uint64(r.Segment+1)<<entryBits | uint64(r.Entry)
}
