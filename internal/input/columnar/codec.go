package columnar

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
})

// decompress fills page exactly, however much packed would expand to.
func decompress(codec format.CompressionCodec, page, packed []byte) (err error) {
	if len(page) == 0 {
		return nil
	}
	var n int
	switch codec {
	case format.Uncompressed:
		n = copy(page, packed)
	case format.Snappy:
		if n, err = snappy.DecodedLen(packed); n == len(page) {
			_, err = snappy.Decode(page, packed)
		}
	case format.Lz4Raw:
		n, err = lz4.UncompressBlock(packed, page)
	case format.Brotli:
		n, err = io.ReadFull(brotli.NewReader(bytes.NewReader(packed)), page)
	case format.Gzip:
		var r *gzip.Reader
		if r, err = gzip.NewReader(bytes.NewReader(packed)); err == nil {
			n, err = io.ReadFull(r, page)
		}
	case format.Zstd:
		var d *zstd.Decoder
		if d, err = zstdDecoder(); err == nil {
			packed, err = d.DecodeAll(packed, page[:0:len(page)])
			n = copy(page, packed)
		}
	default:
		return fmt.Errorf("the %v codec is not supported: write the file with snappy or zstd", codec)
	}
	if err != nil || n != len(page) {
		return fmt.Errorf("%w: a %v page does not expand to its stated size", errDamaged, codec)
	}
	return nil
}

// unpackRuns fills out from Parquet's hybrid of repeated and bit-packed runs.
func unpackRuns[T byte | uint32](out []T, data []byte, width int) error {
	for len(out) > 0 {
		header, n := binary.Uvarint(data)
		if n <= 0 || header > 1<<32 || width > 32 {
			return errDamaged
		}
		data = data[n:]
		count, size := int(header>>1), (width+7)/8
		packed := header&1 == 1
		if packed {
			count, size = 8*count, count*width
		}
		run := out[:min(count, len(out))]
		if packed && len(data) < (len(run)*width+7)/8 || !packed && len(data) < size {
			return errDamaged
		}
		if packed {
			unpackBits(run, data, width)
		} else if len(run) > 0 {
			unpackBits(run[:1], data, width)
			for done := 1; done < len(run); done *= 2 {
				copy(run[done:], run[:done])
			}
		}
		out, data = out[len(run):], data[min(size, len(data)):]
	}
	return nil
}

// unpackBits reads values of up to 32 bits, lowest bit first. data holds them all.
func unpackBits[T byte | uint32](out []T, data []byte, width int) {
	mask := uint64(1)<<width - 1
	for i := range out {
		bit := uint(i * width)
		word := data[bit/8:]
		if len(word) < 8 {
			var padded [8]byte
			copy(padded[:], word)
			word = padded[:]
		}
		out[i] = T(binary.LittleEndian.Uint64(word) >> (bit % 8) & mask)
	}
}
