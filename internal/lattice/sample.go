package lattice

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// Everything in this file is storage format.

// A label separates the streams of one prf.
type label byte

const (
	labelS      label = 1
	labelG      label = 2
	labelLambda label = 3
	labelA      label = 4
	labelRho    label = 5
	labelNoise  label = 6
	labelHelper label = 7
	labelZ      label = 8
	labelPad    label = 9
)

// A prf is AES-256 in counter mode, with a label and a limb or tile in the counter's top bytes.
//
//secretflow:secret
type prf struct{ cipher.Block }

func newPRF(key []byte, purpose string) prf {
	derived, err := hkdf.Expand(sha256.New, key, purpose, 32)
	if err != nil {
		panic(err)
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		panic(err)
	}
	return prf{block}
}

// expand draws n residues of one limb.
func expand(p prf, l label, limb, n int) []int32 {
	words := make([]int32, n)
	new(sampler).seek(p, l, limb, 0).uniform(words, scan.Moduli[limb])
	return words
}

// A sampler reads one stream of a prf. It can be pointed at another, to reuse its buffer.
type sampler struct {
	stream cipher.Stream
	// The last 8 bytes let a noise sample be read with one load.
	buffer [chunkBytes + 8]byte //secretflow:secret
}

const (
	chunkBytes = 3072
	noiseBits  = 42
	noiseBytes = 6
)

var zeros [chunkBytes]byte

// seek points s at a byte offset, which is a whole number of AES blocks.
func (s *sampler) seek(p prf, l label, limb, offset int) *sampler {
	counter := [aes.BlockSize]byte{byte(l), byte(limb)}
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	s.stream = cipher.NewCTR(p.Block, counter[:])
	return s
}

// seekNoise points s at a noise sample, whose position is a whole number of rows.
func (s *sampler) seekNoise(p prf, l label, position int) *sampler {
	return s.seek(p, l, 0, position*noiseBytes)
}

func (s *sampler) next(n int) []byte {
	s.stream.XORKeyStream(s.buffer[:n], zeros[:n])
	return s.buffer[:n]
}

// uniform fills dst with centred residues: the top 27 bits of each 32, unless
// they are q or more. Timing tells only which draws were thrown away.
func (s *sampler) uniform(dst []int32, m *kernel.Modulus) {
	q, lift := m.Q(), m.Q()-m.Q()/2
	draw := func(b []byte) int32 { return int32(binary.LittleEndian.Uint32(b) >> 5) }
	for len(dst) > 0 {
		drawn := s.next(min(4*len(dst), chunkBytes))
		for len(drawn) >= 4 {
			// Nearly all draws are kept, so take four at a time while that works.
			for len(drawn) >= 16 && len(dst) >= 4 {
				a, b, c, d := draw(drawn)-q, draw(drawn[4:])-q, draw(drawn[8:])-q, draw(drawn[12:])-q
				//secretflow:declassify branch: it tells only that one of four draws will be thrown away
				if a&b&c&d >= 0 {
					break
				}
				dst[0], dst[1], dst[2], dst[3] = a+lift, b+lift, c+lift, d+lift
				dst, drawn = dst[4:], drawn[16:]
			}
			if len(drawn) >= 4 {
				//secretflow:declassify branch: it tells only which draws are thrown away
				if x := draw(drawn); x < q {
					dst[0], dst = x-q/2, dst[1:]
				}
				drawn = drawn[4:]
			}
		}
	}
}

// noise fills whole rows with centred binomial samples: the ones among 42 bits
// less 21, which is distributed as the ones among 21 less those among 21 more.
func (s *sampler) noise(dst []int32) {
	sample := func(b []byte) int32 {
		return int32(bits.OnesCount64(binary.LittleEndian.Uint64(b)<<(64-noiseBits))) - noiseBits/2
	}
	for chunk := range slices.Chunk(dst, chunkBytes/noiseBytes) {
		s.next(len(chunk) * noiseBytes)
		for drawn := s.buffer[:]; len(chunk) >= 4; chunk, drawn = chunk[4:], drawn[4*noiseBytes:] {
			b := (*[3*noiseBytes + 8]byte)(drawn)
			chunk[0], chunk[1] = sample(b[:]), sample(b[noiseBytes:])
			chunk[2], chunk[3] = sample(b[2*noiseBytes:]), sample(b[3*noiseBytes:])
		}
	}
}
