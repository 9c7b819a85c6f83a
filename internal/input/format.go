package input

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/sottodb/sotto/internal/input/columnar"
)

// A format reads a source's header, to go on with its vectors or with its cells.
type format struct {
	vectors func(*source) (decoder, error)
	table   func(*source) (layout, error) // nil if it has no named columns
}

// A decoder moves its source's position on and returns the row there, or io.EOF.
// Its caller checks the vector and adds the position to errors.
type decoder func() (Row, error)

var formats = map[string]format{
	".npy":     {vectors: readNPY},
	".npz":     {vectors: readNPZ},
	".fvecs":   {vectors: readVecs("f4")},
	".ivecs":   {vectors: readVecs("i4")},
	".bvecs":   {vectors: readVecs("u1")},
	".parquet": {readParquet, parquetLayout},
	".pq":      {readParquet, parquetLayout},
	".json":    {readJSON, jsonLayout},
	".jsonl":   {readJSON, jsonLayout},
	".ndjson":  {readJSON, jsonLayout},
	".csv":     {readCSV, csvLayout},
	".tsv":     {readCSV, csvLayout},
}

var errFormat = errors.New("unsupported format: the name must end in .npy, .npz, .fvecs, .bvecs, .ivecs, " +
	".parquet, .json, .jsonl, .csv or .tsv, with or without .gz")

func namedFormat(path string) (format, bool) {
	f, ok := formats[filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))]
	return f, ok
}

// format goes by the name or, for a pipe, by the first bytes.
func (s *source) format() (format, error) {
	if f, ok := namedFormat(s.at.File); ok {
		return f, nil
	}
	if !s.piped {
		return format{}, errFormat
	}
	start, err := s.Peek(bufferBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return format{}, err
	}
	extension, err := extensionOf(start)
	return formats[extension], err
}

func extensionOf(start []byte) (string, error) {
	for magic, extension := range map[string]string{npyMagic: ".npy", "PK\x03\x04": ".npz", columnar.Magic + "\x15": ".parquet"} {
		if bytes.HasPrefix(start, []byte(magic)) {
			return extension, nil
		}
	}
	if len(start) >= 4 && checkDim(vecsDim(start)) == nil {
		return vecsExtension(start)
	}
	// The first character, past a byte order mark and the zeros of UTF-16.
	if text := bytes.TrimLeft(start, "\ufeff\ufffd\x00"+jsonSpace); len(text) == 0 || text[0] == '{' || text[0] == '[' {
		return ".json", nil
	}
	return ".csv", nil
}
