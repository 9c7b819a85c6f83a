package view

import (
	"hash/maphash"
	"math/bits"
	"runtime"
)

// A table finds the latest put or deletion of an id. Unlike a map it holds no
// strings, which makes it a third of the size and invisible to the collector.
// A cell is 16 bits of the id's hash, the segment plus one, and the entry.
//
// It is cut into shards by hash, so that several cores can fill it.
type table []shard

type shard []uint64

const (
	entryBits = 24
	refBits   = 2 * entryBits
	// shardEntries is the least that is worth a core, and enough for the shards to be even.
	shardEntries = 1 << 14
	maxShards    = 16
)

var tableSeed = maphash.MakeSeed()

func hashOf(id string) uint64 { return maphash.String(tableSeed, id) }

// newTable has a power of two of shards, which are yet to be made.
func newTable(entries int) table {
	return make(table, 1<<(bits.Len(uint(max(1, min(entries/shardEntries, runtime.GOMAXPROCS(0), maxShards))))-1))
}

func (t table) shardOf(hash uint64) int { return int(hash>>(refBits-8)) & (len(t) - 1) }

func newShard(entries int) shard {
	s := make(shard, 1<<bits.Len(uint(entries+entries/2)))
	// A fresh page that is read before it is written takes two faults.
	for i := 0; i < len(s); i += 512 {
		s[i] = 0
	}
	return s
}

// each yields the positions of the hashes that fall to one shard, and reads their cells a few
// ahead. The cache misses then overlap, where a search for each in turn would wait for one at a time.
func (t table) each(mine int, hashes []uint64, use func(position int)) {
	const ahead = 32
	var positions [ahead]int
	for next, s := 0, t[mine]; next < len(hashes); {
		n, seen := 0, uint64(0)
		for ; n < ahead && next < len(hashes); next++ {
			positions[n] = next
			n += int(uint((t.shardOf(hashes[next])^mine)-1) >> (bits.UintSize - 1)) // 1 if it is mine, with no branch to mispredict
		}
		for _, i := range positions[:n] {
			seen |= s[hashes[i]&uint64(len(s)-1)]
		}
		runtime.KeepAlive(seen)
		for _, i := range positions[:n] {
			use(i)
		}
	}
}

// A spot is the cell that holds an id, or the empty one that would.
type spot struct {
	cell *uint64
	hash uint64
}

func (t table) find(v *View, id string, hash uint64) spot {
	for i, s := hash, t[t.shardOf(hash)]; ; i++ {
		at := spot{&s[i&uint64(len(s)-1)], hash}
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
