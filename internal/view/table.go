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

func newTable(entries int) table { return make(table, 1<<bits.Len(uint(entries+entries/2))) }

const warmedIDs = 32

// warm reads the cells of some ids from the given one on. Their cache misses
// then overlap, where a search for each in turn would wait for one at a time.
func (t table) warm(s *segment.Segment, first int) {
	var at [warmedIDs]uint64
	for i := range min(warmedIDs, len(s.Ops)-first) {
		at[i] = maphash.String(tableSeed, s.ID(first+i)) & uint64(len(t)-1)
	}
	var seen uint64
	for _, i := range at {
		seen |= t[i]
	}
	runtime.KeepAlive(seen)
}

// A spot is the cell that holds an id, or the empty one that would.
type spot struct {
	cell *uint64
	hash uint64
}

func (t table) find(v *View, id string) spot {
	hash := maphash.String(tableSeed, id)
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
