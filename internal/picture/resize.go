package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"math"
)

// Square scales an image so that its shorter side is shortest, and returns the side×side
// pixels at its centre, where 0 < side ≤ shortest. They are those of Hugging Face's image
// processors with Pillow's bicubic filter, to about a level. The image must not be empty.
func Square(img image.Image, shortest, side int) *image.RGBA {
	v := viewOf(img)
	short := min(v.width, v.height)
	w, h := shortest*v.width/short, shortest*v.height/short
	return v.toward(w, h).resize(w, h, image.Rect(0, 0, side, side).Add(image.Pt((w-side)/2, (h-side)/2)))
}

const thumbnailSide = 192

// Thumbnail returns a JPEG without metadata, of at most 192 pixels a side. The image
// must not be empty.
func Thumbnail(img image.Image) []byte {
	v := viewOf(img)
	long := max(v.width, v.height, thumbnailSide)
	w, h := max(1, (v.width*thumbnailSide+long/2)/long), max(1, (v.height*thumbnailSide+long/2)/long)
	// Sixteen samples for each pixel are enough for the eye.
	v = v.thinned(max(1, v.width/(4*w)), max(1, v.height/(4*h)))
	var out bytes.Buffer
	// Encoding fails only if writing does, or for 65,536 pixels a side.
	_ = jpeg.Encode(&out, v.resize(w, h, image.Rect(0, 0, w, h)), &jpeg.Options{Quality: 70})
	return out.Bytes()
}

// A pixel is an opaque colour, or a weighted sum of them. Red and blue share a word, 32
// bits apart, so that one multiplication weighs both.
type pixel struct{ rb, g int64 }

// weightBits is the precision of a weight, at which a channel's sum fits an int32.
const weightBits = 22

func pixelOf(r, g, b uint8) pixel { return pixel{int64(r) | int64(b)<<32, int64(g)} }

func (p pixel) color() color.RGBA { return color.RGBA{uint8(p.rb), uint8(p.g), uint8(p.rb >> 32), 255} }

func (p pixel) plus(q pixel, weight int64) pixel { return pixel{p.rb + q.rb*weight, p.g + q.g*weight} }

// rounded turns a sum into a colour.
func (p pixel) rounded() pixel {
	const half = 1 << (weightBits - 1)
	r := int32(p.rb)
	b := int32((p.rb - int64(r)) >> 32)
	return pixelOf(clip((r+half)>>weightBits), clip((int32(p.g)+half)>>weightBits), clip((b+half)>>weightBits))
}

func clip(v int32) uint8 { return uint8(min(max(v, 0), 255)) }

// A window holds the weights of the neighbouring pixels that make one new pixel.
type window struct {
	start   int
	weights []int64
}

func (w window) end() int { return w.start + len(w.weights) }

// windows returns those of pixels first to first+count of a line of from pixels, scaled
// to to pixels. Conversions to float64 forbid fused multiply-adds, so that every
// processor gives the same weights.
func windows(from, to, first, count int) []window {
	scale := float64(from) / float64(to)
	width := max(scale, 1)
	all := make([]window, count)
	var exact []float64
	for i := range all {
		centre := float64((float64(first+i) + 0.5) * scale)
		start, end := max(int(centre-2*width+0.5), 0), min(int(centre+2*width+0.5), from)
		exact = exact[:0]
		sum := 0.0
		for x := start; x < end; x++ {
			weight := cubic(float64((float64(x) - centre + 0.5) * (1 / width)))
			exact, sum = append(exact, weight), sum+weight
		}
		all[i] = window{start, make([]int64, len(exact))}
		for j, weight := range exact {
			all[i].weights[j] = int64(math.Round(weight / sum * (1 << weightBits)))
		}
	}
	return all
}

// cubic is Keys's kernel with a = -1/2.
func cubic(x float64) float64 {
	switch x = math.Abs(x); {
	case x < 1:
		return float64((float64(1.5*x)-2.5)*x*x) + 1
	case x < 2:
		return (float64((float64((x-5)*x)+8)*x) - 4) * -0.5
	}
	return 0
}

// resize returns a part of the view as scaled to w×h, and reads only what that part
// needs. It filters each row, rounds it, and adds it to the new rows that it touches.
func (v view) resize(w, h int, part image.Rectangle) *image.RGBA {
	across, down := windows(v.width, w, part.Min.X, part.Dx()), windows(v.height, h, part.Min.Y, part.Dy())
	left := across[0].start
	narrow, sums := make([]pixel, len(across)), make([]pixel, len(across)*len(down))
	first := 0
	for y, row := range v.rows(image.Rect(left, down[0].start, across[len(across)-1].end(), down[len(down)-1].end())) {
		for x, win := range across {
			narrow[x] = weigh(row[win.start-left:], win.weights).rounded()
		}
		for down[first].end() <= y {
			first++
		}
		for i := first; i < len(down) && down[i].start <= y; i++ {
			sum, weight := sums[i*len(narrow):][:len(narrow)], down[i].weights[y-down[i].start]
			for x, p := range narrow {
				sum[x] = sum[x].plus(p, weight)
			}
		}
	}
	out := image.NewRGBA(image.Rect(0, 0, len(across), len(down)))
	for i, sum := range sums {
		out.SetRGBA(i%len(across), i/len(across), sum.rounded().color())
	}
	return out
}

// weigh is kept out of line so that its loop has the registers to itself.
//
//go:noinline
func weigh(row []pixel, weights []int64) (sum pixel) {
	row = row[:len(weights)]
	for i, weight := range weights {
		sum = sum.plus(row[i], weight)
	}
	return sum
}
