package segment

import (
	"encoding/binary"
	"math"

	"github.com/sottodb/sotto/internal/format"
)

// ends holds where each of some values ends. If it is empty, all values are.
type ends []uint32

func (e ends) bounds(i int) (start, end int) {
	switch {
	case len(e) == 0:
		return 0, 0
	case i == 0:
		return 0, int(e[0])
	}
	return int(e[i-1]), int(e[i])
}

// length is right even where the ends have wrapped around.
func (e ends) length(i int) int {
	start, end := e.bounds(i)
	return int(uint32(end - start))
}

// A column is a [format.Column] ready for random access.
type column struct {
	ends ends
	data []byte
}

// readColumn takes over the memory of c. Ends may wrap around where only their
// differences matter: in a column whose data is stored elsewhere.
func readColumn(c *format.Column) column {
	sums := c.GetLengths()
	for i := 1; i < len(sums); i++ {
		sums[i] += sums[i-1]
	}
	return column{sums, c.GetData()}
}

// holds reports whether the column has n values, all within its data.
func (c column) holds(n int) bool {
	var start uint32
	for _, end := range c.ends {
		if end < start {
			return false
		}
		start = end
	}
	return int(start) == len(c.data) && (len(c.ends) == 0 || len(c.ends) == n)
}

func (c column) at(i int) []byte {
	start, end := c.ends.bounds(i)
	return c.data[start:end:end]
}

// appendLength records the length of value n of a column, which stays without
// lengths while all its values are empty.
func appendLength(c *format.Column, n, length int) {
	if length > 0 || len(c.Lengths) > 0 {
		c.Lengths = append(append(c.Lengths, make([]uint32, n-len(c.Lengths))...), uint32(length))
	}
}

func appendValue[T string | []byte](c *format.Column, n int, value T) {
	appendLength(c, n, len(value))
	c.Data = append(c.Data, value...)
}

func newCatalog() *format.Catalog {
	return &format.Catalog{Ids: new(format.Column), Metadata: new(format.Column), Payloads: new(format.Column)}
}

func appendEntry(c *format.Catalog, e Entry) {
	appendValue(c.Ids, len(c.Operations), e.ID)
	appendValue(c.Metadata, len(c.Operations), e.Metadata)
	if e.Order != 0 {
		c.Orders = append(append(c.Orders, make([]uint64, len(c.Operations)-len(c.Orders))...), e.Order)
	}
	c.Operations = append(c.Operations, e.Op)
}

func encodeVector(dst []byte, vector []float32) {
	for i, x := range vector {
		binary.LittleEndian.PutUint32(dst[4*i:4*i+4], math.Float32bits(x))
	}
}

func decodeVector(data []byte) []float32 {
	vector := make([]float32, len(data)/4)
	for i := range vector {
		vector[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i : 4*i+4]))
	}
	return vector
}
