package ot

import (
	"crypto/cipher"
	"encoding/binary"
)

// A hasher stretches the keys of transfers into pads, and hides that a transfer's
// two keys always differ by the same secret. Block i is π(π(key) ⊕ i) ⊕ π(key), for AES
// under a public key π (Guo, Katz, Wang and Yu). That loses a bit of security for
// each doubling of the blocks under one π, so each batch has its own.
type hasher struct {
	keys  cipher.Stream
	pi    permutation
	inner []byte
}

func (h *hasher) rekey() {
	var key block
	h.keys.XORKeyStream(key[:], key[:])
	h.pi.setKey(key)
}

// pads reuses buffer for stride bytes from each key ⊕ delta, and Slack more.
func (h *hasher) pads(buffer, keys []byte, delta block, stride int) []byte {
	n := len(keys) / blockSize
	h.inner, buffer = sized(h.inner, wholeGroups(len(keys))), sized(buffer, wholeGroups(n*stride)+Slack)
	d0, d1 := load(delta[:])
	for at := 0; at < len(keys); at += blockSize {
		k0, k1 := load(keys[at:])
		store(h.inner[at:], k0^d0, k1^d1)
	}
	h.pi.apply(h.inner)
	for i, at := 0, 0; i < n; i++ {
		k0, k1 := load(h.inner[i*blockSize:])
		for end := at + stride; at < end; at += blockSize {
			store(buffer[at:], k0^uint64(at), k1)
		}
	}
	h.pi.apply(buffer[:len(buffer)-Slack])
	for i, at := 0, 0; i < n; i++ {
		k0, k1 := load(h.inner[i*blockSize:])
		for end := at + stride; at < end; at += blockSize {
			p0, p1 := load(buffer[at:])
			store(buffer[at:], p0^k0, p1^k1)
		}
	}
	return buffer[:n*stride+Slack]
}

func load(b []byte) (low, high uint64) {
	words := (*block)(b)
	return binary.LittleEndian.Uint64(words[:]), binary.LittleEndian.Uint64(words[8:])
}

func store(b []byte, low, high uint64) {
	words := (*block)(b)
	binary.LittleEndian.PutUint64(words[:], low)
	binary.LittleEndian.PutUint64(words[8:], high)
}
