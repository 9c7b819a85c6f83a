package kernel

import (
	"math/bits"
	"sync"
)

// Scratch is borrowed working memory.
type Scratch struct{ Words []int32 }

// pools holds scratch by the logarithm of its capacity.
var pools [bits.UintSize]sync.Pool

// Borrow lends n words with arbitrary contents.
func Borrow(n int) *Scratch {
	class := bits.Len(uint(max(n, 1) - 1))
	s, ok := pools[class].Get().(*Scratch)
	if !ok {
		s = &Scratch{make([]int32, 1<<class)}
	}
	s.Words = s.Words[:n]
	return s
}

// Return ends the loan.
func (s *Scratch) Return() { pools[bits.Len(uint(cap(s.Words)-1))].Put(s) }
