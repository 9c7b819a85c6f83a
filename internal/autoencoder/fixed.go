package autoencoder

import (
	"math"

	"github.com/sottodb/sotto/internal/tensor"
)

// A fixedMatrix holds signed integers of one or two bytes, and a scale for each row.
// It is used as it is stored, so loading one costs nothing.
type fixedMatrix struct {
	rows, cols, valueBytes int
	scales                 []float32
	values                 []byte
}

// addRow adds w times a row to dst.
func (m fixedMatrix) addRow(dst []float32, row int, w float32) {
	values := m.values[row*m.cols*m.valueBytes:][:m.cols*m.valueBytes]
	if w *= m.scales[row]; m.valueBytes == 1 {
		for i, value := range values[:len(dst)] {
			dst[i] += w * float32(int8(value))
		}
		return
	}
	for i := range dst {
		dst[i] += w * float32(int16(order.Uint16(values[2*i:2*i+2])))
	}
}

// appendFixed appends the scales of m's rows, then its rounded values.
func appendFixed(data []byte, m tensor.Matrix, valueBytes int) []byte {
	greatest, scales := float32(int(1)<<(8*valueBytes-1)-1), make([]float32, m.Rows)
	for i := range scales {
		var most float32
		for _, x := range m.Row(i) {
			most = max(most, x, -x)
		}
		scales[i] = max(most/greatest, 0x1p-100)
	}
	data = appendFloats(data, scales)
	for i, scale := range scales {
		for _, x := range m.Row(i) {
			value := int16(math.RoundToEven(float64(x / scale)))
			if data = append(data, byte(value)); valueBytes == 2 {
				data = append(data, byte(value>>8))
			}
		}
	}
	return data
}
