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
		for row, at := b.Row(k), k*width; len(row) > 0; at += panels.Stride {
			row = row[copy(p.data[at:at+width], row):]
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
func MulAdd(dst, a Matrix, b *Packed) { b.Mul(dst, dst, a) }

// Mul sets dst to start + a·p. Those two may be the same, and may be [Padded] with more columns.
func (p *Packed) Mul(dst, start, a Matrix) {
	require(a.fits() && a.Rows == dst.Rows && a.Cols == p.rows && dst.Cols >= p.cols && dst.Cols <= Padded(p.cols))
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	width, whole := active.panelCols, a.Rows/tileRows*tileRows
	for first := 0; first < a.Cols; first, start = first+maxDepth, dst {
		part := a.Columns(first, min(first+maxDepth, a.Cols))
		last := Of(s.lastRows[:], tileRows, part.Cols)
		if whole < a.Rows {
			for i := whole; i < a.Rows; i++ {
				copy(last.Row(i-whole), part.Row(i))
			}
			last.Slice(a.Rows-whole, tileRows).Fill(nil)
		}
		s.eachTile(dst, start, part.Cols*width, func(t *tile) {
			left, stride := last.Data, last.Stride
			if t.row < whole {
				left, stride = part.Data[t.row*part.Stride:], part.Stride
			}
			panel := p.data[(t.panel*p.rows+first)*width:][:part.Cols*width]
			active.mulFloats(t.dst, t.dstStride, t.start, t.startStride, left, stride, panel)
		})
	}
}

// A tile is one call of a kernel.
type tile struct {
	dst, start             []float32
	dstStride, startStride int
	row, panel             int
}

// A scratch stands in for the tiles that overhang a matrix.
type scratch struct {
	tile      tile
	overhang  [tileRows * maxPanelCols]float32
	lastRows  [tileRows * maxDepth]float32
	quantised []uint32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// eachTile has multiply make every tile of dst, given the size of a panel.
func (s *scratch) eachTile(dst, start Matrix, panelWords int, multiply func(*tile)) {
	require(dst.fits() && start.fits() && dst.Rows == start.Rows && dst.Cols == start.Cols)
	t, width := &s.tile, active.panelCols
	panels, strip := (dst.Cols+width-1)/width, max(1, stripWords/panelWords)
	for first := 0; first < panels; first += strip {
		for t.row = 0; t.row < dst.Rows; t.row += tileRows {
			for t.panel = first; t.panel < min(first+strip, panels); t.panel++ {
				col := t.panel * width
				to, from := dst.Data[t.row*dst.Stride+col:], start.Data[t.row*start.Stride+col:]
				rows, cols := min(tileRows, dst.Rows-t.row), min(width, dst.Cols-col)
				if rows == tileRows && cols == width {
					t.dst, t.dstStride, t.start, t.startStride = to, dst.Stride, from, start.Stride
					multiply(t)
					continue
				}
				t.dst, t.dstStride, t.start, t.startStride = s.overhang[:], width, s.overhang[:], width
				clear(s.overhang[:tileRows*width])
				for i := range rows {
					copy(s.overhang[i*width:], from[i*start.Stride:][:cols])
				}
				multiply(t)
				for i := range rows {
					copy(to[i*dst.Stride:][:cols], s.overhang[i*width:])
				}
			}
		}
	}
	*t = tile{} // so that the pool keeps no matrix alive
}
