package tensor

import "math"

// Quantised products work on blocks of 128 values, each with a scale of its own,
// so that one outlier coarsens only its block.
//
// Value i of a block is byte i/16 % 4 of word i%16 + 16·(i/64), which lets a kernel
// pack it with no shuffle. On the left, the words are followed by the scale and by
// −128 times the bytes' sum, which cancels a weightOffset. On the right, a panel has
// words 0, 16, 1, 17 and so on, each for all its columns, and then their scales.
const (
	// Block divides the depth of a quantised product.
	Block      = 128
	blockWords = Block / 4
	leftWords  = blockWords + 2
)

// place returns the word that holds a block's i-th value, and its shift there.
func place(i int) (word, shift int) { return i%Lanes + i/64*Lanes, i / Lanes % 4 * 8 }

// line returns where a panel keeps a block's word.
func line(word int) int { return word%Lanes*2 + word/Lanes }

// A Quantised is a Packed of 8-bit integers.
type Quantised struct {
	rows, cols, panelWords int
	data                   []uint32
}

// QuantiseTransposed rounds the transpose of b, whose rows are whole Blocks.
func QuantiseTransposed(b Matrix) *Quantised {
	require(b.Cols%Block == 0)
	width, offset := active.panelCols, active.weightOffset
	q := &Quantised{rows: b.Cols, cols: b.Rows, panelWords: b.Cols / Block * (blockWords + 1) * width}
	q.data = make([]uint32, (b.Rows+width-1)/width*q.panelWords)
	for col := range b.Rows {
		for block := range b.Cols / Block {
			values := (*[Block]float32)(b.Row(col)[block*Block:])
			words := q.data[col/width*q.panelWords+block*(blockWords+1)*width+col%width:]
			largest := math.Float32bits(1e-30)
			for _, x := range values {
				largest = max(largest, math.Float32bits(x)&math.MaxInt32)
			}
			scale := 127 / math.Float32frombits(largest)
			words[blockWords*width] = math.Float32bits(1 / scale)
			rounded := func(i int) uint32 { return uint32(uint8(int32(values[i]*scale+128.5)-128) + offset) }
			for word := range blockWords {
				i := word%Lanes + word/Lanes*64
				words[line(word)*width] = rounded(i) | rounded(i+Lanes)<<8 | rounded(i+2*Lanes)<<16 | rounded(i+3*Lanes)<<24
			}
		}
	}
	return q
}

// Mul rounds a to 8-bit integers too, and sets dst to start + a·q. Those two may be the same.
func (q *Quantised) Mul(dst, start, a Matrix) {
	require(dst.Rows == a.Rows && a.Cols == q.rows && dst.Cols == q.cols)
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	stride := a.Cols / Block * leftWords
	s.quantised = resized(s.quantised, (a.Rows+tileRows)*stride)
	for i := range a.Rows {
		active.quantise(s.quantised[i*stride:][:stride], a.Row(i))
	}
	clear(s.quantised[a.Rows*stride:])
	s.eachTile(dst, start, q.panelWords, func(t *tile) {
		panel := q.data[t.panel*q.panelWords:][:q.panelWords]
		active.mulBytes(t.dst, t.dstStride, t.start, t.startStride, s.quantised[t.row*stride:], stride, panel)
	})
}
