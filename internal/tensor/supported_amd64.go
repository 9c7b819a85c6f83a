//go:build !purego

package tensor

import "golang.org/x/sys/cpu"

// supported lists the sets that this processor runs, fastest first.
// GODEBUG=cpu.avx512f=off or cpu.avx2=off hides one.
func supported() []set {
	var sets []set
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512VNNI {
		sets = append(sets, setAVX512.with(2*Lanes, 128))
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, setAVX2.with(Lanes, 128))
	}
	return append(sets, setPlain)
}
