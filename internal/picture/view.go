package picture

import (
	"image"
	"image/color"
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

// At is the plain twin of read.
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

// read fills row with the pixels from (x, y) rightwards.
func (v view) read(row []pixel, x, y int) {
	p, step := v.locate(x, y), v.right
	switch src := v.source.(type) {
	case *image.YCbCr:
		readYCbCr(row, src, p, step)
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
	case image.RGBA64Image:
		for i := range row {
			row[i] = onWhite(src.RGBA64At(p.X, p.Y).RGBA())
			p = p.Add(step)
		}
	default:
		for i := range row {
			row[i] = onWhite(src.At(p.X, p.Y).RGBA())
			p = p.Add(step)
		}
	}
}

func readYCbCr(row []pixel, src *image.YCbCr, p, step image.Point) {
	// The colour changes only where a new chroma sample starts.
	var dr, dg, db int32
	luma, at, next, last := src.Y, src.YOffset(p.X, p.Y), step.X+src.YStride*step.Y, -1
	for i := range row {
		if c := src.COffset(p.X, p.Y); c != last {
			cb, cr := int32(src.Cb[c])-128, int32(src.Cr[c])-128
			dr, dg, db, last = 91881*cr, -22554*cb-46802*cr, 116130*cb, c
		}
		y := int32(luma[at]) * 0x10101
		row[i] = pixelOf(clip((y+dr)>>16), clip((y+dg)>>16), clip((y+db)>>16))
		at, p = at+next, p.Add(step)
	}
}
