//go:build purego || !amd64

package modular

func montgomery(t, x, y, m []uint64, inverse uint64) (top uint64) {
	return montgomeryPlain(t, x, y, m, inverse)
}
