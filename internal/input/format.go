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

func extension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

// Takes reports whether a path is standard input, or has the name of a file of rows.
func Takes(path string) bool {
	_, named := namedFormat(path)
	return named || path == stdinPath
}

// OnlyVectors reports whether a path has the name of a file of rows that cannot be a table.
func OnlyVectors(path string) bool {
	f, named := namedFormat(path)
	return named && f.table == nil
}

func namedFormat(path string) (format, bool) {
	f, ok := formats[extension(path)]
	return f, ok
}

// extension is that of the source's format, by its name or, for a pipe, its first bytes.
func (s *source) extension() (string, error) {
	if _, ok := namedFormat(s.at.File); ok {
		return extension(s.at.File), nil
	}
	if !s.piped {
		return "", errFormat
	}
	start, err := s.Peek(bufferBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	return extensionOf(start)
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
