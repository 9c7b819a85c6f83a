package scan

import "github.com/sottodb/sotto/internal/kernel"

// A shelf is a matrix of sealed bytes, one slot to a column, with a hint that
// lets the client strip its query's mask. Its arithmetic is modulo Q0 alone.
const (
	// SlotBytes is the size of a column.
	SlotBytes = Rows
	// RunColumns columns share one polynomial of a query. A shelf has whole runs.
	RunColumns = Groups
	// MaxColumns is the width of a full shelf.
	MaxColumns = 128 * RunColumns
	// HintColumns is the width of a hint.
	HintColumns = 2048

	// HintTileBytes is the size of 16 rows of a hint: [column][lane], packed.
	HintTileBytes = (HintColumns - HintColumns/7) * kernel.Lanes * 4
	// HintBytes is the size of a hint.
	HintBytes = Groups * HintTileBytes

	// ReadWords is the length of a query: weights for the hint, then for the shelf.
	ReadWords = HintColumns + MaxColumns
	// ReadBytes is its packed size.
	ReadBytes = 63232
	// SlotAnswerBytes is the packed size of its answer, which has a word for each row.
	SlotAnswerBytes = 7040
)

// NewReads unpacks the queries of a fetch.
func NewReads(queries [][]byte) (Queries, error) {
	unpacked, err := unpackQueries(queries, ReadWords)
	for _, words := range unpacked {
		kernel.SplitWeights(words[HintColumns:])
	}
	return unpacked, err
}

// AnswerShelf writes one packed answer for each query of a fetch to dst.
func (q Queries) AnswerShelf(dst, shelf, hint []byte) {
	sums := kernel.Borrow(len(q) * Rows)
	defer sums.Return()
	clear(sums.Words)
	for tile := range Groups {
		multiplyTile(Moduli[0], sums.Words[tile*kernel.Lanes:], Rows, q, 0, HintColumns, hint[tile*HintTileBytes:])
	}
	q.multiplyShelf(sums.Words, shelf)
	for i := range q {
		kernel.Pack(dst[i*SlotAnswerBytes:][:SlotAnswerBytes], sums.Words[i*Rows:][:Rows])
	}
}

// multiplyShelf takes one line from each slot of a run at a time, which fits
// the first cache, while it prefetches the next run.
func (q Queries) multiplyShelf(sums []int32, shelf []byte) {
	const line, runBytes, pairWords = kernel.LineBytes, RunColumns * SlotBytes, RunColumns / 2 * kernel.LineBytes
	const runsPerReduction = kernel.MaxByteTerms / RunColumns
	scratch := kernel.Borrow(pairWords + 2*len(sums))
	defer scratch.Return()
	clear(scratch.Words)
	pairs, low, high := scratch.Words[:pairWords], scratch.Words[pairWords:][:len(sums)], scratch.Words[pairWords+len(sums):]
	m := Moduli[0]
	shift := m.Factor(1 << kernel.SplitBits)

	runs := len(shelf) / runBytes
	for run := range runs {
		next := shelf[min(run+1, runs-1)*runBytes:]
		for row := 0; row < Rows; row += line {
			kernel.PairUp(pairs, shelf[run*runBytes+row:], SlotBytes, next[row*RunColumns:])
			for i, weights := range q {
				kernel.MulPairs(low[i*Rows+row:][:line], high[i*Rows+row:][:line], weights[HintColumns+run*RunColumns:][:RunColumns], pairs)
			}
		}
		if (run+1)%runsPerReduction == 0 || run == runs-1 {
			m.Add(sums, low)
			m.AddScaled(sums, high, &shift)
			clear(low)
			clear(high)
		}
	}
}
