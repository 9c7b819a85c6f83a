package lattice

import (
	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// MaskedRows undoes a block's packing and transform, as anyone can without the key. It
// returns, row by row, the word that hides each coordinate, as a share of Q in (−½, ½).
func MaskedRows(block []byte, dimension int) []float64 {
	tileBytes, width := scan.TileBytes(dimension), dimension*lanes
	tile := make([]int32, helpers*lanes+width)
	words := coefficients(width, func(dst []int32, limb, group int) {
		kernel.Unpack(tile, block[(limb*groups+group)*tileBytes:][:tileBytes])
		copy(dst, tile[helpers*lanes:])
	})
	rows := make([]float64, len(words))
	for i, word := range words {
		row, coordinate := i/width*lanes+i%lanes, i%width/lanes
		rows[row*dimension+coordinate] = word
	}
	return rows
}

// MaskedQuery is [MaskedRows] for the one vector in a query.
func MaskedQuery(query []byte, dimension int) []float64 {
	columns, words := helpers+dimension, make([]int32, scan.QueryWords(dimension))
	kernel.Unpack(words, query)
	return coefficients(kernel.Padded(dimension), func(dst []int32, limb, group int) {
		copy(dst, line(words, limb*groups+group, columns)[helpers:])
	})[:dimension]
}

// coefficients takes polynomials, of which read gives each group's line, out of the transform.
func coefficients(width int, read func(dst []int32, limb, group int)) []float64 {
	var shares [scan.Limbs][]int32
	for i, l := range limbs() {
		shares[i] = make([]int32, groups*width)
		for group := range groups {
			read(line(shares[i], group, width), i, group)
		}
		l.toShares(shares[i])
	}
	words := make([]float64, groups*width)
	for i := range words {
		words[i] = float64(combine(shares[0][i], shares[1][i])) / modulus
	}
	return words
}
