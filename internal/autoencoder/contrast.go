package autoencoder

import (
	"math"

	"github.com/sottodb/sotto/internal/tensor"
)

// temperature divides the cosines. A lower one tells texts apart more sharply, and
// a higher one gathers them by topic.
const temperature = 0.1

// A contrast is the loss of picking, for one part of a text, its other part out of the batch.
// Search compares cosines, and reconstruction alone leaves them to chance.
type contrast struct {
	units, chances, gradient tensor.Matrix
	lengths                  []float32
	packed                   tensor.Packed
}

// measure returns the summed loss. The codes are those of a [batch]'s parts.
func (c *contrast) measure(codes tensor.Matrix) (loss float64) {
	n := codes.Rows / 2
	c.units.Resize(codes.Rows, codes.Cols)
	c.lengths = c.lengths[:0]
	for i := range codes.Rows {
		copy(c.units.Row(i), codes.Row(i))
		c.lengths = append(c.lengths, tensor.Unit(c.units.Row(i)))
	}
	reset(&c.chances, n, tensor.Padded(n))
	c.packed.PackTransposed(c.units.Slice(n, 2*n))
	tensor.MulAdd(c.chances.Columns(0, n), c.units.Slice(0, n), &c.packed)
	for i := range n {
		row := c.chances.Row(i)
		for j := n; j < len(row); j++ {
			row[j] = -100
		}
		tensor.Softmax(row, 1/temperature)
		loss -= math.Log(float64(row[i]))
	}
	return loss
}

// differentiate returns the gradient of scale times that loss, by the codes.
func (c *contrast) differentiate(codes tensor.Matrix, scale float32) tensor.Matrix {
	c.measure(codes)
	n := codes.Rows / 2
	errors := c.chances.Columns(0, n)
	for i := range n {
		errors.Row(i)[i]--
	}
	reset(&c.gradient, codes.Rows, codes.Cols)
	c.packed.Pack(c.units.Slice(n, 2*n))
	tensor.MulAdd(c.gradient.Slice(0, n), errors, &c.packed)
	tensor.MulAddTransposed(c.gradient.Slice(n, 2*n), errors, c.units.Slice(0, n))
	for i, length := range c.lengths {
		gradient, unit := c.gradient.Row(i), c.units.Row(i)
		tensor.AddScaled(gradient, unit, -tensor.Dot(gradient, unit))
		tensor.Scale(gradient, scale/temperature/max(length, 1e-6))
	}
	return c.gradient
}
