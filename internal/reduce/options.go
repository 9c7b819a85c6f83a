package reduce

import (
	"fmt"

	"github.com/sottodb/sotto/internal/metric"
)

// A Method is a way to learn a reduction.
type Method string

// The methods.
const (
	PCA     Method = "pca"
	Network Method = "deepmds++"
)

// Options say what to learn.
type Options struct {
	// Dimension is that of the outputs.
	Dimension int
	// Metric compares both the inputs and the outputs.
	Metric metric.Metric
	// Method may be empty, for the network if it does clearly better on rows held out, and else PCA.
	Method Method
	Seed   uint64
	// Progress, if set, is called one call at a time. done never falls, and ends at total.
	Progress func(done, total int)
}

// A Report says how a model was chosen.
type Report struct {
	Method Method
	// Rows were learned from, and HeldOut of them first served to compare the methods.
	// Few rows are all held out, in turns. None is if the method was given, or the rows are too few to judge by.
	Rows, HeldOut int
	// PCA and Network are how each did on the rows held out, from 0 to 1: the mean
	// reciprocal rank of the same person or, without people, of the true nearest neighbour.
	PCA, Network float64
}

// minRows is the fewest rows to learn a reduction to the given dimension from.
func minRows(dimension int) int { return max(16, 2*dimension) }

func (o Options) check(vectors [][]float32, labels []string) error {
	switch {
	case o.Method != "" && o.Method != PCA && o.Method != Network:
		return fmt.Errorf("unknown method of reduction %.40q: use %s or %s", o.Method, PCA, Network)
	case o.Metric < metric.Cosine || o.Metric > metric.L2:
		return fmt.Errorf("unknown metric %d", o.Metric)
	case o.Dimension < 1:
		return fmt.Errorf("cannot reduce to %d dimensions: the least is 1", o.Dimension)
	case labels != nil && len(labels) != len(vectors):
		return fmt.Errorf("there are %d labels for %d vectors", len(labels), len(vectors))
	case len(vectors) == 0:
		return fmt.Errorf("there are no vectors to learn a reduction to %d dimensions from", o.Dimension)
	}
	from := len(vectors[0])
	for i, vector := range vectors {
		if len(vector) != from {
			return fmt.Errorf("vector %d has %d dimensions, and the first has %d", i+1, len(vector), from)
		}
	}
	switch {
	case from > maxInputs:
		return fmt.Errorf("cannot reduce vectors of %d dimensions: the most is %d", from, maxInputs)
	case o.Dimension >= from:
		return fmt.Errorf("cannot reduce to %d dimensions: the vectors have only %d", o.Dimension, from)
	case o.Dimension > o.maxOutputs(from):
		return fmt.Errorf("cannot reduce %d dimensions to %d: the most is %d", from, o.Dimension, o.maxOutputs(from))
	case len(vectors) < minRows(o.Dimension):
		return fmt.Errorf("learning a reduction to %d dimensions needs at least %d vectors, and there are %d",
			o.Dimension, minRows(o.Dimension), len(vectors))
	}
	return nil
}

// maxOutputs keeps a model within MaxBytes, and the decomposition within seconds.
func (o Options) maxOutputs(from int) int {
	return min(1024, (MaxBytes-o.header(PCA, from, 0, 0).size())/(2*from))
}

func (o Options) header(method Method, from, to, hidden int) header {
	h := header{Magic: magic, MetricCode: uint8(o.Metric), Inputs: uint16(from), Outputs: uint16(to), Hidden: uint16(hidden)}
	if method == Network {
		h.MethodCode = 1
	}
	return h
}
