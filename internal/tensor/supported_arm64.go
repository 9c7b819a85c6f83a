//go:build !purego

package tensor

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// supported lists the sets that this processor runs, fastest first.
func supported() []set {
	neon := setNEON.with(Lanes, 0)
	// Products of bytes came with ARMv8.2, which every Mac has.
	if !cpu.ARM64.HasASIMDDP && runtime.GOOS != "darwin" {
		neon.mulBytes = plainMulBytes
	}
	return []set{neon, setPlain}
}
