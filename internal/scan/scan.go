// Package scan is the keyless half of encrypted search: the shapes of blocks,
// queries and answers, and the product of a block and a query.
//
// A polynomial of degree 2,048 is held, for each limb, as 128 groups of 16
// words: its remainders modulo X^16 − ζ, for the 128 roots ζ of Y^128 + 1. A
// query's polynomials are in X^16, so each is one word in each group.
package scan

import (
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

	// Q0 and Q1 are the limbs of the modulus.
	Q0, Q1 = 134176769, 134111233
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
	if len(queries) == 0 {
		return nil, fmt.Errorf("a scan needs a query")
	}
	b := &Batch{dimension: dimension}
	for i, packed := range queries {
		if len(packed) != QueryBytes(dimension) {
			return nil, fmt.Errorf("query %d has %d bytes, and dimension %d needs %d",
				i, len(packed), dimension, QueryBytes(dimension))
		}
		words := make([]int32, QueryWords(dimension))
		kernel.Unpack(words, packed)
		b.queries = append(b.queries, words)
	}
	return b, nil
}

// Answer writes one packed answer for each query to dst.
func (b *Batch) Answer(dst, block []byte) {
	columns, tileBytes := Helpers+b.dimension, TileBytes(b.dimension)
	scratch := kernel.Borrow(len(b.queries)*AnswerWords + columns*kernel.Lanes)
	defer scratch.Return()
	answers, unpacked := scratch.Words[:len(b.queries)*AnswerWords], scratch.Words[len(b.queries)*AnswerWords:]
	clear(answers)

	for tile := range Limbs * Groups {
		m, packed := Moduli[tile/Groups], block[tile*tileBytes:][:tileBytes]
		// Unpacking once pays when enough queries read the tile from the cache.
		shared := len(b.queries) > 2
		if shared {
			kernel.Unpack(unpacked, packed)
		}
		for i, query := range b.queries {
			sums, weights := answers[i*AnswerWords+tile*kernel.Lanes:][:kernel.Lanes], query[tile*columns:][:columns]
			if shared {
				m.MulAdd(sums, weights, unpacked)
			} else {
				m.MulAddPacked(sums, weights, packed)
			}
		}
	}
	for i := range b.queries {
		kernel.Pack(dst[i*AnswerBytes:][:AnswerBytes], answers[i*AnswerWords:][:AnswerWords])
	}
}
