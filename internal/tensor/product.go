package tensor

import "sync"

const (
	// A kernel makes a tile of tileRows rows by one panel's columns.
	tileRows     = 6
	maxPanelCols = 32
	// maxDepth keeps a tile's part of the left operand in the first cache, and
	// stripWords keeps the panels that it meets in the second.
	maxDepth   = 384
	stripWords = 48 << 10
)

// A Packed is the right operand of a product, as panels of a few columns that
// the kernel reads in order. Packing again reuses its memory.
type Packed struct {
	rows, cols int
	data       []float32
}

// reshape returns the panels, with the unused columns of the last one zero.
func (p *Packed) reshape(rows, cols int) (panels Matrix) {
	width := active.panelCols
	count := (cols + width - 1) / width
	*p = Packed{rows, cols, resized(p.data, count*rows*width)}
	if panels = Of(p.data, count, rows*width); cols%width != 0 {
		clear(panels.Row(count - 1))
	}
	return panels
}

// Pack makes p equal to b.
func (p *Packed) Pack(b Matrix) {
	width, panels := active.panelCols, p.reshape(b.Rows, b.Cols)
	for k := range b.Rows {
		row := b.Row(k)
		for n := range panels.Rows {
			row = row[copy(panels.Row(n)[k*width:][:width], row):]
		}
	}
}

// PackTransposed makes p equal to the transpose of b.
func (p *Packed) PackTransposed(b Matrix) {
	width, panels := active.panelCols, p.reshape(b.Cols, b.Rows)
	col := 0
	for ; col+4 <= b.Rows; col += 4 {
		panel := panels.Row(col / width)[col%width:]
		r0, r1, r2, r3 := b.Row(col), b.Row(col+1), b.Row(col+2), b.Row(col+3)
		for k := range r0 {
			line := (*[4]float32)(panel[k*width:])
			line[0], line[1], line[2], line[3] = r0[k], r1[k], r2[k], r3[k]
		}
	}
	for ; col < b.Rows; col++ {
		for k, x := range b.Row(col) {
			panels.Row(col / width)[k*width+col%width] = x
		}
	}
}

// MulAdd adds a·b to dst.
func MulAdd(dst, a Matrix, b *Packed) {
	require(dst.fits() && a.fits() && dst.Rows == a.Rows && a.Cols == b.rows && dst.Cols == b.cols)
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	width, whole := active.panelCols, a.Rows/tileRows*tileRows
	for first := 0; first < a.Cols; first += maxDepth {
		part := a.Columns(first, min(first+maxDepth, a.Cols))
		last := Of(s.lastRows[:], tileRows, part.Cols)
		last.Slice(a.Rows-whole, tileRows).Fill(nil)
		for i := whole; i < a.Rows; i++ {
			copy(last.Row(i-whole), part.Row(i))
		}
		s.eachTile(dst, part.Cols*width, func(tile []float32, stride, row, col int) {
			panel := b.data[col*b.rows+first*width:][:part.Cols*width]
			if row < whole {
				active.mulFloats(tile, stride, part.Data[row*part.Stride:], part.Stride, panel)
			} else {
				active.mulFloats(tile, stride, last.Data, last.Stride, panel)
			}
		})
	}
}

// A scratch stands in for the tiles that overhang a matrix.
type scratch struct {
	tile      [tileRows * maxPanelCols]float32
	lastRows  [tileRows * maxDepth]float32
	quantised []uint32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// eachTile has multiply add to every tile of dst, given the size of a panel.
func (s *scratch) eachTile(dst Matrix, panelWords int, multiply func(tile []float32, stride, row, col int)) {
	width := active.panelCols
	strip := max(1, stripWords/panelWords) * width
	for first := 0; first < dst.Cols; first += strip {
		for row := 0; row < dst.Rows; row += tileRows {
			for col := first; col < min(first+strip, dst.Cols); col += width {
				corner, rows, cols := dst.Data[row*dst.Stride+col:], min(tileRows, dst.Rows-row), min(width, dst.Cols-col)
				if rows == tileRows && cols == width {
					multiply(corner, dst.Stride, row, col)
					continue
				}
				// Starting from dst's values makes a row round alike wherever it stands.
				clear(s.tile[:tileRows*width])
				for i := range rows {
					copy(s.tile[i*width:], corner[i*dst.Stride:][:cols])
				}
				multiply(s.tile[:], width, row, col)
				for i := range rows {
					copy(corner[i*dst.Stride:][:cols], s.tile[i*width:])
				}
			}
		}
	}
}
