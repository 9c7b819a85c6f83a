package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// fortranBandBytes is about how much of a Fortran-order array is held at once.
	fortranBandBytes = 4 << 20
	// maxPipedFortranBytes bounds one that cannot be read in bands. Spilling it to
	// a temporary file would leave plain vectors on disk.
	maxPipedFortranBytes = 32 << 20
)

// errAfterArray catches repeated numpy.save calls on one file, whose later arrays
// would otherwise be dropped in silence.
var errAfterArray = errors.New("more data follows the array: save one array in each file")

func readNPY(src *source) (decoder, error) {
	h, err := readNPYHeader(src)
	if err != nil {
		return nil, err
	}
	// Where the size is known, fail before the work and not after it.
	if present := src.size - h.offset; src.size != unknownSize && present != h.arrayBytes() {
		if present > h.arrayBytes() {
			return nil, errAfterArray
		}
		return nil, fmt.Errorf("%w: it has data for %d of its %d rows", errTruncated, present/int64(h.dim*h.size), h.rows)
	}
	fill := src.fill
	if h.fortran {
		if fill, err = transpose(src, h); err != nil {
			return nil, err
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
	if src.size != unknownSize {
		return io.EOF
	}
	if _, err := src.Peek(1); err != nil {
		return err
	}
	return errAfterArray
}

// transpose returns a function that fills one row after another from an array
// that is stored by column.
func transpose(src *source, h npyHeader) (func(raw []byte) error, error) {
	array, err := randomAccess(src, h)
	if err != nil {
		return nil, err
	}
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
			src.meter.advanceTo(h.offset + (row+rows)*rowBytes)
		}
		from := int(row%height) * h.size
		for to := 0; to < len(raw); to, from = to+h.size, from+stride {
			copy(raw[to:to+h.size], band[from:])
		}
		return nil
	}, nil
}

func randomAccess(src *source, h npyHeader) (io.ReaderAt, error) {
	if src.size != unknownSize {
		return io.NewSectionReader(src.file, h.offset, h.arrayBytes()), nil
	}
	if h.arrayBytes() > maxPipedFortranBytes {
		return nil, fmt.Errorf("a Fortran-order array over %d MiB cannot be read from a pipe: "+
			"name its file, or save it with numpy.ascontiguousarray", maxPipedFortranBytes>>20)
	}
	array := make([]byte, h.arrayBytes())
	return bytes.NewReader(array), src.fill(array)
}
