package lattice

import (
	"slices"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/scan"
)

// A Read asks for the same column of every shelf.
type Read struct {
	// Bytes goes to the server.
	Bytes []byte

	words  []int32 // z, then β
	minusZ []int32
	// kept holds the answers of the shelves that the reader wants.
	kept map[int][]int32
}

// Read encrypts the choice of a column, with fresh randomness. The slots of
// the given shelves can be opened afterwards. A dummy names no shelves.
//
//secretflow:accepts column
func (k *ShelfSecret) Read(column int, shelves []int) *Read {
	seed := freshSeed()
	source, l := newPRF(seed[:], "read"), limbs()[0]
	r := &Read{words: make([]int32, scan.ReadWords), minusZ: make([]int32, scan.HintColumns), kept: map[int][]int32{}}
	for _, shelf := range shelves {
		r.kept[shelf] = make([]int32, scan.Rows)
	}
	z, beta := r.words[:scan.HintColumns], r.words[scan.HintColumns:]

	var random sampler
	random.seek(source, labelZ, 0, 0).uniform(z, l.Modulus)
	l.AddScaled(r.minusZ, z, &l.minusDigitWeights[0])
	mask := make([]int32, groups*runs)
	for group := range groups {
		l.MulAdd(line(mask, group, runs), line(r.minusZ, group, rank), line(k.g, group, rank*runs))
	}
	l.inverseStages(mask)
	random.seekNoise(source, labelNoise, 0).noise(beta)
	for c := range beta {
		wanted := (int32(c^column) - 1) >> 31 // all ones if equal, with no branch
		beta[c] += mask[c%groups*runs+c/groups] + wanted&byteScale
	}
	l.Reduce(beta)

	r.Bytes = make([]byte, scan.ReadBytes)
	//secretflow:declassify value: a read is a fresh z, and Module-LWE samples under g
	kernel.Pack(r.Bytes, r.words)
	return r
}

// A ReadRound receives the answers of one pass over some shelves.
type ReadRound struct {
	ledger *ledger
	reads  []*Read
}

// NewRound prepares for the answers to reads on the shelves with the given
// seeds, in that order, whose tags add up to tag.
func (k *ShelfSecret) NewRound(reads []*Read, seeds []Seed, tag Tag) *ReadRound {
	r := &ReadRound{k.newLedger(len(reads), seeds), reads}
	for n, read := range reads {
		r.ledger.expect(n, 0, tag, read.words)
	}
	return r
}

// Receive takes the answers for a run of shelves that starts at first. It is
// safe for concurrent use.
func (r *ReadRound) Receive(first int, answers []byte) error {
	return r.ledger.receive(first, answers, func(w *receiver, shelf, read int) {
		copy(r.reads[read].kept[shelf], w.y[:])
	})
}

// Finish checks every answer, wanted or not. Only then may reads be opened.
func (r *ReadRound) Finish() error { return r.ledger.settle() }

// Open returns, for each of some finished reads, its slot of one shelf. The
// cost is nearly all the pad's, so reads of the same shelf belong in one call.
func (k *ShelfSecret) Open(reads []*Read, shelf int, seed Seed) [][]byte {
	source, m := k.seeded(seed), scan.Moduli[0]
	pad := kernel.Borrow(tileWords)
	defer pad.Return()
	var random sampler
	slots, sums := make([][]byte, len(reads)), make([][]int32, len(reads))
	for n, r := range reads {
		slots[n], sums[n] = make([]byte, scan.SlotBytes), slices.Clone(r.kept[shelf])
	}
	for tile := range groups {
		drawPad(&random, source, tile, pad.Words)
		for n, r := range reads {
			m.MulAdd(line(sums[n], tile, lanes), r.minusZ, pad.Words)
		}
	}
	for n := range reads {
		for row, sum := range sums[n] {
			//secretflow:declassify value: rounding leaves no noise, only the sealed slot as the store holds it
			slots[n][kernel.ByteOf(row)] = byte((sum+256*byteScale+byteScale/2)/byteScale - 256)
		}
	}
	return slots
}
