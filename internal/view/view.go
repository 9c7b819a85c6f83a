// Package view works out which entries of a collection's segments are its
// records: the last put of each id that no deletion follows, with the metadata
// of the last patch after it.
package view

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sottodb/sotto/internal/filter"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/segment"
)

// A View is the records of one version. It is immutable and safe for concurrent use.
//
// It is two layers, so that a small write costs a reader little: the base
// covers everything up to the last segment outside the tail, and later versions
// share it.
type View struct {
	Segments []*segment.Segment
	// Live is the entries that are records.
	Live Set

	base    *View // nil for a base
	latest  table
	patches map[Ref]Ref // from a record to its patch
	sorted  func() []Ref
	ordered func() []Ref
}

// New resolves segments, reusing the base of an earlier view if that fits.
func New(segments []*segment.Segment, earlier *View) *View {
	n := len(segments)
	for n > 0 && segments[n-1].Tail {
		n--
	}
	if earlier != nil && slices.Equal(earlier.base.Segments, segments[:n]) {
		return newLayer(earlier.base, segments)
	}
	return newLayer(newLayer(nil, segments[:n:n]), segments)
}

func newLayer(base *View, segments []*segment.Segment) *View {
	v := &View{Segments: segments, base: base, patches: map[Ref]Ref{}}
	v.sorted = sync.OnceValue(v.sort)
	v.ordered = sync.OnceValue(func() []Ref { return v.order(v.Live) })
	if base != nil {
		for _, words := range base.Live {
			v.Live = append(v.Live, slices.Clone(words))
		}
	}
	first, entries := len(v.Live), 0
	for _, s := range segments[first:] {
		v.Live, entries = append(v.Live, make([]uint64, (len(s.Ops)+63)/64)), entries+len(s.Ops)
	}
	v.latest = newTable(entries)
	shards, hashes := len(v.latest), make([][]uint64, len(segments))
	parallel.Each(shards, func(mine int) {
		v.latest[mine] = newShard(entries / shards)
		for n := first + mine; n < len(segments); n += shards {
			hashes[n] = v.admit(n)
		}
	})
	var patching sync.Mutex
	parallel.Each(shards, func(mine int) {
		for n := first; n < len(segments); n++ {
			v.latest.each(mine, hashes[n], func(i int) { v.apply(Ref{int32(n), int32(i)}, hashes[n][i], &patching) })
		}
	})
	return v
}

// admit takes every put of a segment for a record, and returns the hashes of its ids.
func (v *View) admit(n int) []uint64 {
	s := v.Segments[n]
	hashes := make([]uint64, len(s.Ops))
	for i, op := range s.Ops {
		id := s.ID(i)
		hashes[i] = hashOf(id)
		v.Live.set(Ref{int32(n), int32(i)}, op == segment.Put && !segment.IsVoid(id))
	}
	return hashes
}

// apply lets an entry replace or patch the one before it. Other shards' entries may be applied meanwhile.
func (v *View) apply(entry Ref, hash uint64, patching *sync.Mutex) {
	id := v.ID(entry)
	if segment.IsVoid(id) {
		return
	}
	at := v.latest.find(v, id, hash)
	before, found := at.ref()
	if !found && v.base != nil {
		before, found = v.base.latest.find(v, id, hash).ref()
	}
	switch patch := v.Segments[entry.Segment].Ops[entry.Entry] == segment.Patch; {
	case patch && found:
		patching.Lock()
		defer patching.Unlock()
		v.patches[before] = entry
	case !patch:
		if found {
			atomic.AndUint64(&v.Live[before.Segment][before.Entry/64], ^(uint64(1) << (before.Entry % 64)))
		}
		at.store(entry)
	}
}

// Find returns the record with the given id.
func (v *View) Find(id string) (Ref, bool) {
	for layer := v; layer != nil; layer = layer.base {
		if r, found := layer.latest.find(v, id, hashOf(id)).ref(); found {
			return r, v.Live.Has(r)
		}
	}
	return Ref{}, false
}

// ID is an entry's id. It shares memory with the whole catalog.
func (v *View) ID(r Ref) string { return v.Segments[r.Segment].ID(int(r.Entry)) }

// Patch returns the entry that replaced a record's metadata, if one did.
func (v *View) Patch(record Ref) (Ref, bool) {
	for layer := v; layer != nil; layer = layer.base {
		if patch, found := layer.patches[record]; found {
			return patch, true
		}
	}
	return record, false
}

// Metadata is a record's metadata in the catalog, and whether a patch gave it.
func (v *View) Metadata(record Ref) (metadata []byte, patched bool) {
	r, patched := v.Patch(record)
	return v.Segments[r.Segment].Metadata(int(r.Entry)), patched
}

// Select returns the records that pass a filter, which may be nil.
func (v *View) Select(f *filter.Filter) Set {
	if f == nil {
		return v.Live
	}
	passed := make(Set, len(v.Segments))
	for n, s := range v.Segments {
		passed[n] = f.Select(s.Table)
	}
	for _, layer := range []*View{v.base, v} {
		for record, patch := range layer.patches {
			passed.set(record, passed.Has(patch))
		}
	}
	for n, words := range passed {
		for i := range words {
			words[i] &= v.Live[n][i]
		}
	}
	return passed
}

// Order is a record's place in the order of first insertion.
func (v *View) Order(r Ref) uint64 { return v.Segments[r.Segment].Order(int(r.Entry)) }

// InOrder lists some records in that order. The caller must not change the list.
func (v *View) InOrder(records Set) []Ref {
	if records.Len() == v.Live.Len() {
		return v.ordered()
	}
	return v.order(records)
}

func (v *View) order(records Set) []Ref {
	return slices.SortedFunc(records.All(), func(a, b Ref) int {
		if order := cmp.Compare(v.Order(a), v.Order(b)); order != 0 {
			return order
		}
		return strings.Compare(v.ID(a), v.ID(b)) // from two writers that raced
	})
}

// After yields the records whose ids sort after the given one, in that order.
func (v *View) After(id string) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		older, newer := v.base.after(id), v.after(id)
		for len(older)+len(newer) > 0 {
			next := &older
			if len(older) == 0 || len(newer) > 0 && v.ID(newer[0]) < v.ID(older[0]) {
				next = &newer
			}
			r := (*next)[0]
			if *next = (*next)[1:]; v.Live.Has(r) && !yield(r) {
				return
			}
		}
	}
}

// after returns this layer's own records past an id.
func (v *View) after(id string) []Ref {
	sorted := v.sorted()
	i, found := slices.BinarySearchFunc(sorted, id, func(r Ref, id string) int { return strings.Compare(v.ID(r), id) })
	if found {
		i++
	}
	return sorted[i:]
}

func (v *View) sort() []Ref {
	own := slices.Clone(v.Live)
	if v.base != nil {
		clear(own[:len(v.base.Live)])
	}
	return slices.SortedFunc(own.All(), func(a, b Ref) int { return strings.Compare(v.ID(a), v.ID(b)) })
}
