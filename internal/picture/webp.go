package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"io"
	"math"
	"slices"

	"golang.org/x/image/riff"
	"golang.org/x/image/webp"
)

// decodeWebP adds to the library what it leaves out: animations, and true colours.
func decodeWebP(r io.Reader) (image.Image, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	still, at, err := firstFrame(data)
	if err != nil {
		return nil, err
	}
	img, err := webp.Decode(bytes.NewReader(still))
	switch img := img.(type) {
	case *image.YCbCr:
		widenRange(img)
	case *image.NYCbCrA:
		widenRange(&img.YCbCr)
	}
	if err != nil || at == (image.Point{}) {
		return img, err
	}
	return moved{img, at}, nil
}

// firstFrame returns a WebP's first frame as a file of its own, and its place on the
// canvas. The layout is that of RFC 9649, section 2.7.
func firstFrame(data []byte) (still []byte, at image.Point, err error) {
	const animated, transparent = 1 << 1, 1 << 4
	if len(data) < 30 || string(data[12:16]) != "VP8X" || data[20]&animated == 0 {
		return data, at, nil
	}
	frame := webpChunk(data, "ANMF")
	if len(frame) < 24 {
		return nil, at, io.ErrUnexpectedEOF
	}
	pair := func(b []byte) image.Point {
		return image.Pt(int(b[0])|int(b[1])<<8|int(b[2])<<16, int(b[3])|int(b[4])<<8|int(b[5])<<16)
	}
	at = pair(frame).Mul(2)
	if last, limit := at.Add(pair(frame[6:])), pair(data[24:]); last.X > limit.X || last.Y > limit.Y {
		return nil, at, errors.New("a frame lies outside the canvas")
	}
	flags := []byte{0, 0, 0, 0}
	if string(frame[16:20]) == "ALPH" {
		flags[0] = transparent
	}
	still = slices.Concat(data[:20], flags, frame[6:12], frame[16:])
	binary.LittleEndian.PutUint32(still[4:], uint32(len(still)-8))
	return still, at, nil
}

// webpChunk returns the first chunk with a name, or nil if there is no whole one.
func webpChunk(data []byte, name string) []byte {
	_, chunks, err := riff.NewReader(bytes.NewReader(data))
	for err == nil {
		var (
			id    riff.FourCC
			chunk io.Reader
		)
		if id, _, chunk, err = chunks.Next(); err == nil && string(id[:]) == name {
			if content, err := io.ReadAll(chunk); err == nil {
				return content
			}
		}
	}
	return nil
}

// widenRange converts lossy WebP's samples, in which black is 16 and white 235, to the
// full range that image.YCbCr stands for.
func widenRange(img *image.YCbCr) {
	stretch := func(plane []byte, from, to, gain float64) {
		var table [256]byte
		for v := range table {
			table[v] = byte(min(max(math.Round((float64(v)-from)*gain)+to, 0), 255))
		}
		for i, v := range plane {
			plane[i] = table[v]
		}
	}
	stretch(img.Y, 16, 0, 255.0/219)
	stretch(img.Cb, 128, 128, 255.0/224)
	stretch(img.Cr, 128, 128, 255.0/224)
}

// moved is an image at another place.
type moved struct {
	image.Image
	by image.Point
}

func (m moved) Bounds() image.Rectangle { return m.Image.Bounds().Add(m.by) }
func (m moved) At(x, y int) color.Color { return m.Image.At(x-m.by.X, y-m.by.Y) }
