package columnar

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

// values holds the decoded contents of a page, without its nulls.
type values struct {
	count   int
	width   int // of each value in bytes, or 0 if offsets divide them
	data    []byte
	offsets []uint32

	expanded, decoded []byte // data lies in one of these
}

func (v *values) at(i int) []byte {
	if v.width == 0 {
		return v.data[v.offsets[i]:v.offsets[i+1]]
	}
	return v.data[i*v.width:][:v.width]
}

func (v *values) expand(l *leaf, codec format.CompressionCodec, packed []byte, size int) ([]byte, error) {
	if err := resize(l.file, &v.expanded, size); err != nil {
		return nil, err
	}
	return slices.Clip(v.expanded), decompress(codec, v.expanded, packed)
}

func widthOf(t parquet.Type) int {
	switch t.Kind() {
	case parquet.Boolean:
		return 1 // once unpacked
	case parquet.Int32, parquet.Float:
		return 4
	case parquet.Int64, parquet.Double:
		return 8
	case parquet.Int96:
		return 12
	case parquet.FixedLenByteArray:
		return t.Length()
	}
	return 0
}

func (v *values) decode(l *leaf, encoding format.Encoding, data []byte, count int) (err error) {
	v.count, v.width, v.data = count, widthOf(l.typ), data
	switch {
	case count == 0:
		return nil
	case l.typ.Kind() == parquet.Boolean:
		err = v.decodeBooleans(l.file, encoding)
	case encoding != format.Plain || v.width == 0:
		err = v.decodeWithLibrary(l, encoding)
	}
	if err == nil && (v.width < 0 || len(v.data) < count*v.width || v.width == 0 && !v.offsetsFit()) {
		err = fmt.Errorf("%w: a page has too few values", errDamaged)
	}
	return err
}

func (v *values) offsetsFit() bool {
	return len(v.offsets) > v.count && slices.IsSorted(v.offsets) && int(v.offsets[v.count]) <= len(v.data)
}

func (v *values) decodeBooleans(f *File, encoding format.Encoding) error {
	if err := resize(f, &v.decoded, v.count); err != nil {
		return err
	}
	packed := v.data
	if v.data = v.decoded; encoding == format.RLE {
		runs, _ := cutLevels(packed, 1)
		return unpackRuns(v.data, runs, 1)
	}
	unpackBits(v.data, packed[:(v.count+7)/8], 1)
	return nil
}

func (v *values) decodeWithLibrary(l *leaf, encoding format.Encoding) error {
	size := max(len(v.data), v.count*v.width)
	if err := resize(l.file, &v.offsets, v.count+1); err != nil {
		return err
	}
	switch encoding {
	case format.Plain, format.ByteStreamSplit:
	case format.DeltaBinaryPacked, format.DeltaLengthByteArray:
		if deltaCount(v.data) != v.count {
			return errDamaged
		}
	case format.DeltaByteArray:
		return v.decodePrefixed(l.file)
	default:
		return fmt.Errorf("the %v encoding is not supported", encoding)
	}
	if err := resize(l.file, &v.decoded, size); err != nil {
		return err
	}
	decoded, err := l.typ.Decode(l.typ.NewValues(v.decoded, v.offsets), v.data, parquet.LookupEncoding(encoding))
	if err != nil {
		return fmt.Errorf("%w: %s", errDamaged, err.Error())
	}
	var offsets []uint32
	if v.data, offsets = decoded.Data(); v.width == 0 {
		v.offsets = offsets
	}
	return nil
}

// decodePrefixed reads strings that share a prefix with the one before. A small
// page can so expand without limit, and is measured first.
func (v *values) decodePrefixed(f *File) error {
	end := deltaSize(v.data)
	if deltaCount(v.data) != v.count || deltaCount(v.data[end:]) != v.count {
		return errDamaged
	}
	prefixes, err := new(delta.BinaryPackedEncoding).DecodeInt32(nil, v.data[:end])
	size := len(v.data)
	for _, n := range prefixes {
		size += int(uint32(n))
	}
	if err := resize(f, &v.decoded, size); err != nil {
		return err
	}
	if err == nil {
		v.data, v.offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(v.decoded, v.data, v.offsets)
	}
	if err != nil {
		return fmt.Errorf("%w: %s", errDamaged, err.Error())
	}
	return nil
}

// deltaHeader reads the start of DELTA_BINARY_PACKED data: the values in a block,
// its miniblocks, the count of values and the first of them.
func deltaHeader(data []byte) (fields [4]int, size int) {
	for i := range fields {
		field, n := binary.Uvarint(data[size:])
		fields[i], size = int(min(field, 1<<31)), size+max(n, 0)
	}
	return fields, size
}

func deltaCount(data []byte) int {
	fields, _ := deltaHeader(data)
	return fields[2]
}

// deltaSize returns the length of the DELTA_BINARY_PACKED data that comes first.
func deltaSize(data []byte) int {
	fields, size := deltaHeader(data)
	miniblocks, each := fields[1], fields[0]/fields[1]
	for left := fields[2] - 1; left > 0; {
		_, n := binary.Uvarint(data[size:]) // the block's least delta
		widths := data[size+max(n, 0):][:miniblocks]
		size += max(n, 0) + miniblocks
		for _, width := range widths {
			if left > 0 {
				size, left = size+each*int(width)/8, left-each
			}
		}
	}
	return size
}
