package picture

import (
	"image"
	"math"
	"math/bits"
)

// Stored collections hold these descriptors, so nothing here may change. The counts are
// integers, and so the same on every processor.
const (
	histogramSide = 192

	hues, saturations, values = 12, 3, 3
	greys                     = 8
	colourBins                = hues*saturations*values + greys

	patternBins = 2 * 10 // at low and high contrast
	radii       = 3      // of 1, 2 and 4 pixels

	directions, strengths = 8, 4
	edgeBins              = directions*strengths + 1

	// HistogramLen is the length of a Histogram.
	HistogramLen = colourBins + radii*patternBins + edgeBins
)

// Histogram describes an image's colours and textures as a unit vector for cosine
// search. It joins the square roots of three histograms: HSV colours, local binary
// patterns and gradients. The image must not be empty.
func Histogram(img image.Image) []float32 {
	const n = histogramSide
	small := viewOf(img).toward(n, n).resize(n, n, image.Rect(0, 0, n, n))
	var (
		grey     [n * n]int
		colours  [colourBins]int
		patterns [radii * patternBins]int
		edges    [edgeBins]int
	)
	for i := range grey {
		r, g, b := int(small.Pix[4*i]), int(small.Pix[4*i+1]), int(small.Pix[4*i+2])
		grey[i] = (77*r + 150*g + 29*b + 128) >> 8
		colours[colourBin(r, g, b)]++
	}
	const margin = 1 << (radii - 1)
	for y := margin; y < n-margin; y++ {
		for at := y*n + margin; at < (y+1)*n-margin; at++ {
			for i := range radii {
				patterns[i*patternBins+patternBin(grey[:], at, 1<<i)]++
			}
			edges[edgeBin(grey[at+1]-grey[at-1], grey[at+n]-grey[at-n])]++
		}
	}
	out := make([]float32, 0, HistogramLen)
	out = appendRoots(out, colours[:], 1, 5)
	out = appendRoots(out, patterns[:], 2, 5)
	return appendRoots(out, edges[:], 2, 5)
}

// appendRoots appends a histogram that makes up share/of of the vector's squared length.
func appendRoots(out []float32, counts []int, share, of int) []float32 {
	total := 0
	for _, count := range counts {
		total += count
	}
	for _, count := range counts {
		out = append(out, float32(math.Sqrt(float64(count*share)/float64(total*of))))
	}
	return out
}

func colourBin(r, g, b int) int {
	value := max(r, g, b)
	chroma := value - min(r, g, b)
	if chroma < 12 || 10*chroma < value { // too pale or dark to have a hue
		return value * greys / 256
	}
	var hue int // of a turn of 6*chroma
	switch value {
	case r:
		hue = 6*chroma + g - b
	case g:
		hue = 2*chroma + b - r
	default:
		hue = 4*chroma + r - g
	}
	hue = (hue*hues + 3*chroma) / (6 * chroma) % hues // pure colours lie mid-bin
	return greys + (hue*saturations+chroma*saturations/(value+1))*values + value*values/256
}

// patternBin is Ojala, Pietikäinen and Mäenpää's rotation-invariant uniform pattern of
// the eight pixels at a radius: the length of the brighter arc, or 9 if it is broken.
func patternBin(grey []int, at, radius int) int {
	const n, noise, sharp = histogramSide, 2, 8 * 12
	var brighter uint8
	contrast := 0
	for i, step := range [8]int{1, n + 1, n, n - 1, -1, -n - 1, -n, -n + 1} {
		d := grey[at+step*radius] - grey[at]
		if d > noise {
			brighter |= 1 << i
		}
		contrast += max(d, -d)
	}
	bin := 9
	if bits.OnesCount8(brighter^bits.RotateLeft8(brighter, 1)) <= 2 {
		bin = bits.OnesCount8(brighter)
	}
	if contrast >= sharp {
		bin += patternBins / 2
	}
	return bin
}

// edgeBin sorts a gradient by its strength and its direction, to 22.5° in a half turn.
func edgeBin(dx, dy int) int {
	x, y := max(dx, -dx), max(dy, -dy)
	strength := min(bits.Len(uint(x+y)/6), strengths)
	if strength == 0 {
		return 0
	}
	direction := 0
	for _, tangent := range [...]int{199, 668, 1497, 5027} { // of 11.25°, 33.75°..., in thousandths
		if 1000*y > tangent*x {
			direction++
		}
	}
	if dx*dy < 0 {
		direction = (directions - direction) % directions
	}
	return 1 + (strength-1)*directions + direction
}
