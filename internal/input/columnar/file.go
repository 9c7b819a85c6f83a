// Package columnar reads the columns of a Parquet file, row by row.
//
// parquet-go supplies the schema, the headers and the value encodings. Pages are
// read here, because its own readers box every number and allocate whatever a
// header or a compressed stream asks for.
package columnar

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Magic starts and ends a Parquet file.
const Magic = "PAR1"

const (
	maxHeaderBytes = 128 << 20 // of the footer, or of a page's header
	maxHeaderItems = 2 << 20   // in all the lists of one
	maxHeldBytes   = 1 << 30   // for the current pages of all columns together
	maxRowValues   = 1 << 20   // in all the lists of one row
)

var errDamaged = errors.New("the Parquet file is damaged")

// A File is an open Parquet file. Call Next, then read each column once.
type File struct {
	Columns []*Column

	data    *io.SectionReader
	groups  []format.RowGroup
	rows    int64 // left to read
	values  int   // left for the lists of this row
	held    int
	packed  []byte        // a page before decompression
	headers *bufio.Reader // shared by the columns
}

// Open reads the footer.
func Open(data *io.SectionReader) (f *File, err error) {
	defer recoverDamage(&err)
	if err := checkFooter(data); err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	f = &File{data: data, groups: file.Metadata().RowGroups, headers: bufio.NewReaderSize(nil, 512)}
	for _, group := range f.groups {
		f.rows += group.NumRows
	}
	schema := []format.SchemaElement(file.Metadata().Schema[1:])
	for _, node := range file.Root().Columns() {
		f.Columns = append(f.Columns, f.newColumn(node, &schema))
	}
	if len(f.Columns) == 0 {
		f.rows = 0
	}
	return f, nil
}

// Next moves to the next row, or returns io.EOF.
func (f *File) Next() error {
	if f.rows > 0 {
		f.rows--
		f.values = maxRowValues
		return nil
	}
	for _, c := range f.Columns {
		if more, err := c.leaves[0].more(); more || err != nil {
			return cmp.Or(err, fmt.Errorf("%w: column %.80q has more rows than the footer says", errDamaged, c.Name))
		}
	}
	return io.EOF
}

// recoverDamage is deferred around parquet-go, which panics on some bad files.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", errDamaged, cause)
	}
}

// checkFooter decodes the footer within limits before parquet-go trusts it.
func checkFooter(data *io.SectionReader) error {
	var end [8]byte
	if _, err := data.ReadAt(end[:], data.Size()-8); err != nil || string(end[4:]) != Magic {
		return errors.New("not a Parquet file, or a truncated or encrypted one")
	}
	size := int64(binary.LittleEndian.Uint32(end[:]))
	if size > min(maxHeaderBytes, data.Size()-8) {
		return fmt.Errorf("%w: it claims a footer of %d bytes", errDamaged, size)
	}
	return decodeHeader(bufio.NewReader(io.NewSectionReader(data, data.Size()-8-size, size)), new(format.FileMetaData))
}

func decodeHeader(r io.Reader, header any) error {
	bounded := &boundedThrift{new(thrift.CompactProtocol).NewReader(r), r, maxHeaderItems, maxHeaderBytes}
	if err := thrift.NewDecoder(bounded).Decode(header); err != nil {
		// Not wrapped: an io.EOF here is not the end of the rows.
		return fmt.Errorf("%w: %s", errDamaged, err.Error())
	}
	return nil
}

type thriftReader = thrift.Reader // embedded by this name, as it has a method Reader

// A boundedThrift refuses lengths that exceed what is left of its allowance.
type boundedThrift struct {
	thriftReader
	r            io.Reader
	items, bytes int
}

var errHeaderTooLarge = errors.New("a header claims more than the limit")

func (b *boundedThrift) ReadList() (thrift.List, error) {
	list, err := b.thriftReader.ReadList()
	if b.items -= int(list.Size); b.items < 0 {
		return list, errHeaderTooLarge
	}
	return list, err
}

func (b *boundedThrift) ReadBytes() ([]byte, error) {
	n, err := b.ReadLength()
	if b.bytes -= n; b.bytes < 0 || err != nil {
		return nil, cmp.Or(err, errHeaderTooLarge)
	}
	data := make([]byte, n)
	_, err = io.ReadFull(b.r, data)
	return data, err
}

func (b *boundedThrift) ReadString() (string, error) {
	data, err := b.ReadBytes()
	return string(data), err
}

// resize gives buf a length of n, within the file's allowance. Its contents are lost.
func resize[T byte | uint32](f *File, buf *[]T, n int) error {
	if n < 0 {
		return errDamaged
	}
	if n > cap(*buf) {
		room := n + n/8
		if err := f.hold((room - cap(*buf)) * binary.Size(T(0))); err != nil {
			return err
		}
		*buf = make([]T, room)
	}
	*buf = (*buf)[:n]
	return nil
}

func (f *File) hold(bytes int) error {
	if f.held += bytes; f.held > maxHeldBytes {
		return fmt.Errorf("the file's pages need more than %d MiB of memory: write it with smaller pages", maxHeldBytes>>20)
	}
	return nil
}
