package autoencoder

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/sottodb/sotto/internal/lexical"
	"github.com/sottodb/sotto/internal/tensor"
)

const (
	maxVocabulary = 500_000
	maxWordBytes  = 64
	// Within these bounds, no sum in Encode overflows.
	minWeight, maxWeight = 1e-9, 1e3
	maxScale             = 1e6
)

var (
	magic = [8]byte([]byte("sottoAE1"))
	order = binary.LittleEndian

	errDamaged = errors.New("the trained encoder is damaged")
)

// A header starts a stored model. The words' weights follow, then the layers, then
// the words with a newline after each.
type header struct {
	Magic             [8]byte
	Words             uint32
	Width             uint16
	Depth, Bits, Stem uint8
}

// layers returns the shapes of the layers, without their values.
func (h header) layers() []fixedMatrix {
	layers := []fixedMatrix{{rows: int(h.Words), cols: int(h.Width), valueBytes: int(h.Bits / 8)}}
	for range h.Depth - 1 {
		layers = append(layers, fixedMatrix{rows: int(h.Width), cols: int(h.Width), valueBytes: 2})
	}
	return layers
}

func (h header) sizeBeforeWords() int {
	size := binary.Size(h) + 4*int(h.Words)
	for _, layer := range h.layers() {
		size += layer.rows * (4 + layer.cols*layer.valueBytes)
	}
	return size
}

func (h header) greatestSize() int { return h.sizeBeforeWords() + int(h.Words)*(maxWordBytes+1) }

// newModel rounds the layers to the precision in the header.
func newModel(h header, c *corpus, layers []tensor.Matrix) (*Model, error) {
	data, err := binary.Append(make([]byte, 0, h.greatestSize()), order, h)
	if err != nil {
		return nil, err
	}
	data = appendFloats(data, c.weights)
	for i, shape := range h.layers() {
		data = appendFixed(data, layers[i], shape.valueBytes)
	}
	for _, word := range c.vocabulary.Words() {
		data = append(append(data, word...), '\n')
	}
	return Unmarshal(data)
}

// MarshalBinary returns the stored form, of at most [MaxBytes].
func (m *Model) MarshalBinary() ([]byte, error) { return bytes.Clone(m.stored), nil }

// Unmarshal reads the stored form. The model keeps data, which must not change.
func Unmarshal(data []byte) (*Model, error) {
	var h header
	at, err := binary.Decode(data, order, &h)
	if err != nil || h.Magic != magic {
		return nil, errors.New("not a trained encoder, or one from a later version of Sotto")
	}
	if h.Words < 1 || h.Words > maxVocabulary || h.Width < 1 || h.Width > maxWidth || h.Depth < 1 || h.Depth > maxDepth ||
		h.Bits != 8 && h.Bits != 16 || h.Stem > 1 || len(data) < h.sizeBeforeWords() || len(data) > MaxBytes {
		return nil, fmt.Errorf("%w: its header does not fit its size", errDamaged)
	}
	take := func(n int) []byte {
		at += n
		return data[at-n : at]
	}
	m := &Model{stored: data, split: splitter(h.Stem == 1), layers: h.layers()}
	if m.weights, err = readFloats(take(4*int(h.Words)), minWeight, maxWeight); err != nil {
		return nil, err
	}
	for i := range m.layers {
		layer := &m.layers[i]
		if layer.scales, err = readFloats(take(4*layer.rows), 0, maxScale); err != nil {
			return nil, err
		}
		layer.values = take(layer.rows * layer.cols * layer.valueBytes)
	}
	if m.vocabulary, err = readWords(string(data[at:]), int(h.Words)); err != nil {
		return nil, err
	}
	return m, nil
}

func readWords(text string, count int) (lexical.Vocabulary, error) {
	if strings.Count(text, "\n") != count || !strings.HasSuffix(text, "\n") || !utf8.ValidString(text) {
		return nil, fmt.Errorf("%w: it does not end in its %d words", errDamaged, count)
	}
	vocabulary := make(lexical.Vocabulary, count)
	for line := range strings.Lines(text) {
		word, column := line[:len(line)-1], len(vocabulary)
		if vocabulary[word] = int32(column); len(vocabulary) == column || word == "" || len(word) > maxWordBytes {
			return nil, fmt.Errorf("%w: word %d is repeated, empty or too long", errDamaged, column)
		}
	}
	return vocabulary, nil
}

func appendFloats(data []byte, values []float32) []byte {
	for _, x := range values {
		data = order.AppendUint32(data, math.Float32bits(x))
	}
	return data
}

func readFloats(data []byte, least, most float32) ([]float32, error) {
	values := make([]float32, len(data)/4)
	for i := range values {
		if values[i] = math.Float32frombits(order.Uint32(data[4*i:])); !(values[i] >= least && values[i] <= most) {
			return nil, fmt.Errorf("%w: it has a weight of %g", errDamaged, values[i])
		}
	}
	return values, nil
}
