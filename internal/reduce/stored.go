package reduce

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/tensor"
)

const (
	// MaxBytes bounds the stored form.
	MaxBytes  = 16 << 20
	maxInputs = 8192
	maxHidden = 1024
	// With a step within these bounds, no sum in Apply overflows.
	minStep, maxStep = 0x1p-40, 1
)

var (
	magic   = [8]byte([]byte("sottoDR1"))
	order   = binary.LittleEndian
	methods = []Method{PCA, Network}

	errDamaged = errors.New("the reduction is damaged")
)

// A header starts a stored model. Under l2 the centre follows. Then come the first
// layer and, if there are hidden units, the second.
type header struct {
	Magic                   [8]byte
	MethodCode, MetricCode  uint8
	Inputs, Outputs, Hidden uint16
}

func (h header) size() int {
	from, to, hidden := int(h.Inputs), int(h.Outputs), int(h.Hidden)
	size := binary.Size(h) + layerSize(from, to+hidden)
	if metric.Metric(h.MetricCode) == metric.L2 {
		size += 4 * from
	}
	if hidden > 0 {
		size += layerSize(hidden, to)
	}
	return size
}

func (h header) valid() bool {
	return int(h.MethodCode) < len(methods) && metric.Metric(h.MetricCode) <= metric.L2 &&
		h.Outputs >= 1 && h.Outputs < h.Inputs && h.Inputs <= maxInputs && h.Hidden <= maxHidden &&
		(h.Hidden == 0 || methods[h.MethodCode] == Network && metric.Metric(h.MetricCode) != metric.Dot) &&
		h.size() <= MaxBytes
}

// newModel rounds the layers to their stored form.
func newModel(h header, centre []float32, first, second tensor.Matrix) (*Model, error) {
	data, err := binary.Append(make([]byte, 0, h.size()), order, h)
	if err != nil {
		return nil, err
	}
	if metric.Metric(h.MetricCode) == metric.L2 {
		for _, x := range centre {
			data = order.AppendUint32(data, math.Float32bits(x))
		}
	}
	if data = appendLayer(data, first); h.Hidden > 0 {
		data = appendLayer(data, second)
	}
	return Parse(data)
}

// Bytes returns the stored form, of at most [MaxBytes].
func (m *Model) Bytes() []byte { return bytes.Clone(m.stored) }

// Parse reads the stored form.
func Parse(data []byte) (*Model, error) {
	m := new(Model)
	at, err := binary.Decode(data, order, &m.header)
	if err != nil || m.Magic != magic {
		return nil, errors.New("not a reduction, or one from a later version of Sotto")
	}
	if !m.valid() || len(data) != m.size() {
		return nil, fmt.Errorf("%w: its header is impossible, or does not fit its %d bytes", errDamaged, len(data))
	}
	m.stored, m.centre = bytes.Clone(data), make([]float32, m.From())
	if data = data[at:]; m.Metric() == metric.L2 {
		for i := range m.centre {
			m.centre[i], data = math.Float32frombits(order.Uint32(data)), data[4:]
		}
		if !finite(m.centre) {
			return nil, fmt.Errorf("%w: its centre is not finite", errDamaged)
		}
	}
	if data, err = readLayer(&m.first, data, m.From(), m.To()+int(m.Hidden)); err == nil && m.Hidden > 0 {
		_, err = readLayer(&m.second, data, int(m.Hidden), m.To())
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// A stored layer is a float32 step, and then each input's row of weights in int16 steps.
func layerSize(rows, cols int) int { return 4 + 2*rows*cols }

func appendLayer(data []byte, m tensor.Matrix) []byte {
	step := float32(minStep)
	for i := range m.Rows {
		for _, x := range m.Row(i) {
			step = max(step, max(x, -x)/math.MaxInt16)
		}
	}
	data = order.AppendUint32(data, math.Float32bits(step))
	for i := range m.Rows {
		for _, x := range m.Row(i) {
			data = order.AppendUint16(data, uint16(int16(math.RoundToEven(float64(x/step)))))
		}
	}
	return data
}

func readLayer(dst *tensor.Packed, data []byte, rows, cols int) (rest []byte, err error) {
	step := math.Float32frombits(order.Uint32(data))
	if !(step >= minStep && step <= maxStep) {
		return nil, fmt.Errorf("%w: its weights have a step of %g", errDamaged, step)
	}
	m := tensor.New(rows, cols)
	for i := range m.Data {
		m.Data[i] = step * float32(int16(order.Uint16(data[4+2*i:])))
	}
	dst.Pack(m)
	return data[layerSize(rows, cols):], nil
}

func finite(vector []float32) bool {
	for _, x := range vector {
		if x-x != 0 {
			return false
		}
	}
	return true
}
