package picture

import "image"

// Photographs are YCbCr, and converting them costs more than scaling them. So red, green
// and blue are computed at once, in three 16-bit lanes of a word. A lane has six bits
// after the point and is raised by 256, so that it is never negative.
const (
	lanes    = 1 | 1<<16 | 1<<32
	fraction = 6
)

// fromCb and fromCr hold what each chroma sample adds to the lanes, by JFIF's formulas.
var fromCb, fromCr = func() (cb, cr [256]int64) {
	for i := range int64(256) {
		times := func(millionths int64) int64 { return (i - 128) * millionths << fraction / 1e6 }
		cb[i] = times(-344136)<<16 + times(1772000)<<32 + lanes*(256<<fraction+1<<(fraction-1))
		cr[i] = times(1402000) + times(-714136)<<16
	}
	return cb, cr
}()

// chromaShifts holds, for each ratio, the logarithms of a chroma sample's width and height.
var chromaShifts = map[image.YCbCrSubsampleRatio][2]uint{
	image.YCbCrSubsampleRatio444: {0, 0}, image.YCbCrSubsampleRatio440: {0, 1},
	image.YCbCrSubsampleRatio422: {1, 0}, image.YCbCrSubsampleRatio420: {1, 1},
	image.YCbCrSubsampleRatio411: {2, 0}, image.YCbCrSubsampleRatio410: {2, 1},
}

// readYCbCr fills row with pixels from p on, a step apart along one axis, and reports
// whether it could.
func readYCbCr(row []pixel, src *image.YCbCr, p, step image.Point) bool {
	shifts, known := chromaShifts[src.SubsampleRatio]
	if !known || src.Rect.Min != (image.Point{}) {
		return false
	}
	// Each pixel holds its luma, and then its colour: two short loops fit the registers.
	luma, at, next := src.Y, src.YOffset(p.X, p.Y), step.X+src.YStride*step.Y
	for i := range row {
		row[i].g = int64(luma[at])
		at += next
	}
	if step.Y == 0 {
		start := src.COffset(0, p.Y)
		addChroma(row, src.Cb[start:], src.Cr[start:], p.X, step.X, shifts[0], 1)
	} else {
		start := src.COffset(p.X, 0)
		addChroma(row, src.Cb[start:], src.Cr[start:], p.Y, step.Y, shifts[1], src.CStride)
	}
	return true
}

func addChroma(row []pixel, cb, cr []byte, at, step int, shift uint, stride int) {
	cr = cr[:len(cb)]
	for i := range row {
		c := at >> (shift & 3) * stride
		v := (fromCb[cb[c]]+fromCr[cr[c]])>>fraction + row[i].g*lanes
		// Bit 8 of a lane is set if it is in range, and bit 9 if it is above.
		inside, above := v>>8&lanes, v>>9&lanes
		v = v&(inside*255) | above*255
		row[i] = pixel{v & (255 | 255<<32), v >> 16 & 255}
		at += step
	}
}
