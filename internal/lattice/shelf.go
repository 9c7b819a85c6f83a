package lattice

import (
	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

const (
	runs = scan.MaxColumns / scan.RunColumns
	// byteScale lifts a byte to the top of a residue.
	byteScale = (scan.Q0 + 128) / 256
)

// A ShelfSecret is a collection's key for private reads, expanded. It is safe
// for concurrent use.
type ShelfSecret struct {
	checker
	g []int32 // [group][t][run]
}

// NewShelfSecret expands a 32-byte key, which no [Secret] may share.
func NewShelfSecret(key []byte) *ShelfSecret {
	source := newPRF(key, "shelf secrets")
	return &ShelfSecret{newChecker(key, source, 1), expand(source, labelG, 0, groups*rank*runs)}
}

// NewTag is the tag of no shelves.
func (k *ShelfSecret) NewTag() Tag { return newTag(1, scan.ReadWords) }

// Shelve writes the hint of a shelf of sealed slots, and adds both to tag. The
// returned seed is always fresh.
func (k *ShelfSecret) Shelve(hint []byte, tag Tag, shelf []byte) Seed {
	const lineRows = kernel.LineBytes / lanes
	seed, l := freshSeed(), limbs()[0]
	source, used := k.seeded(seed), len(shelf)/(scan.RunColumns*scan.SlotBytes)
	scratch := kernel.Borrow(lineRows * groups * used * lanes)
	defer scratch.Return()
	var random sampler
	tile, weighed := make([]int32, scan.HintColumns*lanes), make([]int64, checks*scan.ReadWords)

	for row := 0; row < scan.Rows; row += lanes {
		if row%kernel.LineBytes == 0 {
			transformLines(scratch.Words, shelf[row:], used)
		}
		transformed := line(scratch.Words, row/lanes%lineRows, groups*used*lanes)
		drawPad(&random, source, row/lanes, tile)
		for column := range scan.HintColumns {
			l.MulAdd(line(tile, column, lanes), line(k.g, column, runs)[:used], line(transformed, column/rank, used*lanes))
			k.weighColumn(weighed, column, row, line(tile, column, lanes))
		}
		kernel.Pack(hint[row/lanes*scan.HintTileBytes:][:scan.HintTileBytes], tile)
	}
	for column := range used * scan.RunColumns {
		kernel.Widen(tile[:scan.Rows], shelf[column*scan.SlotBytes:][:scan.SlotBytes])
		k.weighColumn(weighed, scan.HintColumns+column, 0, tile[:scan.Rows])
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

// transformLines takes the first line of every slot, and applies to each run
// the adjoint of the inverse transform that makes a query. It writes
// [row of the line][group][run][lane].
func transformLines(dst []int32, shelf []byte, used int) {
	const width = kernel.LineBytes
	l, scratch := limbs()[0], kernel.Borrow(groups*width)
	defer scratch.Return()
	matrix := scratch.Words
	for run := range used {
		for n := range groups {
			kernel.Widen(line(matrix, n, width), shelf[(run*groups+n)*scan.SlotBytes:][:width])
		}
		l.forwardStages(matrix, l.backward)
		for at := range len(matrix) / lanes {
			group, row := at/(width/lanes), at%(width/lanes)
			*(*[lanes]int32)(dst[((row*groups+group)*used+run)*lanes:]) = [lanes]int32(matrix[at*lanes:])
		}
	}
}
