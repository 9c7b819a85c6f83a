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

// A Batch is some queries that share a pass over the blocks. It is safe for
// concurrent use.
type Batch struct {
	dimension int
	queries   [][]int32
}

// NewBatch unpacks queries.
func NewBatch(dimension int, queries [][]byte) (*Batch, error) {
	if dimension < 1 || dimension > MaxDimension {
		return nil, fmt.Errorf("dimension %d is outside 1 to %d", dimension, MaxDimension)
	}
	unpacked, err := unpackQueries(queries, QueryWords(dimension))
	if err != nil {
		return nil, err
	}
	return &Batch{dimension, unpacked}, nil
}

func unpackQueries(queries [][]byte, words int) ([][]int32, error) {
	if len(queries) == 0 {
		return nil, errors.New("a scan needs a query")
	}
	unpacked := make([][]int32, len(queries))
	for i, packed := range queries {
		if len(packed) != kernel.PackedBytes(words) {
			return nil, fmt.Errorf("query %d has %d bytes instead of %d", i, len(packed), kernel.PackedBytes(words))
		}
		unpacked[i] = make([]int32, words)
		kernel.Unpack(unpacked[i], packed)
	}
	return unpacked, nil
}

// Answer writes one packed answer for each query to dst.
func (b *Batch) Answer(dst, block []byte) {
	columns, tileBytes := Helpers+b.dimension, TileBytes(b.dimension)
	sums := kernel.Borrow(len(b.queries) * AnswerWords)
	defer sums.Return()
	clear(sums.Words)
	for tile := range Limbs * Groups {
		multiplyTile(Moduli[tile/Groups], sums.Words[tile*kernel.Lanes:], AnswerWords, b.queries, tile*columns, columns,
			block[tile*tileBytes:][:tileBytes])
	}
	for i := range b.queries {
		kernel.Pack(dst[i*AnswerBytes:][:AnswerBytes], sums.Words[i*AnswerWords:][:AnswerWords])
	}
}

// multiplyTile adds the product of a packed tile and some columns of each query
// to a row of sums. The queries' rows lie stride words apart.
func multiplyTile(m *kernel.Modulus, sums []int32, stride int, queries [][]int32, first, columns int, packed []byte) {
	if len(queries) <= 2 {
		for i, query := range queries {
			m.MulAddPacked(sums[i*stride:][:kernel.Lanes], query[first:][:columns], packed)
		}
		return
	}
	// Unpacking once pays when enough queries read the tile from the cache.
	tile := kernel.Borrow(columns * kernel.Lanes)
	defer tile.Return()
	kernel.Unpack(tile.Words, packed)
	for i, query := range queries {
		m.MulAdd(sums[i*stride:][:kernel.Lanes], query[first:][:columns], tile.Words)
	}
}
