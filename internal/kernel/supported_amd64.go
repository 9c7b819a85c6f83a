//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// supported lists the sets that this processor runs, fastest first.
// GODEBUG=cpu.avx512f=off or cpu.avx2=off hides one.
func supported() []set {
	var sets []set
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW {
		sets = append(sets, setAVX512)
	}
	if cpu.X86.HasAVX2 {
		sets = append(sets, setAVX2)
	}
	return append(sets, setPlain)
}
