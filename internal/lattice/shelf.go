package lattice

import (
	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

const (
	runs = scan.MaxColumns / scan.RunColumns
	// byteScale lifts a byte to the top of a residue.
	byteScale = (scan.Q0 + 128) / 256

	lineRows  = kernel.LineBytes / lanes
	tileWords = scan.HintColumns * lanes
	// runStride has a spare line, so that the runs fall in different sets of the cache.
	runStride = (groups + 1) * kernel.LineBytes
)

// A ShelfSecret is a collection's key for private reads, expanded. It is safe
// for concurrent use.
type ShelfSecret struct {
	checker
	g []int32 //secretflow:secret // [group][t][run]
}

// NewShelfSecret expands a 32-byte key, which no [Secret] may share.
//
//secretflow:accepts key
func NewShelfSecret(key []byte) *ShelfSecret {
	source := newPRF(key, "shelf secrets")
	return &ShelfSecret{newChecker(key, source, 1), expand(source, labelG, 0, groups*rank*runs)}
}

// NewTag is the tag of no shelves.
func (k *ShelfSecret) NewTag() Tag { return newTag(1, scan.ReadWords) }

// Shelve writes the hint of a shelf of sealed slots, and adds both to tag. The
// returned seed is always fresh.
func (k *ShelfSecret) Shelve(hint []byte, tag Tag, shelf []byte) Seed {
	seed, l := freshSeed(), limbs()[0]
	source, used := k.seeded(seed), len(shelf)/(scan.RunColumns*scan.SlotBytes)
	scratch := kernel.Borrow(used*runStride + lineRows*(tileWords+used*lanes))
	defer scratch.Return()
	transformed, tiles, gathered := scratch.Words[:used*runStride], scratch.Words[used*runStride:], scratch.Words[used*runStride+lineRows*tileWords:]
	var random sampler
	weighed := make([]int64, checks*scan.ReadWords)

	// Each turn takes one line of every slot, which makes four tiles of the hint.
	for first := 0; first < groups; first += lineRows {
		for run := range used {
			matrix := transformed[run*runStride:][:groups*kernel.LineBytes]
			kernel.Widen(matrix, shelf[run*scan.RunColumns*scan.SlotBytes+first*lanes:], scan.SlotBytes)
			// This is the adjoint of the inverse transform that makes a query.
			l.forwardStages(matrix, l.backward)
		}
		for row := range lineRows {
			drawPad(&random, source, first+row, line(tiles, row, tileWords))
		}
		for group := range groups {
			gatherGroup(gathered, transformed[group*kernel.LineBytes:], used)
			for row := range lineRows {
				for column := group * rank; column < (group+1)*rank; column++ {
					words := line(tiles, row*scan.HintColumns+column, lanes)
					l.MulAdd(words, line(k.g, column, runs)[:used], line(gathered, row, used*lanes))
					k.weighColumn(weighed, column, (first+row)*lanes, words)
				}
			}
		}
		for row := range lineRows {
			//secretflow:declassify value: a hint is under a one-time pad
			kernel.Pack(hint[(first+row)*scan.HintTileBytes:][:scan.HintTileBytes], line(tiles, row, tileWords))
		}
	}
	for column := range used * scan.RunColumns {
		kernel.Widen(tiles[:scan.Rows], shelf[column*scan.SlotBytes:], kernel.LineBytes)
		k.weighColumn(weighed, scan.HintColumns+column, 0, tiles[:scan.Rows])
	}

	rho := expand(source, labelRho, 0, checks)
	for i, sum := range weighed {
		tag[0][i] = l.Centre(int64(tag[0][i]) + int64(l.Centre(sum))*int64(rho[i/scan.ReadWords]))
	}
	return seed
}

// weighColumn adds Σ λ·words to the column's sums. A whole column of centred
// words fits in an int64.
func (k *ShelfSecret) weighColumn(sums []int64, column, firstRow int, words []int32) {
	for check := range checks {
		sums[check*scan.ReadWords+column] += kernel.Dot(k.lambda[0][check*scan.Rows+firstRow:][:len(words)], words)
	}
}

// drawPad draws the one-time pad of 16 rows of a hint.
func drawPad(random *sampler, source prf, tile int, pad []int32) {
	random.seek(source, labelPad, tile, 0).uniform(pad, scan.Moduli[0])
}

// gatherGroup takes one line from each transformed run, and writes [row of the line][run][lane].
func gatherGroup(dst, transformed []int32, used int) {
	for run := range used {
		for row := range lineRows {
			// Going by a local array lets the compiler copy inline.
			words := [lanes]int32(transformed[run*runStride+row*lanes:])
			*(*[lanes]int32)(dst[(row*used+run)*lanes:]) = words
		}
	}
}
