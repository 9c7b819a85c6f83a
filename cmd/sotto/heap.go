package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// collectOften is for a client, whose heap is large buffers without pointers. Collecting
// those costs little, and keeps its peak low.
func collectOften() {
	if os.Getenv("GOGC") == "" && earlyBallast == nil {
		earlyBallast = make([]byte, 128<<20)
		debug.SetGCPercent(10)
	}
}

// earlyBallast spares a new process the many collections of a heap that is still small.
var earlyBallast []byte

// collectRarely is for as long as a process serves. Its heap is small beside the garbage of
// one search, so it would collect every few calls, which took as long as a small scan. The
// ballast is never touched, and so takes no memory itself.
func collectRarely() (end func()) {
	ballast := make([]byte, 64<<20)
	return func() { runtime.KeepAlive(ballast) }
}
