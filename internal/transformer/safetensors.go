package transformer

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/x448/float16"

	"github.com/sottodb/sotto/internal/tensor"
)

// An array is one entry of a safetensors file.
type array struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
	data    []byte
}

var valueBytes = map[string]int{"F32": 4, "F16": 2, "BF16": 2}

// read decodes values from the first on.
func (a array) read(dst []float32, first int) {
	data := a.data[first*valueBytes[a.Type]:][:len(dst)*valueBytes[a.Type]]
	switch a.Type {
	case "F32":
		for i := range dst {
			dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:][:4]))
		}
	case "F16":
		for i := range dst {
			dst[i] = float16.Frombits(binary.LittleEndian.Uint16(data[2*i:])).Float32()
		}
	case "BF16":
		for i := range dst {
			dst[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(data[2*i:])) << 16)
		}
	}
}

// weights is a safetensors file. It remembers the first array that was missing or
// misshapen, so that a model can be put together before errors are looked at.
type weights struct {
	arrays map[string]array
	body   []byte

	mu  sync.Mutex
	err error
}

// parseWeights drops a prefix from the names, which a model saved with a task's head has.
func parseWeights(file []byte, prefix string) (*weights, error) {
	if len(file) < 8 || binary.LittleEndian.Uint64(file) > uint64(len(file)-8) {
		return nil, errors.New("the weights are not a safetensors file, or are truncated")
	}
	header, end := map[string]json.RawMessage{}, 8+binary.LittleEndian.Uint64(file)
	if err := json.Unmarshal(file[8:end], &header); err != nil {
		return nil, fmt.Errorf("the weights' header: %w", err)
	}
	delete(header, "__metadata__")
	w := &weights{arrays: map[string]array{}, body: file[end:]}
	oldNames := strings.NewReplacer(".gamma", ".weight", ".beta", ".bias")
	for name, entry := range header {
		var a array
		if err := json.Unmarshal(entry, &a); err != nil {
			return nil, fmt.Errorf("the weights' %.80q: %w", name, err)
		}
		w.arrays[oldNames.Replace(strings.TrimPrefix(name, prefix))] = a
	}
	return w, nil
}

// find returns an array of a shape, whose product must fit in an int.
func (w *weights) find(name string, shape ...int) (a array, ok bool) {
	a, found := w.arrays[name]
	size := valueBytes[a.Type]
	for _, n := range shape {
		size *= n
	}
	var err error
	switch start, end := a.Offsets[0], a.Offsets[1]; {
	case !found:
		err = fmt.Errorf("the weights lack %s", name)
	case valueBytes[a.Type] == 0:
		err = fmt.Errorf("the weights' %s is %.20q, not F32, F16 or BF16", name, a.Type)
	case !slices.Equal(a.Shape, shape):
		err = fmt.Errorf("the weights' %s has the shape %.80s, and config.json implies %v", name, fmt.Sprint(a.Shape), shape)
	case start < 0 || end < start || end > len(w.body) || end-start != size:
		err = fmt.Errorf("the weights' %s is truncated or misplaced", name)
	default:
		a.data = w.body[start:end]
		return a, true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
	}
	return array{}, false
}

// values returns an array's, or none.
func (w *weights) values(name string, shape ...int) []float32 {
	return w.appendValues(nil, name, shape...)
}

func (w *weights) appendValues(dst []float32, name string, shape ...int) []float32 {
	a, ok := w.find(name, shape...)
	if !ok {
		return dst
	}
	had, n := len(dst), len(a.data)/valueBytes[a.Type]
	dst = slices.Grow(dst, n)[:had+n]
	a.read(dst[had:], 0)
	return dst
}

// table returns an array of two dimensions, or no rows.
func (w *weights) table(name string, rows, cols int) tensor.Matrix {
	values := w.values(name, rows, cols)
	return tensor.Of(values, len(values)/cols, cols)
}
