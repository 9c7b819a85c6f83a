package kernel

import (
	"encoding/binary"
	"slices"
)

// setPlain defines the kernels. Tests hold the other sets to it.
var setPlain = set{
	name:   "plain",
	mulAdd: mulAddPlain, mulAddPacked: mulAddPackedPlain, mulAddFour: mulAddFourPlain, addScaled: addScaledPlain,
	forward: forwardPlain, inverse: inversePlain,
	dot: dotPlain, pack: packPlain, unpack: unpackPlain,
	widen: widenPlain, pairUp: pairUpPlain, mulPairs: mulPairsPlain,
}

func mulAddPlain(m *Modulus, dst, weights, matrix []int32) {
	for i := range dst {
		sum := int64(dst[i])
		for term, w := range weights {
			sum += int64(w) * int64(matrix[term*len(dst)+i])
		}
		dst[i] = m.Centre(sum)
	}
}

func mulAddPackedPlain(m *Modulus, dst, weights []int32, packed []byte) {
	matrix := make([]int32, len(weights)*Lanes)
	unpackPlain(matrix, packed)
	mulAddPlain(m, dst, weights, matrix)
}

func mulAddFourPlain(m *Modulus, dst []int32, stride int, w0, w1, w2, w3, matrix []int32, _ []byte) {
	for i, weights := range [][]int32{w0, w1, w2, w3} {
		mulAddPlain(m, dst[i*stride:][:Lanes], weights, matrix)
	}
}

func (m *Modulus) times(x int32, w Factor) int32 { return m.Centre(int64(x) * int64(w.value)) }

func addScaledPlain(m *Modulus, dst, x []int32, w *Factor) {
	for i := range dst {
		dst[i] = m.Centre(int64(dst[i] + m.times(x[i], *w)))
	}
}

func forwardPlain(m *Modulus, data []int32, roots []Factor, run int) {
	for pair, w := range roots {
		x, y := data[2*pair*run:], data[(2*pair+1)*run:]
		for i := range run {
			product := m.times(y[i], w)
			x[i], y[i] = x[i]+product, x[i]-product
		}
	}
}

func inversePlain(m *Modulus, data []int32, roots []Factor, run int) {
	for pair, w := range roots {
		x, y := data[2*pair*run:], data[(2*pair+1)*run:]
		for i := range run {
			x[i], y[i] = m.Centre(int64(x[i]+y[i])), m.times(x[i]-y[i], w)
		}
	}
}

func dotPlain(a, b []int32) int64 {
	var sum int64
	for i := range a {
		sum += int64(a[i]) * int64(b[i])
	}
	return sum
}

// packPlain chooses the spare bits of a bundle's six stored words so that
// their XOR, each shifted five bits further than the next, ends in the seventh
// word. Rows after the last whole bundle leave their spare bits zero.
func packPlain(packed []byte, words []int32) {
	for bundle := range slices.Chunk(words, bundleRows*Lanes) {
		rows := len(bundle) / Lanes
		for lane := range Lanes {
			var rest, mask uint32
			if rows == bundleRows {
				rest, mask = uint32(bundle[(bundleRows-1)*Lanes+lane]), 1<<spareBits-1
			}
			for row := min(rows, bundleRows-1) - 1; row >= 0; row-- {
				stored := uint32(bundle[row*Lanes+lane])<<spareBits | rest&mask
				binary.LittleEndian.PutUint32(packed[4*(row*Lanes+lane):], stored)
				rest = (rest ^ stored) >> spareBits
			}
		}
		packed = packed[PackedBytes(len(bundle)):]
	}
}

func unpackPlain(words []int32, packed []byte) {
	var seventh [Lanes]int32
	for i := range words {
		lane := i % Lanes
		if i/Lanes%bundleRows == bundleRows-1 {
			words[i], seventh[lane] = seventh[lane]>>spareBits, 0
			continue
		}
		stored := int32(binary.LittleEndian.Uint32(packed))
		packed = packed[4:]
		words[i], seventh[lane] = stored>>spareBits, (seventh[lane]^stored)<<spareBits
	}
}
