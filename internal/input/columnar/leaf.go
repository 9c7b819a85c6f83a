package columnar

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A leaf is a cursor over the pages of one physical column. Each entry has two
// levels: where it repeats (0 starts a row), and how much of its path is not null.
type leaf struct {
	file           *File
	typ            parquet.Type
	index          int
	maxRep, maxDef byte

	groups []format.RowGroup // not yet started
	codec  format.CompressionCodec
	at     int64 // of the next page
	left   int64 // entries of this row group, after the current page

	rep, def         []byte
	indexes          []uint32 // into the dictionary, if the page uses it
	page, dictionary values
	entry, value     int // the next of each in the page
}

// more reports whether an entry is left, and loads its page.
func (l *leaf) more() (bool, error) {
	for l.entry == len(l.def) {
		if l.left > 0 {
			if err := l.readPage(); err != nil {
				return false, err
			}
			continue
		}
		if len(l.groups) == 0 {
			return false, nil
		}
		chunk := &l.groups[0].Columns[l.index].MetaData
		l.groups, l.codec, l.at, l.left = l.groups[1:], chunk.Codec, chunk.DataPageOffset, chunk.NumValues
		if chunk.DictionaryPageOffset > 0 {
			l.at = min(l.at, chunk.DictionaryPageOffset)
		}
		l.dictionary.count = 0
	}
	return true, nil
}

// need loads an entry that the footer says is there.
func (l *leaf) need() error {
	more, err := l.more()
	if !more && err == nil {
		err = fmt.Errorf("%w: it has fewer rows than the footer says", errDamaged)
	}
	return err
}

// take returns the bytes of the next value, which are valid until the next page.
func (l *leaf) take() []byte {
	l.value++
	if len(l.indexes) > 0 {
		return l.dictionary.at(int(l.indexes[l.value-1]))
	}
	return l.page.at(l.value - 1)
}

// appendValues takes n values of a fixed width.
func (l *leaf) appendValues(dst []byte, n int) []byte {
	from := l.value
	l.value += n
	if len(l.indexes) == 0 {
		return append(dst, l.page.data[from*l.page.width:l.value*l.page.width]...)
	}
	data, width := l.dictionary.data, l.dictionary.width
	for _, i := range l.indexes[from:l.value] {
		if word := data[int(i)*width:]; width == 4 { // four times as fast as a copy of any length
			dst = binary.LittleEndian.AppendUint32(dst, binary.LittleEndian.Uint32(word))
		} else {
			dst = append(dst, word[:width]...)
		}
	}
	return dst
}

// readPacked reads the next page as it is stored, into the file's buffer.
func (l *leaf) readPacked() (header format.PageHeader, err error) {
	f := l.file
	rest := io.NewSectionReader(f.data, l.at, f.data.Size()-l.at)
	f.headers.Reset(rest)
	if err := decodeHeader(f.headers, &header); err != nil {
		return header, err
	}
	read, _ := rest.Seek(0, io.SeekCurrent)
	l.at += read - int64(f.headers.Buffered()) + int64(header.CompressedPageSize)
	if err := resize(f, &f.packed, int(header.CompressedPageSize)); err != nil {
		return header, err
	}
	if _, err := io.ReadFull(f.headers, f.packed); err != nil {
		return header, fmt.Errorf("%w: reading a page: %s", errDamaged, err.Error())
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(f.packed) {
		return header, fmt.Errorf("%w: a page fails its checksum", errDamaged)
	}
	return header, nil
}

func (l *leaf) readPage() (err error) {
	defer recoverDamage(&err) // also for the slice bounds that a header gives
	header, err := l.readPacked()
	if err != nil {
		return err
	}
	size, packed := int(header.UncompressedPageSize), slices.Clip(l.file.packed)
	switch header.Type {
	case format.DictionaryPage:
		data, err := l.dictionary.expand(l, l.codec, packed, size)
		if err != nil {
			return err
		}
		return l.dictionary.decode(l, format.Plain, data, int(header.DictionaryPageHeader.V.NumValues))
	case format.DataPage:
		h := &header.DataPageHeader.V
		data, err := l.page.expand(l, l.codec, packed, size)
		if err != nil {
			return err
		}
		if l.maxRep > 0 && h.RepetitionLevelEncoding != format.RLE || l.maxDef > 0 && h.DefinitionLevelEncoding != format.RLE {
			return fmt.Errorf("%w, or uses the obsolete BIT_PACKED levels", errDamaged)
		}
		rep, data := cutLevels(data, l.maxRep)
		def, data := cutLevels(data, l.maxDef)
		return l.decode(int(h.NumValues), rep, def, h.Encoding, data)
	case format.DataPageV2:
		h, codec := &header.DataPageHeaderV2.V, l.codec
		if h.IsCompressed.Valid && !h.IsCompressed.V {
			codec = format.Uncompressed
		}
		middle := int(h.RepetitionLevelsByteLength)
		end := middle + int(h.DefinitionLevelsByteLength)
		data, err := l.page.expand(l, codec, packed[end:], size-end)
		if err != nil {
			return err
		}
		return l.decode(int(h.NumValues), packed[:middle], packed[middle:end], h.Encoding, data)
	}
	return fmt.Errorf("%w: a page has the type %d", errDamaged, header.Type)
}

// cutLevels splits off runs that follow their length, and are absent if all are 0.
func cutLevels(data []byte, highest byte) (runs, rest []byte) {
	if highest == 0 {
		return nil, data
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:]
}

func (l *leaf) levels(out *[]byte, n int, runs []byte, highest byte) error {
	if err := resize(l.file, out, n); err != nil || highest == 0 {
		return err
	}
	return unpackRuns(*out, runs, bits.Len8(highest))
}

func (l *leaf) decode(entries int, rep, def []byte, encoding format.Encoding, data []byte) error {
	if l.left -= int64(entries); l.left < 0 {
		return fmt.Errorf("%w: a page has more values than the footer says", errDamaged)
	}
	if err := l.levels(&l.rep, entries, rep, l.maxRep); err != nil {
		return err
	}
	if err := l.levels(&l.def, entries, def, l.maxDef); err != nil {
		return err
	}
	l.entry, l.value, l.indexes = 0, 0, l.indexes[:0]
	count := bytes.Count(l.def, []byte{l.maxDef})
	if count == 0 || encoding != format.RLEDictionary && encoding != format.PlainDictionary { //nolint:staticcheck // older files have it
		return l.page.decode(l, encoding, data, count)
	}
	if err := resize(l.file, &l.indexes, count); err != nil {
		return err
	}
	if err := unpackRuns(l.indexes, data[1:], int(data[0])); err != nil {
		return err
	}
	if int(slices.Max(l.indexes)) >= l.dictionary.count {
		return fmt.Errorf("%w: a value is not in its dictionary", errDamaged)
	}
	return nil
}
