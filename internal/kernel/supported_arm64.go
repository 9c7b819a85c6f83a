//go:build !purego

package kernel

// supported lists the sets that this processor runs, fastest first. Go
// requires NEON of every arm64 processor.
func supported() []set { return []set{setNEON, setPlain} }
