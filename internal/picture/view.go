package picture

import (
	"image"
	"image/color"
	"iter"
)

// A view shows an image turned, mirrored or thinned, and laid on white, without copying it.
type view struct {
	source        image.Image
	width, height int
	origin        image.Point // the source's pixel at the view's top left
	right, down   image.Point // the steps in the source for one step in the view
}

func viewOf(img image.Image) view {
	if v, ok := img.(view); ok {
		return v
	}
	b := img.Bounds()
	return view{img, b.Dx(), b.Dy(), b.Min, image.Pt(1, 0), image.Pt(0, 1)}
}

// upright undoes an EXIF orientation, and ignores any value but 2 to 8.
func (v view) upright(orientation uint16) view {
	switch orientation {
	case 2, 3, 7, 8:
		v.origin, v.right = v.locate(v.width-1, 0), v.right.Mul(-1)
	}
	switch orientation {
	case 3, 4, 6, 7:
		v.origin, v.down = v.locate(0, v.height-1), v.down.Mul(-1)
	}
	switch orientation {
	case 5, 6, 7, 8:
		v.width, v.height, v.right, v.down = v.height, v.width, v.down, v.right
	}
	return v
}

// thinned keeps one column in nx and one row in ny, which must not exceed the view's size.
func (v view) thinned(nx, ny int) view {
	return view{v.source, v.width / nx, v.height / ny, v.locate(nx/2, ny/2), v.right.Mul(nx), v.down.Mul(ny)}
}

func (v view) locate(x, y int) image.Point { return v.origin.Add(v.right.Mul(x)).Add(v.down.Mul(y)) }

func (v view) ColorModel() color.Model { return color.RGBAModel }
func (v view) Bounds() image.Rectangle { return image.Rect(0, 0, v.width, v.height) }

// At is the plain twin of read, though it may round a YCbCr colour the other way.
func (v view) At(x, y int) color.Color {
	if !image.Pt(x, y).In(v.Bounds()) {
		return color.RGBA{}
	}
	p := v.locate(x, y)
	return onWhite(v.source.At(p.X, p.Y).RGBA()).color()
}

func onWhite(r, g, b, a uint32) pixel {
	white := 0xffff - a
	return pixelOf(uint8((r+white)>>8), uint8((g+white)>>8), uint8((b+white)>>8))
}

// rows yields the rows of a part of the view, each valid until the next. Those of a
// turned image are its source's columns, so they are read in tiles, to stay in the cache.
func (v view) rows(part image.Rectangle) iter.Seq2[int, []pixel] {
	return func(yield func(int, []pixel) bool) {
		width, tile := part.Dx(), image.Pt(part.Dx(), 1)
		if v.right.Y != 0 {
			tile = image.Pt(128, 16)
		}
		band := make([]pixel, width*tile.Y)
		for top := part.Min.Y; top < part.Max.Y; top += tile.Y {
			height := min(tile.Y, part.Max.Y-top)
			for x := 0; x < width; x += tile.X {
				for y := range height {
					v.read(band[y*width:][x:min(x+tile.X, width)], part.Min.X+x, top+y)
				}
			}
			for y := range height {
				if !yield(top+y, band[y*width:][:width]) {
					return
				}
			}
		}
	}
}

// read fills row with the pixels from (x, y) rightwards.
func (v view) read(row []pixel, x, y int) {
	p, step := v.locate(x, y), v.right
	switch src := v.source.(type) {
	case *image.YCbCr:
		if !readYCbCr(row, src, p, step) {
			readAny(row, src, p, step)
		}
	case *image.RGBA:
		at, next := src.PixOffset(p.X, p.Y), 4*step.X+src.Stride*step.Y
		for i := range row {
			c := src.Pix[at : at+4]
			white := 255 - c[3]
			row[i] = pixelOf(c[0]+white, c[1]+white, c[2]+white)
			at += next
		}
	case *image.NRGBA:
		at, next := src.PixOffset(p.X, p.Y), 4*step.X+src.Stride*step.Y
		for i := range row {
			c := src.Pix[at : at+4]
			if row[i] = pixelOf(c[0], c[1], c[2]); c[3] != 255 {
				row[i] = onWhite(color.NRGBA{c[0], c[1], c[2], c[3]}.RGBA())
			}
			at += next
		}
	default:
		readAny(row, src, p, step)
	}
}

func readAny(row []pixel, src image.Image, p, step image.Point) {
	direct, ok := src.(image.RGBA64Image) // which allocates nothing
	for i := range row {
		if ok {
			row[i] = onWhite(direct.RGBA64At(p.X, p.Y).RGBA())
		} else {
			row[i] = onWhite(src.At(p.X, p.Y).RGBA())
		}
		p = p.Add(step)
	}
}
