package storage

import "golang.org/x/sys/unix"

// adviseHugePages saves TLB misses in a scan. Kernels that cannot oblige refuse, harmlessly.
func adviseHugePages(data []byte) { _ = unix.Madvise(data, unix.MADV_HUGEPAGE) }
