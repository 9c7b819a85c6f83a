package columnar

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

func sample(t testing.TB, options ...parquet.WriterOption) []byte {
	type record struct {
		Vector []float32 `parquet:",list"`
		Name   string    `parquet:",delta"`
		Kind   *string   `parquet:",dict"`
		Count  int64     `parquet:",delta"`
		Flags  map[string]bool
	}
	var file bytes.Buffer
	records := []record{{[]float32{1, 2}, "ab", new("k"), 5, map[string]bool{"x": true}}, {Vector: []float32{3, 4}, Name: "ac"}}
	if err := parquet.Write(&file, records, options...); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func readAll(data []byte) (rows int, err error) {
	f, err := Open(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	for ; err == nil && rows < 1000; rows++ {
		if err = f.Next(); err != nil {
			break
		}
		for _, c := range f.Columns {
			if c.ListOf() == "f4" {
				_, err = c.AppendList(nil, 10)
			} else {
				_, err = c.Value()
			}
			if err != nil {
				return rows, err
			}
		}
	}
	return rows, err
}

func TestDamageNeverDropsRowsInSilence(t *testing.T) {
	clean := sample(t, parquet.DataPageVersion(1))
	if rows, err := readAll(clean); rows != 2 || !errors.Is(err, io.EOF) {
		t.Fatalf("%d rows, %v", rows, err)
	}
	for i := range clean {
		for _, flip := range []byte{0x02, 0x80} {
			data := slices.Clone(clean)
			data[i] ^= flip
			if rows, err := readAll(data); errors.Is(err, io.EOF) && rows != 2 {
				t.Errorf("byte %d ^ %#x: %d rows", i, flip, rows)
			}
		}
	}
}

func TestLyingSizes(t *testing.T) {
	// The footer's schema claims 2^31 - 1 elements.
	_, err := readAll([]byte(Magic + "\x29\xfc\xff\xff\xff\xff\x07" + "\x07\x00\x00\x00" + Magic))
	if err == nil || !strings.Contains(err.Error(), errHeaderTooLarge.Error()) {
		t.Errorf("a huge list: %v", err)
	}
	if err := resize(new(File), new([]uint32), maxHeldBytes/4); err == nil {
		t.Error("a huge page was allocated")
	}
	for _, codec := range []compress.Codec{&parquet.Snappy, &parquet.Zstd, &parquet.Lz4Raw} {
		bomb, _ := codec.Encode(nil, make([]byte, 1<<20))
		if err := decompress(codec.CompressionCodec(), make([]byte, 100), bomb); !errors.Is(err, errDamaged) {
			t.Errorf("%v: %v", codec, err)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(sample(f, parquet.DataPageVersion(1), parquet.Compression(&parquet.Snappy)))
	f.Add(sample(f))
	f.Fuzz(func(_ *testing.T, data []byte) { _, _ = readAll(data) }) // fails by a panic
}
