package picture

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func noisyImages(r image.Rectangle) []image.Image {
	random := rand.NewChaCha8([32]byte{})
	nrgba, rgba, deep, cmyk := image.NewNRGBA(r), image.NewRGBA(r), image.NewNRGBA64(r), image.NewCMYK(r)
	grey, paletted := image.NewGray(r), image.NewPaletted(r, palette.Plan9)
	images := []image.Image{nrgba, rgba, deep, cmyk, grey, paletted, moved{nrgba, image.Pt(-9, 2)}}
	planes := [][]byte{nrgba.Pix, deep.Pix, cmyk.Pix, grey.Pix, paletted.Pix}
	for ratio := range image.YCbCrSubsampleRatio410 + 1 {
		img := image.NewYCbCr(r, ratio)
		images, planes = append(images, img), append(planes, img.Y, img.Cb, img.Cr)
	}
	for _, plane := range planes {
		_, _ = random.Read(plane)
	}
	draw.Draw(rgba, r, nrgba, r.Min, draw.Src)
	return images
}

func TestReadEqualsAt(t *testing.T) {
	for _, r := range []image.Rectangle{image.Rect(0, 0, 21, 135), image.Rect(3, 5, 30, 41), image.Rect(-7, -3, 11, 12)} {
		for _, img := range noisyImages(r) {
			tolerance := 0
			if img.ColorModel() == color.YCbCrModel {
				tolerance = 1
			}
			for orientation := range uint16(8) {
				whole := viewOf(img).upright(orientation + 1)
				for _, v := range []view{whole, whole.thinned(3, 2)} {
					for y, row := range v.rows(image.Rect(1, 1, v.width, v.height)) {
						for x, p := range row {
							if want := v.At(x+1, y); distance(p.color(), want) > tolerance || p != pixelOf(p.color().R, p.color().G, p.color().B) {
								t.Fatalf("%T %v, orientation %d, at %d,%d: %v, not %v", img, r, orientation+1, x+1, y, p.color(), want)
							}
						}
					}
				}
			}
		}
	}
}

// plainScale scales an image's width in floating point, and transposes it.
func plainScale(img image.Image, width int) image.Image {
	from := img.Bounds().Size()
	out, scale := image.NewRGBA(image.Rect(0, 0, from.Y, width)), float64(from.X)/float64(width)
	for y := range from.Y {
		for x := range width {
			var r, g, b, total float64
			for i := range from.X {
				c, w := img.At(i, y).(color.RGBA), cubic((float64(i)+0.5-(float64(x)+0.5)*scale)/max(scale, 1))
				r, g, b, total = r+w*float64(c.R), g+w*float64(c.G), b+w*float64(c.B), total+w
			}
			level := func(sum float64) uint8 { return clip(int32(math.Round(sum / total))) }
			out.SetRGBA(y, x, color.RGBA{level(r), level(g), level(b), 255})
		}
	}
	return out
}

func TestResizeEqualsPlain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		side := func() int { return 1 + random.IntN(1+random.IntN(60)) }
		v, w, h := viewOf(noisyImages(image.Rect(0, 0, side(), side()))[0]), side(), side()
		part := image.Rect(random.IntN(w), random.IntN(h), w, h)
		want := viewOf(plainScale(plainScale(v, w), h).(*image.RGBA).SubImage(part))
		if d := difference(v.resize(w, h, part), want); d > 1 {
			t.Errorf("%v to %v of %d×%d is off by %d levels", v.Bounds(), part, w, h, d)
		}
	}
}

func subsampled(img *image.RGBA, ratio image.YCbCrSubsampleRatio) *image.YCbCr {
	out := image.NewYCbCr(img.Rect, ratio)
	for y := range img.Rect.Dy() {
		for x := range img.Rect.Dx() {
			c, at := img.RGBAAt(x, y), out.COffset(x, y)
			out.Y[out.YOffset(x, y)], out.Cb[at], out.Cr[at] = color.RGBToYCbCr(c.R/2+64, c.G/2+64, c.B/2+64)
		}
	}
	return out
}

