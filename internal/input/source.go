package input

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
)

const (
	stdinPath         = "-"
	unknownSize int64 = -1
)

// A format reads a source's header and returns its decoder.
type format func(*source) (decoder, error)

// A decoder moves its source's position on and returns the row there, or io.EOF.
// Its caller checks the vector and adds the position to errors.
type decoder func() (Row, error)

var formats = map[string]format{
	".npy":    readNPY,
	".fvecs":  readFvecs,
	".jsonl":  readJSONLines,
	".ndjson": readJSONLines,
}

func formatOf(path string, size int64) (format, error) {
	if f, ok := formats[strings.ToLower(filepath.Ext(path))]; ok {
		return f, nil
	}
	if size == unknownSize {
		return readPipe, nil
	}
	return nil, errors.New("unsupported format: the name must end in .npy, .fvecs, .jsonl or .ndjson")
}

// readPipe is the format of a stream with no name to go by.
func readPipe(src *source) (decoder, error) {
	start, err := src.Peek(len(npyMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start) == npyMagic {
		return readNPY(src)
	}
	return readJSONLines(src)
}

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

// A source is one open file or stream.
type source struct {
	*bufio.Reader
	at    Position
	file  *os.File // nil for standard input
	size  int64
	meter *meter
}

func openSource(path string, stdin io.Reader, progress *atomic.Int64) (*source, error) {
	src := &source{at: Position{File: "standard input"}, size: unknownSize, meter: &meter{r: stdin, progress: progress}}
	if path != stdinPath {
		src.at.File = path
		var err error
		if src.size, err = sizeOf(path); err == nil {
			src.file, err = os.Open(path)
		}
		if err != nil {
			return nil, src.at.wrap(withoutPath(err))
		}
		src.meter.r = src.file
	}
	src.Reader = bufio.NewReaderSize(src.meter, 256<<10)
	return src, nil
}

func (s *source) close() {
	if s.file != nil {
		s.file.Close()
	}
}

func (s *source) decoder() (decoder, error) {
	read, err := formatOf(s.at.File, s.size)
	if err != nil {
		return nil, err
	}
	return read(s)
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
