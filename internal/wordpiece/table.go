package wordpiece

import (
	"hash/maphash"
	"math/bits"
)

const indexBits = 22

// A table maps pieces to ids. Every search builds one, and most look-ups miss.
// A Go map of a vocabulary outgrows the processor's cache; these slots do not.
type table struct {
	seed maphash.Seed
	// A slot is 0, or else a place in entries, from 1, under the top bits of a hash.
	slots   []uint32
	entries []entry
	text    []byte // all the pieces
}

type entry struct {
	start, end uint32
	id         int32
}

// newTable makes room for n pieces, of which there are under 1<<indexBits.
func newTable(n int) table {
	return table{maphash.MakeSeed(), make([]uint32, 2<<bits.Len(uint(n))), make([]entry, 0, n), make([]byte, 0, 8*n)}
}

// find returns the entry of piece or, failing that, its free slot and its tag.
func (t *table) find(piece []byte) (found *entry, free *uint32, tag uint32) {
	hash := maphash.Bytes(t.seed, piece)
	tag = uint32(hash>>32) >> indexBits << indexBits
	for ; ; hash++ {
		slot := &t.slots[hash&uint64(len(t.slots)-1)]
		if *slot == 0 {
			return nil, slot, tag
		}
		if place := *slot ^ tag; place < 1<<indexBits {
			if e := &t.entries[place-1]; string(t.text[e.start:e.end]) == string(piece) {
				return e, nil, 0
			}
		}
	}
}

func (t *table) get(piece []byte) (id int32, ok bool) {
	if e, _, _ := t.find(piece); e != nil {
		return e.id, true
	}
	return 0, false
}

func (t *table) set(piece string, id int32) {
	start := len(t.text)
	t.text = append(t.text, piece...)
	if e, free, tag := t.find(t.text[start:]); e != nil {
		e.id = id
	} else {
		t.entries = append(t.entries, entry{uint32(start), uint32(len(t.text)), id})
		*free = tag | uint32(len(t.entries))
	}
}
