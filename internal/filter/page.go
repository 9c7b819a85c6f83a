package filter

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
)

// pageRows is a multiple of 64, so that pages share no word of a bitmap.
const pageRows = 1 << 16

// A page is one field of up to pageRows rows. Its keys are numbered by codes, and
// a repeated key nearly always shares one, so it is tested once for all its rows.
type page struct {
	text   []byte   // the keys, end to end
	starts []int    // by code, then len(text)
	hashes []uint32 // by code
	ranks  []uint64 // by code
	// prefixes holds what all the keys of each kind start with, after the kind.
	prefixes [kinds][]byte

	codes []uint32 // by row, its first key; rows with none have noKey
	more  []cell   // the further keys of rows with arrays
}

type cell struct{ row, code uint32 }

const noKey = ^uint32(0)

var hashSeed = maphash.MakeSeed()

func hashKey(key []byte) uint32 { return uint32(maphash.Bytes(hashSeed, key)) }

func newPage(f field, rows int, metadata func(row int) []byte) *page {
	p := &page{starts: make([]int, 1, rows+1), hashes: make([]uint32, 0, rows), codes: make([]uint32, rows)}
	seen := make([]uint32, 2<<bits.Len(uint(rows-1)))
	var row int
	w := walker{field: f, emit: func(key []byte) {
		if code := p.intern(key, seen); p.codes[row] == noKey {
			p.codes[row] = code
		} else {
			p.more = append(p.more, cell{uint32(row), code})
		}
	}}
	for row = range rows {
		p.codes[row] = noKey
		w.record(metadata(row))
	}
	if len(p.hashes) < rows/2 { // give back the room kept for a key in every row
		p.starts, p.hashes = slices.Clone(p.starts), slices.Clone(p.hashes)
	}
	p.rankKeys()
	return p
}

func (p *page) key(code int) []byte { return p.text[p.starts[code]:p.starts[code+1]] }

// intern returns a code for key. seen is an open-addressed table of codes plus
// one. It is emptied when half full, which costs only some sharing.
func (p *page) intern(key []byte, seen []uint32) uint32 {
	hash, mask := hashKey(key), uint32(len(seen)-1)
	slot := hash & mask
	for ; seen[slot] != 0; slot = (slot + 1) & mask {
		if code := seen[slot] - 1; p.hashes[code] == hash && bytes.Equal(p.key(int(code)), key) {
			return code
		}
	}
	code := uint32(len(p.hashes))
	if len(key) > cap(p.text)-len(p.text) { // append alone grows by too little
		p.text = slices.Grow(p.text, len(key)+len(p.text))
	}
	p.text = append(p.text, key...)
	p.starts = append(p.starts, len(p.text))
	p.hashes = append(p.hashes, hash)
	if seen[slot] = code + 1; (code+1)&(mask/2) == 0 {
		clear(seen)
	}
	return code
}

func (p *page) rankKeys() {
	p.ranks = make([]uint64, len(p.hashes))
	for code := range p.ranks {
		key := p.key(code)
		prefix := &p.prefixes[key[0]]
		if *prefix == nil {
			*prefix = key[1:]
		}
		if !bytes.HasPrefix(key[1:], *prefix) {
			shared := 0
			for 1+shared < len(key) && key[1+shared] == (*prefix)[shared] {
				shared++
			}
			*prefix = (*prefix)[:shared]
		}
	}
	for code := range p.ranks {
		p.ranks[code] = p.rank(p.key(code))
	}
}

// rank abbreviates any key to its kind and the seven bytes after the kind's
// prefix, where dates and URLs begin to differ. Unequal ranks order their keys.
func (p *page) rank(key []byte) uint64 {
	kind := uint64(key[0]) << 56
	if key[0] == kinds {
		return kind
	}
	prefix := p.prefixes[key[0]]
	rest, ok := bytes.CutPrefix(key[1:], prefix)
	switch {
	case ok && len(rest) >= 8:
		return kind | binary.BigEndian.Uint64(rest)>>8
	case ok:
		for i, b := range rest {
			kind |= uint64(b) << (48 - 8*i)
		}
	case bytes.Compare(rest, prefix) > 0:
		return kind | (1<<56 - 1)
	}
	return kind
}

// selectRows sets the bit of each row that has a key which passes the test.
func (p *page) selectRows(test predicate, rows []uint64) {
	// Shifted by one, noKey wraps round to a verdict that stays 0.
	verdicts := make([]uint8, 1+len(p.hashes))
	test.judge(p, verdicts[1:])
	for start := 0; start < len(p.codes); start += 64 {
		var word uint64
		for i, code := range p.codes[start:min(start+64, len(p.codes))] {
			word |= uint64(verdicts[code+1]) << (i & 63)
		}
		rows[start/64] = word
	}
	for _, c := range p.more {
		rows[c.row/64] |= uint64(verdicts[c.code+1]) << (c.row % 64)
	}
}
