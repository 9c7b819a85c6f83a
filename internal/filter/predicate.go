package filter

import (
	"bytes"
	"math/bits"
)

// A predicate accepts some keys.
type predicate interface {
	passes(key []byte) bool
	// judge sets verdicts[code] to 1 for each of the page's keys that passes,
	// and leaves the others 0. It reads as few of the keys as it can.
	judge(p *page, verdicts []uint8)
}

// A set accepts the keys that it holds.
type set struct {
	keys map[string]bool
	// sieve has a bit for each key's hash, and at least 63 in 64 bits clear.
	// Its length is a power of two.
	sieve []uint64
}

func newSet(keys [][]byte) set {
	s := set{make(map[string]bool, len(keys)), make([]uint64, 16<<bits.Len(uint(len(keys)/16)))}
	for _, key := range keys {
		s.keys[string(key)] = true
		word, bit := s.locate(hashKey(key))
		*word |= bit
	}
	return s
}

func (s set) locate(hash uint32) (word *uint64, bit uint64) {
	return &s.sieve[int(hash/64)&(len(s.sieve)-1)], 1 << (hash % 64)
}

func (s set) passes(key []byte) bool { return s.keys[string(key)] }

func (s set) judge(p *page, verdicts []uint8) {
	for code, hash := range p.hashes {
		if word, bit := s.locate(hash); *word&bit != 0 {
			verdicts[code] = verdict(s.passes(p.key(code)))
		}
	}
}

// An interval accepts the keys from low up to, but not including, high.
type interval struct{ low, high []byte }

func (in interval) passes(key []byte) bool {
	return bytes.Compare(in.low, key) <= 0 && bytes.Compare(key, in.high) < 0
}

func (in interval) judge(p *page, verdicts []uint8) {
	low, high := p.rank(in.low), p.rank(in.high)
	for code, rank := range p.ranks {
		verdicts[code] = verdict(rank-low < high-low)
		if rank == low || rank == high {
			verdicts[code] = verdict(in.passes(p.key(code)))
		}
	}
}

// verdict compiles to a flag, not a branch, which matters when half the rows pass.
func verdict(passes bool) uint8 {
	if passes {
		return 1
	}
	return 0
}
