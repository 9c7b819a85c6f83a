package learn

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// A ranking replaces a column's cells by small whole numbers, which sort faster.
// Rank 0 is a missing number or an unseen category, and rank i+1 is category i or levels[i].
type ranking struct {
	ranks  []uint32  // by row
	levels []float64 // a numeric column's distinct numbers, in order
	bits   int       // of the highest rank
}

func rankColumn(s *sample, column int) ranking {
	r := ranking{ranks: make([]uint32, len(s.rows))}
	if c := s.columns[column]; c.Numeric == nil {
		for i := range s.rows {
			r.ranks[i] = uint32(s.rows[i].Cells[column] + 1)
		}
		r.bits = bits.Len(uint(len(c.Categories)))
		return r
	}
	entries := make([]entry, 0, len(s.rows))
	for i := range s.rows {
		if x := s.rows[i].Cells[column]; !math.IsNaN(x) {
			entries = append(entries, entry{x, i})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.cell, b.cell) })
	for i, e := range entries {
		if i == 0 || e.cell != entries[i-1].cell {
			r.levels = append(r.levels, e.cell)
		}
		r.ranks[e.row] = uint32(len(r.levels))
	}
	r.bits = bits.Len(uint(len(r.levels)))
	return r
}

type entry struct {
	cell float64
	row  int
}

// A key is a row's rank in one column, above its class.
type key uint64

const classBits = 16

func (k key) rank() int  { return int(k >> classBits) }
func (k key) class() int { return int(uint16(k)) }

// sortedKeys returns the keys of rows in the order of their ranks. It uses two keys of room for each.
func (r *ranking) sortedKeys(rows []uint32, classOf []uint16, room []key) []key {
	keys, spare := room[:len(rows)], room[len(rows):][:len(rows)]
	for i, row := range rows {
		keys[i] = key(r.ranks[row])<<classBits | key(classOf[row])
	}
	const digitBits, fewKeys = 11, 256
	if len(keys) < fewKeys {
		slices.Sort(keys)
		return keys
	}
	for shift := 0; shift < r.bits; shift += digitBits { // a radix sort
		var places [1 << digitBits]int
		for _, k := range keys {
			places[k.rank()>>shift&(len(places)-1)]++
		}
		start := 0
		for digit, count := range places {
			places[digit], start = start, start+count
		}
		for _, k := range keys {
			place := &places[k.rank()>>shift&(len(places)-1)]
			spare[*place] = k
			*place++
		}
		keys, spare = spare, keys
	}
	return keys
}

// cutRank splits sorted keys after those of the first one's rank.
func cutRank(keys []key) (first, rest []key) {
	n := 1
	for n < len(keys) && keys[n].rank() == keys[0].rank() {
		n++
	}
	return keys[:n], keys[n:]
}
