// Package picture reads users' pictures, and makes from them what encoders and
// search results need: a model's input, a colour and texture descriptor, a thumbnail.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bep/imagemeta"
	"golang.org/x/image/webp"
)

// MaxBytes is the size of the largest file that Decode accepts.
const MaxBytes = 256 << 20

const (
	maxSide   = 250_000
	maxPixels = 100_000_000
	// A camera's JPEG is decoded in one pass, into three bytes a pixel at most.
	// Other kinds can take five times that.
	maxCameraPixels = 210_000_000
)

// Supported reports whether a file's extension is that of a picture that Decode reads.
func Supported(path string) bool {
	return slices.Contains([]string{".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif"}, strings.ToLower(filepath.Ext(path)))
}

type format struct {
	name   string
	magic  string // '?' matches any byte
	config func(io.Reader) (image.Config, error)
	decode func(io.Reader) (image.Image, error) // nil if the format can only be named
	exif   imagemeta.ImageFormat
}

var formats = []format{
	{"JPEG", "\xff\xd8", jpeg.DecodeConfig, jpeg.Decode, imagemeta.JPEG},
	{"PNG", "\x89PNG\r\n\x1a\n", png.DecodeConfig, png.Decode, imagemeta.PNG},
	{"GIF", "GIF8?a", gif.DecodeConfig, gif.Decode, imagemeta.GIF},
	{"WebP", "RIFF????WEBP", webp.DecodeConfig, decodeWebP, imagemeta.WebP},
	{name: "DICOM", magic: strings.Repeat("?", 128) + "DICM"},
	{name: "HEIC", magic: "????ftyphe"},
	{name: "HEIF", magic: "????ftypm?f1"},
	{name: "AVIF", magic: "????ftypavi"},
	{name: "camera raw", magic: "????ftypcrx "},
	{name: "TIFF or camera raw", magic: "II*\x00"},
	{name: "TIFF or camera raw", magic: "MM\x00*"},
	{name: "BMP", magic: "BM????\x00\x00\x00\x00"},
	{name: "JPEG XL", magic: "\xff\x0a"},
	{name: "JPEG XL", magic: "????JXL \r\n"},
	{name: "JPEG 2000", magic: "????jP  \r\n"},
	{name: "Photoshop", magic: "8BPS"},
	{name: "PDF", magic: "%PDF-"},
	{name: "SVG", magic: "<svg"},
	{name: "SVG or other XML", magic: "<?xml"},
}

func (f format) matches(data []byte) bool {
	for i := range len(f.magic) {
		if i == len(data) || f.magic[i] != '?' && f.magic[i] != data[i] {
			return false
		}
	}
	return true
}

// Decode reads a JPEG, PNG, WebP or GIF, or the first frame of an animation. The
// result is upright, opaque (laid on white) and not empty.
func Decode(data []byte) (image.Image, error) {
	i := slices.IndexFunc(formats, func(f format) bool { return f.matches(data) })
	switch {
	case len(data) == 0:
		return nil, errors.New("the file is empty")
	case len(data) > MaxBytes:
		return nil, fmt.Errorf("the file is over the limit of %d MiB for a picture", MaxBytes>>20)
	case i < 0:
		return nil, errors.New("the file is not a JPEG, PNG, WebP or GIF picture")
	case formats[i].decode == nil:
		return nil, fmt.Errorf("the file is %s, which is not supported: convert it to JPEG or PNG", formats[i].name)
	}
	img, err := formats[i].read(data)
	if err != nil {
		return nil, err
	}
	return viewOf(img).upright(orientation(data, formats[i].exif)), nil
}

func (f format) read(data []byte) (img image.Image, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			img, err = nil, f.explain(fmt.Errorf("%v", cause))
		}
	}()
	config, err := f.config(bytes.NewReader(data))
	if err != nil {
		return nil, f.explain(err)
	}
	limit := int64(maxPixels)
	if f.exif == imagemeta.JPEG && config.ColorModel != color.CMYKModel && isBaselineJPEG(data) {
		limit = maxCameraPixels
	}
	switch w, h := config.Width, config.Height; {
	case min(w, h) <= 0:
		return nil, errors.New("the picture has no pixels")
	case max(w, h) > maxSide || int64(w)*int64(h) > limit:
		return nil, fmt.Errorf("the picture is %d×%d, over the limit of %d megapixels or %d pixels a side: scale it down", w, h, limit/1e6, maxSide)
	}
	if img, err = f.decode(bytes.NewReader(data)); err != nil {
		return nil, f.explain(err)
	}
	if planes, ok := img.(*image.YCbCr); ok {
		smoothChroma(planes)
	}
	// A frame of an animation may cover only part of the canvas.
	if whole := image.Rect(0, 0, config.Width, config.Height); img.Bounds() != whole {
		canvas := image.NewRGBA(whole)
		draw.Draw(canvas, whole, img, image.Point{}, draw.Src)
		img = canvas
	}
	return img, nil
}

func (f format) explain(err error) error {
	if errors.As(err, new(jpeg.UnsupportedError)) || errors.As(err, new(png.UnsupportedError)) {
		return fmt.Errorf("this kind of %s is not supported: save it again with another program (%w)", f.name, err)
	}
	return fmt.Errorf("the %s is damaged or cut short (%w)", f.name, err)
}

// isBaselineJPEG reports whether the first frame header is that of a sequential JPEG.
func isBaselineJPEG(data []byte) bool {
	for at := 2; at+4 <= len(data) && data[at] == 0xff; {
		switch marker := data[at+1]; {
		case marker == 0xff: // padding
			at++
		case marker == 0xc0 || marker == 0xc1:
			return true
		case marker == 0xc4 || marker >= 0xdb: // tables and metadata
			at += 2 + int(data[at+2])<<8 + int(data[at+3])
		default:
			return false
		}
	}
	return false
}

// orientation returns a file's EXIF orientation, or 0 if it has none.
func orientation(data []byte, format imagemeta.ImageFormat) (value uint16) {
	if format == imagemeta.WebP { // some programs keep JPEG's prefix, which the library does not expect
		data, format = bytes.TrimPrefix(webpChunk(data, "EXIF"), []byte("Exif\x00\x00")), imagemeta.TIFF
	}
	// Viewers show a picture with damaged metadata as it is stored, and so do we.
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(data), ImageFormat: format, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Namespace == "IFD0" && tag.Tag == "Orientation" },
		HandleTag: func(tag imagemeta.TagInfo) error {
			switch v := tag.Value.(type) {
			case uint16:
				value = v
			case uint32:
				value = uint16(v)
			}
			return imagemeta.ErrStopWalking
		},
	})
	return value
}
