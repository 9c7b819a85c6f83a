// Package scan is the keyless half of encrypted search: the shapes of blocks,
// shelves, queries and answers, and their products.
//
// A polynomial of degree 2,048 is held, for each limb, as 128 groups of 16
// words: its remainders modulo X^16 − ζ, for the 128 roots ζ of Y^128 + 1. A
// query's polynomials are in X^16, so each is one word in each group.
package scan

import (
	"errors"
	"fmt"

	"github.com/sottodb/sotto/internal/kernel"
)

const (
	// Rows is the number of vectors in a block.
	Rows = 2048
	// Groups is the degree of a query's polynomials.
	Groups = Rows / kernel.Lanes
	// Helpers is the number of columns that a block has beside its vectors'.
	Helpers = 48
	// MaxDimension is the longest vector that can be indexed.
	MaxDimension = 8192

	// Q0 is the first limb of the modulus.
	Q0 = 134176769
	// Q1 is the second.
	Q1 = 134111233
	// Limbs counts them.
	Limbs = 2

	// AnswerWords is the length of an answer, laid out [limb][group][lane].
	AnswerWords = Limbs * Rows
	// AnswerBytes is its packed size.
	AnswerBytes = 14080
)

// Moduli does the arithmetic of each limb.
var Moduli = [Limbs]*kernel.Modulus{kernel.NewModulus(Q0), kernel.NewModulus(Q1)}

// TileBytes is the size of one limb of one group of a block: [column][lane], packed.
func TileBytes(dimension int) int { return kernel.PackedBytes((Helpers + dimension) * kernel.Lanes) }

// BlockBytes is the size of a block: its tiles, laid out [limb][group].
func BlockBytes(dimension int) int { return Limbs * Groups * TileBytes(dimension) }

// QueryWords is the length of a query, laid out [limb][group][column].
func QueryWords(dimension int) int { return Limbs * Groups * (Helpers + dimension) }

// QueryBytes is its packed size.
func QueryBytes(dimension int) int { return kernel.PackedBytes(QueryWords(dimension)) }

// Queries are unpacked, for a scan or for a fetch. Those of several requests can be
// joined, to share a pass.
type Queries [][]int32

// NewBatch unpacks the queries of a scan.
func NewBatch(dimension int, queries [][]byte) (Queries, error) {
	if dimension < 1 || dimension > MaxDimension {
		return nil, fmt.Errorf("dimension %d is outside 1 to %d", dimension, MaxDimension)
	}
	return unpackQueries(queries, QueryWords(dimension))
}

func unpackQueries(queries [][]byte, words int) (Queries, error) {
	if len(queries) == 0 {
		return nil, errors.New("a scan needs a query")
	}
	unpacked := make(Queries, len(queries))
	for i, packed := range queries {
		if len(packed) != kernel.PackedBytes(words) {
			return nil, fmt.Errorf("query %d has %d bytes instead of %d", i, len(packed), kernel.PackedBytes(words))
		}
		unpacked[i] = make([]int32, words)
		kernel.Unpack(unpacked[i], packed)
	}
	return unpacked, nil
}

// Answer writes one packed answer for each query of a scan to dst.
func (q Queries) Answer(dst, block []byte) {
	columns := len(q[0]) / (Limbs * Groups)
	tileBytes := TileBytes(columns - Helpers)
	sums := kernel.Borrow(len(q) * AnswerWords)
	defer sums.Return()
	clear(sums.Words)
	for tile := range Limbs * Groups {
		multiplyTile(Moduli[tile/Groups], sums.Words[tile*kernel.Lanes:], AnswerWords, q, tile*columns, columns, block[tile*tileBytes:])
	}
	for i := range q {
		kernel.Pack(dst[i*AnswerBytes:][:AnswerBytes], sums.Words[i*AnswerWords:][:AnswerWords])
	}
}

// sliceColumns of a tile, unpacked, leave room in the first cache. They are whole bundles.
const sliceColumns = 224

// multiplyTile adds the product of a packed tile and some columns of each query to a row
// of sums. The queries' rows lie stride words apart. The tile is the start of packed, whose
// rest is what comes next.
func multiplyTile(m *kernel.Modulus, sums []int32, stride int, queries Queries, first, columns int, packed []byte) {
	fours := len(queries) / 4 * 4
	for i := fours; i < len(queries); i++ {
		m.MulAddPacked(sums[i*stride:][:kernel.Lanes], queries[i][first:][:columns], packed[:kernel.PackedBytes(columns*kernel.Lanes)])
	}
	if fours == 0 {
		return
	}
	scratch := kernel.Borrow(sliceColumns * kernel.Lanes)
	defer scratch.Return()
	for end := first + columns; first < end; first += sliceColumns {
		n := min(sliceColumns, end-first)
		words, size := scratch.Words[:n*kernel.Lanes], kernel.PackedBytes(n*kernel.Lanes)
		kernel.Unpack(words, packed[:size])
		packed = packed[size:]
		for i := 0; i < fours; i += 4 {
			q, ahead := queries[i:i+4], packed[min(i/4*n*kernel.AheadBytes, size, len(packed)):]
			m.MulAddFour(sums[i*stride:], stride, q[0][first:][:n], q[1][first:][:n], q[2][first:][:n], q[3][first:][:n], words, ahead)
		}
	}
}
