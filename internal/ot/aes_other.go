//go:build !amd64 && !arm64

package ot

var hasAES = false

func encryptGroups(*[11 * blockSize]byte, []byte) { panic("ot: no AES instructions") }