func TestHalvingChangesLittle(t *testing.T) {
	for ratio := range image.YCbCrSubsampleRatio440 + 1 {
		img := subsampled(scene(404, 300), ratio)
		for orientation := range uint16(8) {
			v, part := viewOf(img).upright(orientation+1), image.Rect(0, 0, 18, 18)
			halved := v.toward(18, 18)
			if d := difference(halved.resize(18, 18, part), v.resize(18, 18, part)); d > 2 || halved.width != v.width/4 {
				t.Errorf("%v, orientation %d: %v is off by %d levels", ratio, orientation+1, halved.Bounds(), d)
			}
		}
	}
}

// counting is a white image that counts the pixels read.
type counting struct {
	image.Image
	reads *int
}

func (c counting) At(int, int) color.Color { *c.reads++; return color.White }

func TestSquareReadsOnlyItsCrop(t *testing.T) {
	for _, r := range []image.Rectangle{image.Rect(0, 0, 1, 100_000), image.Rect(0, 0, 100_000, 1)} {
		reads := 0
		square := Square(counting{r, &reads}, 256, 224)
		if reads > 6 || len(square.Pix) != 224*224*4 || bytes.Count(square.Pix, []byte{255}) != len(square.Pix) {
			t.Errorf("%v: read %d pixels for %v", r, reads, square.Rect)
		}
	}
}

func TestThumbnail(t *testing.T) {
	for from, want := range map[image.Point]image.Point{{2000, 1500}: {192, 144}, {30, 50}: {30, 50}, {1, 100_000}: {1, 192}} {
		original := scene(from.X, from.Y)
		data := Thumbnail(original)
		img, err := jpeg.Decode(bytes.NewReader(data))
		if err != nil || img.Bounds().Size() != want || len(data) > 10<<10 {
			t.Fatalf("%v: %d bytes, %v", from, len(data), err)
		}
		if d := difference(Square(img, 1, 1), Square(original, 1, 1)); from.X > 1 && d > 4 {
			t.Errorf("%v: the colour is off by %d levels", from, d)
		}
	}
}

func TestHistogramIsPinned(t *testing.T) {
	noise := noisyImages(image.Rect(0, 0, 200, 100))[9]
	large := subsampled(scene(1600, 1600), image.YCbCrSubsampleRatio420)
	data, _ := binary.Append(nil, binary.LittleEndian, slices.Concat(Histogram(scene(500, 333)), Histogram(noise), Histogram(large)))
	if got := fmt.Sprintf("%d %x", len(data)/12, sha256.Sum256(data)); got != "209 cccaaf2834ac481f6e6352292d3b4a80a62e68e5daa14aa9140c1638fe2d35d5" {
		t.Errorf("got %s: stored collections depend on the old value", got)
	}
}

func TestHistogramIgnoresSize(t *testing.T) {
	cosine := func(a, b image.Image) (sum float64) {
		other := Histogram(b)
		for i, x := range Histogram(a) {
			sum += float64(x * other[i])
		}
		return sum
	}
	img, dot := scene(1024, 768), scene(1, 1)
	if same, scaled, unlike := cosine(dot, dot), cosine(img, scene(512, 512)), cosine(img, dot); math.Abs(same-1) > 1e-6 || scaled < 0.99 || unlike > 0.7 {
		t.Errorf("cosines: %v with itself, %v scaled, %v with another", same, scaled, unlike)
	}
}

func BenchmarkPhotograph(b *testing.B) {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, scene(4032, 3024), &jpeg.Options{Quality: 95})
	img, _ := Decode(file.Bytes())
	turned := viewOf(img).upright(6)
	for name, job := range map[string]func(){
		"decode":        func() { _, _ = Decode(file.Bytes()) },
		"square":        func() { Square(img, 256, 224) },
		"square turned": func() { Square(turned, 256, 224) },
		"thumbnail":     func() { Thumbnail(turned) },
		"histogram":     func() { Histogram(img) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				job()
			}
		})
	}
}
