package picture

import "image"

// maxSmoothPixels is the size past which scaling down blurs chroma more than smoothChroma does.
const maxSmoothPixels = 2_000_000

// smoothChroma interpolates a small picture's subsampled colours, as libjpeg and libwebp
// do, where Go repeats them. Models were trained on pictures read that way.
func smoothChroma(img *image.YCbCr) {
	size, shifts := img.Rect.Size(), chromaShifts[img.SubsampleRatio]
	if size.X*size.Y > maxSmoothPixels || shifts[0] != 1 {
		return
	}
	// Each pixel takes three parts of the nearest sample and one of the next, on each axis.
	samples := func(i, n int, shift uint) (near, far int) {
		return i >> shift, min(max(i+(i&1*2-1)*int(shift), 0), n-1) >> shift
	}
	smooth := func(plane []byte) []byte {
		out := make([]byte, size.X*size.Y)
		for y := range size.Y {
			near, far := samples(y, size.Y, shifts[1])
			a, b, row := plane[near*img.CStride:], plane[far*img.CStride:], out[y*size.X:][:size.X]
			for x := range row {
				i, j := samples(x, size.X, 1)
				row[x] = byte((9*int(a[i]) + 3*int(a[j]) + 3*int(b[i]) + int(b[j]) + 8 - x&1) >> 4)
			}
		}
		return out
	}
	img.Cb, img.Cr = smooth(img.Cb), smooth(img.Cr)
	img.CStride, img.SubsampleRatio = size.X, image.YCbCrSubsampleRatio444
}

// toward returns a view for scaling to w×h. A photograph that is to shrink eightfold or
// more is first halved by averaging, which saves most of the work and changes the result
// by about a level. The view must not be thinned.
func (v view) toward(w, h int) view {
	src, ok := v.source.(*image.YCbCr)
	if !ok || v.width < 8*w || v.height < 8*h || v.width%2+v.height%2 != 0 || src.Rect.Min != (image.Point{}) {
		return v
	}
	shifts, known := chromaShifts[src.SubsampleRatio]
	if !known || shifts[0] > 1 {
		return v
	}
	size := src.Rect.Size().Div(2)
	half := &image.YCbCr{
		Y:       halve(src.Y, src.YStride, size, [2]uint{}),
		Cb:      halve(src.Cb, src.CStride, size, shifts),
		Cr:      halve(src.Cr, src.CStride, size, shifts),
		YStride: size.X, CStride: size.X, SubsampleRatio: image.YCbCrSubsampleRatio444, Rect: image.Rectangle{Max: size},
	}
	return view{half, v.width / 2, v.height / 2, v.origin.Div(2), v.right, v.down}.toward(w, h)
}

// halve averages pairs of samples along each axis that is not subsampled already.
// It rounds ties up and down in turn, so that no colour drifts.
func halve(plane []byte, stride int, size image.Point, shifts [2]uint) []byte {
	out, nx, ny := make([]byte, size.X*size.Y), 2>>shifts[0], 2>>shifts[1]
	for y := range size.Y {
		row, upper, lower := out[y*size.X:][:size.X], plane[y*ny*stride:][:size.X*nx], plane[(y*ny+ny-1)*stride:][:size.X*nx]
		switch {
		case nx == 2:
			for x := range row {
				row[x] = byte((uint(upper[2*x]) + uint(upper[2*x+1]) + uint(lower[2*x]) + uint(lower[2*x+1]) + 1 + uint(x&1)) >> 2)
			}
		case ny == 2:
			for x := range row {
				row[x] = byte((uint(upper[x]) + uint(lower[x]) + uint(x&1)) >> 1)
			}
		default:
			copy(row, upper)
		}
	}
	return out
}
