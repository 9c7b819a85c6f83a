package ot

import "encoding/binary"

// transpose turns 128 columns of bits, each a whole number of words, into a block
// for each row.
func transpose(rows, columns []byte) {
	size := len(columns) / security
	var square [64]uint64
	for at := 0; at < size; at += 8 {
		to := (*[64 * blockSize]byte)(rows[8*at*blockSize:])
		for half := range 2 {
			from := columns[64*half*size+at:]
			for i := range square {
				square[i] = binary.LittleEndian.Uint64(from[i*size : i*size+8])
			}
			transposeSquare(&square)
			for i := range square {
				binary.LittleEndian.PutUint64(to[i*blockSize+8*half:], square[i])
			}
		}
	}
}

// transposeSquare swaps ever smaller corners, two sizes at a time, so that the
// four words concerned stay in registers.
func transposeSquare(m *[64]uint64) {
	for i := range 16 {
		a, c := swap(m[i], m[i+32], 32, 0x00000000ffffffff)
		b, d := swap(m[i+16], m[i+48], 32, 0x00000000ffffffff)
		m[i], m[i+16] = swap(a, b, 16, 0x0000ffff0000ffff)
		m[i+32], m[i+48] = swap(c, d, 16, 0x0000ffff0000ffff)
	}
	for quarter := range 4 {
		m := (*[16]uint64)(m[16*quarter:])
		for i := range 4 {
			a, c := swap(m[i], m[i+8], 8, 0x00ff00ff00ff00ff)
			b, d := swap(m[i+4], m[i+12], 8, 0x00ff00ff00ff00ff)
			m[i], m[i+4] = swap(a, b, 4, 0x0f0f0f0f0f0f0f0f)
			m[i+8], m[i+12] = swap(c, d, 4, 0x0f0f0f0f0f0f0f0f)
		}
		for i := 0; i <= 12; i += 4 {
			a, c := swap(m[i], m[i+2], 2, 0x3333333333333333)
			b, d := swap(m[i+1], m[i+3], 2, 0x3333333333333333)
			m[i], m[i+1] = swap(a, b, 1, 0x5555555555555555)
			m[i+2], m[i+3] = swap(c, d, 1, 0x5555555555555555)
		}
	}
}

// swap trades the bits of b under mask for those of a that are shift higher.
func swap(a, b uint64, shift uint, mask uint64) (uint64, uint64) {
	differ := (a>>shift ^ b) & mask
	return a ^ differ<<shift, b ^ differ
}
