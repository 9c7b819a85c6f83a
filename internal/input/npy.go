package input

import (
	"errors"
	"fmt"
	"io"
)

// fortranBandBytes is about how much of a Fortran-order array is held at once.
const fortranBandBytes = 4 << 20

// errAfterArray catches repeated numpy.save calls on one file, whose later arrays
// would otherwise be dropped in silence.
var errAfterArray = errors.New("more data follows the array: save one array in each file")

func readNPY(src *source) (decoder, error) {
	header, err := readNPYHeader(src)
	if err != nil {
		return nil, err
	}
	h, err := header.matrix()
	if err != nil {
		return nil, err
	}
	fill := src.fill
	if h.fortran || src.data != nil {
		array, err := src.rest(h.offset)
		if err != nil {
			return nil, err
		}
		// Where the size is known, fail before the work and not after it.
		if array.Size() > h.arrayBytes() {
			return nil, errAfterArray
		}
		if array.Size() < h.arrayBytes() {
			return nil, fmt.Errorf("%w: it has data for %d of its %d rows", errTruncated, array.Size()/int64(h.dim*h.size), h.rows)
		}
		if h.fortran {
			fill = transpose(src, array, h)
		}
	}
	row := newBinaryRow(h.numberType, h.order, h.dim)
	return func() (Row, error) {
		if src.nextRow(); src.at.Index == h.rows {
			return Row{}, endOfArray(src)
		}
		if err := fill(row.raw); err != nil {
			return Row{}, err
		}
		return row.decode()
	}, nil
}

func endOfArray(src *source) error {
	if src.data != nil {
		return io.EOF
	}
	if _, err := src.Peek(1); err != nil {
		return err
	}
	return errAfterArray
}

// transpose returns a function that fills one row after another from an array
// that is stored by column.
func transpose(src *source, array io.ReaderAt, h npyMatrix) func(raw []byte) error {
	rowBytes := int64(h.dim * h.size)
	height := min(h.rows, fortranBandBytes/rowBytes|1) // odd, or all columns would share a cache set
	stride := int(height) * h.size
	band := make([]byte, h.dim*stride)
	return func(raw []byte) error {
		row := src.at.Index
		if row%height == 0 {
			rows := min(height, h.rows-row)
			for column := range h.dim {
				piece := band[column*stride:][:int(rows)*h.size]
				if _, err := array.ReadAt(piece, (int64(column)*h.rows+row)*int64(h.size)); err != nil {
					return truncatedIfEOF(err)
				}
			}
		}
		from := int(row%height) * h.size
		for to := 0; to < len(raw); to, from = to+h.size, from+stride {
			copy(raw[to:to+h.size], band[from:])
		}
		return nil
	}
}
