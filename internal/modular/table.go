package modular

import "math/bits"

// A table is a power of two of residues, to be read at a secret index.
type table []Residue

func (t table) indexBits() int { return bits.Len(uint(len(t) - 1)) }

// read copies one entry to z, and touches all of them alike.
func (t table) read(z Residue, index uint64) {
	clear(z)
	// Two entries a pass halve the traffic to z.
	for i := 0; i < len(t); i += 2 {
		even, odd := t[i][:len(z)], t[i+1][:len(z)]
		isEven, isOdd := ^nonzero(index^uint64(i)), ^nonzero(index^uint64(i+1))
		for j := range z {
			z[j] |= even[j]&isEven | odd[j]&isOdd
		}
	}
}
