package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"
)

// scene draws gradients, stripes, rings and a grey band.
func scene(w, h int) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, w, h))
	for i := range w * h {
		x, y := i%w*256/w, i/w*256/h
		c := color.RGBA{uint8(x), uint8(y), uint8((x + 2*y) / 16 % 2 * 200), 255}
		if y > 200 {
			c = color.RGBA{uint8(x), uint8(x), uint8(x), 255}
		} else if x > 128 {
			c.B = uint8((x*x + y*y) / 32)
		}
		img.SetRGBA(i%w, i/w, c)
	}
	return img
}

// difference returns the most by which a channel differs, or MaxInt if the sizes do.
func difference(a, b image.Image) (most int) {
	if a.Bounds() != b.Bounds() {
		return math.MaxInt
	}
	for y := range a.Bounds().Dy() {
		for x := range a.Bounds().Dx() {
			most = max(most, distance(a.At(x, y), b.At(x, y)))
		}
	}
	return most
}

func distance(a, b color.Color) (most int) {
	p, q := color.RGBAModel.Convert(a).(color.RGBA), color.RGBAModel.Convert(b).(color.RGBA)
	for _, d := range []int{int(p.R) - int(q.R), int(p.G) - int(q.G), int(p.B) - int(q.B), int(p.A) - int(q.A)} {
		most = max(most, d, -d)
	}
	return most
}

func encoded(img image.Image) (asJPEG, asPNG, asGIF []byte) {
	var j, p, g bytes.Buffer
	_, _, _ = jpeg.Encode(&j, img, nil), png.Encode(&p, img), gif.Encode(&g, img, nil)
	return j.Bytes(), p.Bytes(), g.Bytes()
}

func exif(orientation byte) []byte {
	return append([]byte("MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"), orientation, 0, 0, 0, 0, 0, 0)
}

func pngChunk(name string, content []byte) []byte {
	body := append([]byte(name), content...)
	return binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), body...), crc32.ChecksumIEEE(body))
}

func TestOrientations(t *testing.T) {
	_, file, _ := encoded(&image.Gray{Pix: []byte("abcdef"), Stride: 3, Rect: image.Rect(0, 0, 3, 2)})
	for orientation, want := range []string{"abc def", "abc def", "cba fed", "fed cba", "def abc", "ad be cf", "da eb fc", "fc eb da", "cf be ad", "abc def"} {
		img, err := Decode(slices.Concat(file[:33], pngChunk("eXIf", exif(byte(orientation))), file[33:]))
		if err != nil {
			t.Fatal(err)
		}
		rows := make([]string, img.Bounds().Dy())
		for y := range rows {
			for x := range img.Bounds().Dx() {
				rows[y] += string(rune(img.At(x, y).(color.RGBA).R))
			}
		}
		if got := strings.Join(rows, " "); got != want {
			t.Errorf("orientation %d gave %q, not %q", orientation, got, want)
		}
	}
}

func TestOrientationOfWebP(t *testing.T) {
	for _, content := range [][]byte{exif(6), append([]byte("Exif\x00\x00"), exif(6)...)} {
		n := byte(len(content))
		file := slices.Concat([]byte("RIFF"), []byte{12 + n, 0, 0, 0}, []byte("WEBPEXIF"), []byte{n, 0, 0, 0}, content)
		if got := orientation(file, formats[3].exif); got != 6 {
			t.Errorf("%q gave orientation %d", content, got)
		}
	}
}

func TestFirstFrameOnItsCanvas(t *testing.T) {
	colours := color.Palette{color.Black, color.Transparent}
	first := &image.Paletted{Pix: []byte{0, 1}, Stride: 2, Rect: image.Rect(1, 0, 3, 1), Palette: colours}
	var file bytes.Buffer
	_ = gif.EncodeAll(&file, &gif.GIF{
		Image: []*image.Paletted{first, image.NewPaletted(image.Rect(0, 0, 4, 1), colours)},
		Delay: []int{1, 1}, Config: image.Config{Width: 4, Height: 1},
	})
	img, err := Decode(file.Bytes())
	if err != nil || difference(img, &image.Gray{Pix: []byte{255, 0, 255, 255}, Stride: 4, Rect: image.Rect(0, 0, 4, 1)}) != 0 {
		t.Errorf("got %v, %v", img, err)
	}
}

func TestRefusals(t *testing.T) {
	j, p, g := encoded(scene(40, 30))
	sized := func(kind byte, w, h uint16) []byte {
		file, at := slices.Clone(j), bytes.Index(j, []byte{0xff, 0xc0})
		file[at+1] = kind
		binary.BigEndian.PutUint32(file[at+5:], uint32(h)<<16|uint32(w))
		return file[:bytes.Index(j, []byte{0xff, 0xda})+4]
	}
	strip := slices.Concat(p[:8], pngChunk("IHDR", append([]byte{0, 0x10, 0, 0, 0, 0, 0, 1}, p[24:29]...)), p[33:])
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "empty"},
		{[]byte("<html>Not found</html>"), "not a JPEG, PNG, WebP or GIF"},
		{[]byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00"), "is HEIC"},
		{[]byte("\x00\x00\x00\x18ftypavif"), "is AVIF"},
		{append(append([]byte("II*\x00"), make([]byte, 124)...), "DICM"...), "is DICOM"},
		{j[:len(j)-20], "JPEG is damaged"},
		{p[:len(p)/2], "PNG is damaged"},
		{g[:len(g)-20], "GIF is damaged"},
		{[]byte("RIFF\x20\x00\x00\x00WEBPVP8 "), "WebP is damaged"},
		{sized(0xc0, 16320, 12240), "cut short"}, // so its size was allowed
		{sized(0xc2, 16320, 12240), "over the limit of 100 megapixels"},
		{sized(0xc0, 65000, 65000), "over the limit of 210 megapixels"},
		{sized(0xc0, 0, 5), "no pixels"},
		{sized(0xc9, 40, 30), "kind of JPEG is not supported"},
		{strip, "1048576×1, over the limit"},
	} {
		if _, err := Decode(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, not %q", err, c.want)
		}
	}
}

func TestSupported(t *testing.T) {
	for path, want := range map[string]bool{"a/b.JPG": true, "b.jpeg": true, "c.WebP": true, "d.heic": false, "png": false, "e.gif/f": false} {
		if Supported(path) != want {
			t.Errorf("Supported(%q) is not %v", path, want)
		}
	}
}

// FuzzContainers covers the parsers of our own, which run before any library's checks.
func FuzzContainers(f *testing.F) {
	j, _, _ := encoded(scene(8, 8))
	f.Add(j)
	f.Add([]byte("RIFF\x36\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x02\x00\x00\x00\x09\x00\x00\x09\x00\x00ANMF\x18\x00\x00\x00" + strings.Repeat("\x00", 24)))
	f.Fuzz(func(t *testing.T, data []byte) {
		isBaselineJPEG(data)
		if still, _, err := firstFrame(data); err == nil && len(still) > len(data) {
			t.Errorf("a frame of %d bytes came from %d", len(still), len(data))
		}
	})
}
