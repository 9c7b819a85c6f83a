package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

// readVecs reads rows of an int32 dimension and that many values of the given
// type, all little-endian.
func readVecs(code string) func(*source) (decoder, error) {
	return func(src *source) (decoder, error) {
		row := newBinaryRow(numberTypes[code], binary.LittleEndian, maxDim)
		header := make([]byte, 4)
		return func() (Row, error) {
			src.nextRow()
			if _, err := src.Peek(1); err != nil {
				return Row{}, err
			}
			if err := src.fill(header); err != nil {
				return Row{}, err
			}
			dim := vecsDim(header)
			if err := checkDim(dim); err != nil {
				return Row{}, err
			}
			row.raw = row.raw[:int(dim)*row.size]
			if err := src.fill(row.raw); err != nil {
				return Row{}, err
			}
			return row.decode()
		}, nil
	}
}

func vecsDim(header []byte) int64 { return int64(int32(binary.LittleEndian.Uint32(header))) }

// vecsExtension tells the three formats apart by the start of a stream. Rows of
// bytes are shorter, and integers of the usual size are subnormal or NaN as floats.
func vecsExtension(start []byte) (string, error) {
	dim := int(vecsDim(start))
	hasStride := true
	for row := range slices.Chunk(start, 4+dim) {
		hasStride = hasStride && bytes.HasPrefix(start, row[:min(4, len(row))])
	}
	if hasStride && (len(start)%(4+dim) == 0 || len(start) == bufferBytes) {
		return ".bvecs", nil
	}
	var floats, integers int
	for i := 4; i+4 <= len(start); i += 4 {
		switch word := binary.LittleEndian.Uint32(start[i:]); {
		case word == 0 || i%(4+4*dim) == 0:
		case word>>23 == 0 || word>>23 == 0x1ff:
			integers++
		default:
			floats++
		}
	}
	switch {
	case integers == 0:
		return ".fvecs", nil
	case floats == 0:
		return ".ivecs", nil
	}
	return "", errors.New("this could be .fvecs or .ivecs: name the file")
}
