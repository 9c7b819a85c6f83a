package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
)

const (
	stdinPath         = "-"
	unknownSize int64 = -1
	bufferBytes       = 256 << 10
	gzipMagic         = "\x1f\x8b"
)

// sizeOf returns unknownSize for a pipe or a device.
func sizeOf(path string) (int64, error) {
	if path == stdinPath {
		return unknownSize, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return 0, withoutPath(err)
	case info.IsDir():
		return 0, errors.New("is a folder: name the files in it")
	case !info.Mode().IsRegular():
		return unknownSize, nil
	}
	return info.Size(), nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// A source is one open file or stream, decompressed.
type source struct {
	*bufio.Reader
	at      Position
	piped   bool
	data    *io.SectionReader // the same bytes by offset, or nil for a stream
	meter   *meter
	closers []io.Closer
}

func newSource(name string, r io.Reader, progress *atomic.Int64) *source {
	m := &meter{r: r, progress: progress}
	return &source{Reader: bufio.NewReaderSize(m, bufferBytes), at: Position{File: name}, meter: m}
}

func openSource(path string, stdin io.Reader, progress *atomic.Int64) (*source, error) {
	src := newSource("standard input", stdin, progress)
	size, err := sizeOf(path)
	if src.piped = size == unknownSize; path != stdinPath {
		src.at.File = path
		if err == nil {
			err = src.openFile(size)
		}
	}
	if err == nil {
		err = src.gunzip()
	}
	if err != nil {
		src.close()
		return nil, src.at.wrap(withoutPath(err))
	}
	return src, nil
}

func (s *source) openFile(size int64) error {
	file, err := os.Open(s.at.File)
	if err != nil {
		return err
	}
	s.meter.r, s.closers = file, append(s.closers, file)
	if !s.piped {
		s.data = io.NewSectionReader(file, 0, size)
	}
	return nil
}

// gunzip goes by the first bytes, with which no other format starts.
func (s *source) gunzip() error {
	start, err := s.Peek(len(gzipMagic))
	if errors.Is(err, io.EOF) {
		return nil
	}
	if string(start) != gzipMagic {
		return err
	}
	r, err := gzip.NewReader(s.Reader)
	if err != nil {
		return truncatedIfEOF(err)
	}
	s.Reader, s.data = bufio.NewReaderSize(&gzipErrors{r: r}, bufferBytes), nil
	return nil
}

// gzipErrors says what an error means, and repeats it, lest a Peek swallow it.
type gzipErrors struct {
	r   io.Reader
	err error
}

func (g *gzipErrors) Read(buf []byte) (n int, _ error) {
	if g.err == nil {
		if n, g.err = g.r.Read(buf); errors.Is(g.err, io.ErrUnexpectedEOF) {
			g.err = errTruncated
		}
	}
	return n, g.err
}

func (s *source) close() {
	for _, c := range s.closers {
		c.Close()
	}
}

// rest gives random access to all that follows the bytes consumed so far, whose
// count is offset. A stream is copied to a spool for it.
func (s *source) rest(offset int64) (*io.SectionReader, error) {
	if s.data != nil {
		return io.NewSectionReader(&meterAt{s.data, s.meter, offset}, offset, s.data.Size()-offset), nil
	}
	spool, err := newSpool()
	if err != nil {
		return nil, fmt.Errorf("making a temporary file: %w", err)
	}
	s.closers = append(s.closers, spool)
	return spool.fill(s.Reader, maxSpoolBytes)
}

func (s *source) decoder(o Options) (decoder, error) {
	if o.readsLines(s.at.File) {
		return readLines(s), nil
	}
	extension, err := s.extension()
	if err != nil {
		return nil, err
	}
	if _, named := namedFormat(s.at.File); o.Lines && !named && extension == ".csv" {
		return readLines(s), nil
	}
	return formats[extension].vectors(s)
}

// nextRow moves the position to the next row of a binary format.
func (s *source) nextRow() {
	if s.at.Unit != "" {
		s.at.Index++
	}
	s.at.Unit = "row"
}

var errTruncated = errors.New("the file is truncated")

// fill reads bytes that the format says are there.
func (s *source) fill(buf []byte) error {
	_, err := io.ReadFull(s.Reader, buf)
	return truncatedIfEOF(err)
}

func truncatedIfEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

// A meter adds what it reads to a Reader's progress.
type meter struct {
	r        io.Reader
	progress *atomic.Int64
	count    int64
}

func (m *meter) Read(buf []byte) (int, error) {
	n, err := m.r.Read(buf)
	m.advanceTo(m.count + int64(n))
	return n, err
}

func (m *meter) advanceTo(count int64) {
	if count > m.count {
		m.progress.Add(count - m.count)
		m.count = count
	}
}

// A meterAt measures reads at any offset by their sum.
type meterAt struct {
	data  *io.SectionReader
	meter *meter
	sum   int64
}

func (m *meterAt) ReadAt(buf []byte, offset int64) (int, error) {
	n, err := m.data.ReadAt(buf, offset)
	m.sum += int64(n)
	m.meter.advanceTo(min(m.sum, m.data.Size()))
	return n, err
}
