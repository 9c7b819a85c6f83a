//go:build !purego

package modular

import "golang.org/x/sys/cpu"

// GODEBUG=cpu.adx=off hides the instructions.
var hasADX = cpu.X86.HasADX && cpu.X86.HasBMI2

func montgomery(t, x, y, m []uint64, inverse uint64) (top uint64) {
	if hasADX {
		return montgomeryADX(t, x, y, m, inverse)
	}
	return montgomeryPlain(t, x, y, m, inverse)
}

// montgomeryADX is [montgomeryPlain], for whole blocks.
//
//secretflow:writes t
//go:noescape
func montgomeryADX(t, x, y, m []uint64, inverse uint64) (top uint64)
