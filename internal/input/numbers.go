package input

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/sottodb/sotto/internal/input/columnar"
)

// A numberType is one way to store a number in binary.
type numberType struct {
	size    int
	convert func(vector []float32, native []byte) error
}

// numberTypes is keyed by NumPy's type codes.
var numberTypes = map[string]numberType{
	"b1": {1, convertInts[uint8]},
	"u1": {1, convertInts[uint8]}, "i1": {1, convertInts[int8]},
	"u2": {2, convertInts[uint16]}, "i2": {2, convertInts[int16]},
	"u4": {4, convertInts[uint32]}, "i4": {4, convertInts[int32]},
	"u8": {8, convertInts[uint64]}, "i8": {8, convertInts[int64]},
	"f2": {2, convertFloat16}, "f4": {4, convertFloat32}, "f8": {8, convertFloat64},
	"f12": {12, convertLongDouble}, "f16": {16, convertLongDouble},
}

// A binaryRow turns stored numbers into a vector: fill raw, or the start of
// it, then call decode.
type binaryRow struct {
	numberType
	swap   bool // the file's byte order is not the processor's
	raw    []byte
	vector []float32
}

func newBinaryRow(t numberType, order binary.ByteOrder, dim int) *binaryRow {
	probe := []byte{1, 0}
	aligned := make([]uint64, (dim*t.size+7)/8)
	return &binaryRow{
		numberType: t,
		swap:       order.Uint16(probe) != binary.NativeEndian.Uint16(probe),
		raw:        unsafe.Slice((*byte)(unsafe.Pointer(&aligned[0])), dim*t.size),
		vector:     make([]float32, dim),
	}
}

func (b *binaryRow) decode() (Row, error) {
	if b.swap {
		for number := range slices.Chunk(b.raw, b.size) {
			slices.Reverse(number)
		}
	}
	vector := b.vector[:len(b.raw)/b.size]
	return Row{Vector: vector}, b.convert(vector, b.raw)
}

// view reads a binaryRow's raw bytes in place, as numbers.
func view[T any](native []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&native[0])), len(native)/int(unsafe.Sizeof(*new(T))))
}

func convertInts[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](vector []float32, native []byte) error {
	for i, n := range view[T](native) {
		vector[i] = float32(n)
	}
	return nil
}

func convertFloat16(vector []float32, native []byte) error {
	for i, half := range view[uint16](native) {
		vector[i] = columnar.Float16(half)
	}
	return nil
}

func convertFloat32(vector []float32, native []byte) error {
	copy(vector, view[float32](native))
	return nil
}

func convertFloat64(vector []float32, native []byte) error {
	const roundsToInfinity = 0x1p128 - 0x1p103
	for i, x := range view[float64](native) {
		if math.Abs(x) >= roundsToInfinity && !math.IsInf(x, 0) {
			return badValue(i, tooLarge(fmt.Sprint(x)))
		}
		vector[i] = float32(x)
	}
	return nil
}
