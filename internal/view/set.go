package view

import (
	"iter"
	"math/bits"

	"github.com/sottodb/sotto/internal/parallel"
)

// A Ref is an entry of a view.
type Ref struct{ Segment, Entry int32 }

// A Set has a bit for each entry of each segment.
type Set [][]uint64

// Has reports whether r is in the set.
func (s Set) Has(r Ref) bool { return s[r.Segment][r.Entry/64]>>(r.Entry%64)&1 == 1 }

func (s Set) set(r Ref, on bool) {
	s[r.Segment][r.Entry/64] &^= 1 << (r.Entry % 64)
	if on {
		s[r.Segment][r.Entry/64] |= 1 << (r.Entry % 64)
	}
}

// Keep returns the members that pass a test, which is called on several cores.
func (s Set) Keep(test func(Ref) bool) Set {
	const stride = 64 // words in one task
	kept := s.empty()
	for n, words := range s {
		parallel.Each((len(words)+stride-1)/stride, func(task int) {
			for i := task * stride; i < min(len(words), (task+1)*stride); i++ {
				for word := words[i]; word != 0; word &= word - 1 {
					r := Ref{int32(n), int32(64*i + bits.TrailingZeros64(word))}
					kept.set(r, test(r))
				}
			}
		})
	}
	return kept
}

// Among returns the members that are listed.
func (s Set) Among(listed []Ref) Set {
	kept := s.empty()
	for _, r := range listed {
		kept.set(r, s.Has(r))
	}
	return kept
}

func (s Set) empty() Set {
	empty := make(Set, len(s))
	for n, words := range s {
		empty[n] = make([]uint64, len(words))
	}
	return empty
}

// Len counts the set.
func (s Set) Len() (n int) {
	for _, words := range s {
		for _, word := range words {
			n += bits.OnesCount64(word)
		}
	}
	return n
}

// All yields the set in the order of storage.
func (s Set) All() iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for n, words := range s {
			for i, word := range words {
				for ; word != 0; word &= word - 1 {
					if !yield(Ref{int32(n), int32(64*i + bits.TrailingZeros64(word))}) {
						return
					}
				}
			}
		}
	}
}
