package input

import "encoding/binary"

// readFvecs reads rows of an int32 dimension and that many float32 values, all
// little-endian.
func readFvecs(src *source) (decoder, error) {
	var row *binaryRow
	header := make([]byte, 4)
	return func() (Row, error) {
		src.nextRow()
		if _, err := src.Peek(1); err != nil {
			return Row{}, err
		}
		if err := src.fill(header); err != nil {
			return Row{}, err
		}
		dim := int(int32(binary.LittleEndian.Uint32(header)))
		if err := checkDim(int64(dim)); err != nil {
			return Row{}, err
		}
		if row == nil || len(row.vector) != dim {
			row = newBinaryRow(numberTypes["f4"], binary.LittleEndian, dim)
		}
		if err := src.fill(row.raw); err != nil {
			return Row{}, err
		}
		return row.decode()
	}, nil
}
