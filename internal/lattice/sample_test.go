package lattice

import (
	"crypto/cipher"
	"encoding/binary"
	"math/bits"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/scan"
)

func keystream(p prf, l label, limb, n int) []byte {
	out := make([]byte, n)
	cipher.NewCTR(p.Block, []byte{0: byte(l), 1: byte(limb), 15: 0}).XORKeyStream(out, out)
	return out
}

func TestSamplersFollowTheirDefinitions(t *testing.T) {
	const n = 50_003
	source := newPRF(testKey, "test")
	for limb, m := range scan.Moduli {
		var want []int32
		for word := range slices.Chunk(keystream(source, labelA, limb, 8*n), 4) {
			if x := int32(binary.LittleEndian.Uint32(word) >> 5); x < m.Q() {
				want = append(want, x-m.Q()/2)
			}
		}
		if !slices.Equal(expand(source, labelA, limb, n), want[:n]) {
			t.Errorf("uniform words of limb %d differ", limb)
		}
	}

	var want []int32
	for sample := range slices.Chunk(keystream(source, labelNoise, 0, noiseBytes*2048), noiseBytes) {
		ones := bits.OnesCount32(binary.LittleEndian.Uint32(sample)) + bits.OnesCount8(sample[4]) + bits.OnesCount8(sample[5]&3)
		want = append(want, int32(ones-21))
	}
	got := make([]int32, 2048-3*lanes)
	if new(sampler).seekNoise(source, labelNoise, 3*lanes).noise(got); !slices.Equal(got, want[3*lanes:]) {
		t.Error("noise differs")
	}
}
