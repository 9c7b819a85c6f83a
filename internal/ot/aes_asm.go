//go:build amd64 || arm64

package ot

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// Every arm64 Mac has AES, although package cpu may not say so.
var hasAES = cpu.X86.HasAES || cpu.ARM64.HasAES || runtime.GOOS == "darwin" && runtime.GOARCH == "arm64"

//secretflow:writes data
//go:noescape
func encryptGroups(rounds *[11 * blockSize]byte, data []byte)
