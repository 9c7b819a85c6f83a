package transformer

import (
	"fmt"
	"sync"

	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/tensor"
)

// layerNames are what a family of models calls the parts of a layer. The scales
// are empty if it has none.
type layerNames struct {
	query, key, value, merge, mergeScale, attentionNorm string
	widen, narrow, narrowScale, feedNorm                string
}

func loadStack(c Config, w *weights, names layerNames, quantise bool) (*stack, error) {
	if quantise && (c.Width%tensor.Block != 0 || c.Inner%tensor.Block != 0) {
		return nil, fmt.Errorf("INT8 needs widths that are multiples of %d, and the model has %d and %d", tensor.Block, c.Width, c.Inner)
	}
	s := &stack{Config: c, layers: make([]layer, c.Layers)}
	buffers := sync.Pool{New: func() any { return new([]float32) }}
	parallel.Each(c.Layers, func(i int) {
		l := loader{w, fmt.Sprintf("encoder.layer.%d.", i), quantise, buffers.Get().(*[]float32)}
		defer buffers.Put(l.buffer)
		s.layers[i] = layer{
			project:       l.linear(c.Width, c.Width, "", names.query, names.key, names.value),
			merge:         l.linear(c.Width, c.Width, names.mergeScale, names.merge),
			widen:         l.linear(c.Width, c.Inner, "", names.widen),
			narrow:        l.linear(c.Inner, c.Width, names.narrowScale, names.narrow),
			attentionNorm: w.norm(l.prefix+names.attentionNorm, c),
			feedNorm:      w.norm(l.prefix+names.feedNorm, c),
		}
	})
	return s, w.err
}

func (w *weights) norm(name string, c Config) norm {
	return norm{w.values(name+".weight", c.Width), w.values(name+".bias", c.Width), c.Epsilon}
}

// A loader reads the maps of one layer.
type loader struct {
	*weights
	prefix   string
	quantise bool
	buffer   *[]float32
}

// linear sets several maps side by side, and folds a scale of the outputs into them.
func (l loader) linear(in, out int, scale string, names ...string) (m linear) {
	values := (*l.buffer)[:0]
	for _, name := range names {
		values = l.appendValues(values, l.prefix+name+".weight", out, in)
		m.bias = l.appendValues(m.bias, l.prefix+name+".bias", out)
	}
	rows := out * len(names)
	if *l.buffer = values; len(values) != rows*in || len(m.bias) != rows {
		return m
	}
	matrix := tensor.Of(values, rows, in)
	if scale != "" {
		for i, factor := range l.values(l.prefix+scale, out) {
			m.bias[i] *= factor
			row := matrix.Row(i)
			for j := range row {
				row[j] *= factor
			}
		}
	}
	if l.quantise {
		m.weights = tensor.QuantiseTransposed(matrix)
		return m
	}
	packed := new(tensor.Packed)
	packed.PackTransposed(matrix)
	m.weights = packed
	return m
}
