// Package input streams records and tables from the files that users bring, and
// writes records back as JSON Lines. docs/input.md describes the formats.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"sync/atomic"
)

// A Row is one record. Its Vector has 1 to 8,192 values, all finite, or is nil if
// the row is a text to be encoded.
type Row struct {
	ID       string // empty if the input gave none
	Vector   []float32
	Metadata map[string]any // numbers are json.Number
	Document string         // any bytes
}

// Set sets a field of the metadata.
func (r *Row) Set(field string, value any) {
	if r.Metadata == nil {
		r.Metadata = map[string]any{}
	}
	r.Metadata[field] = value
}

// Options are the optional parts of an input.
type Options struct {
	// IDs and Labels are the paths of files with one value a line, for the rows
	// of all the paths in turn. They replace a row's id and its field "label".
	IDs, Labels string
	// Stdin is what the path "-" reads. The default is os.Stdin.
	Stdin io.Reader
	// Lines reads a .txt file, or a pipe that is not JSON or binary, as one text a line.
	Lines bool
}

func (o Options) readsLines(path string) bool { return o.Lines && extension(path) == ".txt" }

// A Position is a place in the input.
type Position struct {
	File  string
	Unit  string // "row", counted from 0, "line", counted from 1, or empty for the whole file
	Index int64
}

// String returns text such as "a.npy, row 7".
func (p Position) String() string {
	if p.Unit == "" {
		return p.File
	}
	return fmt.Sprintf("%s, %s %d", p.File, p.Unit, p.Index)
}

func (p Position) wrap(err error) error { return fmt.Errorf("%v: %w", p, err) }

// A Reader reads a list of files as one sequence of rows. It holds files open
// only while [Reader.Rows] is ranged over, so it needs no closing.
type Reader struct {
	paths   []string
	options Options
	total   int64
	read    atomic.Int64
	at      Position
	dim     int // of the first row
}

// Open checks that every file exists and has a supported format, so that a
// mistake in the last does not show only after the others have been read.
func Open(paths []string, options Options) (*Reader, error) {
	all := append(slices.Clone(paths), options.IDs, options.Labels)
	if i := slices.Index(all, stdinPath); i >= 0 && slices.Contains(all[i+1:], stdinPath) {
		return nil, errors.New(`standard input ("-") can be read only once`)
	}
	options.Stdin = cmp.Or(options.Stdin, io.Reader(os.Stdin))
	r := &Reader{paths: paths, options: options}
	var sizes []int64
	for i, path := range all {
		isData := i < len(paths)
		if !isData && path == "" {
			continue
		}
		size, err := sizeOf(path)
		if err == nil && isData {
			if _, named := namedFormat(path); !named && size != unknownSize && !options.readsLines(path) {
				err = errFormat
			}
			sizes = append(sizes, size)
			r.total += size
		}
		if err != nil {
			return nil, Position{File: path}.wrap(err)
		}
	}
	if slices.Contains(sizes, unknownSize) {
		r.total = 0
	}
	return r, nil
}

// Progress returns the bytes read so far and their total, which is 0 if a pipe
// makes it unknown. Unlike the other methods, it may be called from any goroutine.
func (r *Reader) Progress() (read, total int64) { return r.read.Load(), r.total }

// Position returns the place of the row last yielded.
func (r *Reader) Position() Position { return r.at }

// Rows yields every row, or ends with one error that names its place. All vectors
// have one dimension, and a row's Vector is valid only until the next row. Range
// over it once.
//
// Some faults, such as ids left over, show only at the end: commit nothing before.
func (r *Reader) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if err := r.each(func(row Row) bool { return yield(row, nil) }); err != nil {
			yield(Row{}, err)
		}
	}
}

func (r *Reader) each(yield func(Row) bool) error {
	columns, err := openColumns(r.options)
	defer columns.close()
	if err != nil {
		return err
	}
	for _, path := range r.paths {
		if more, err := r.eachIn(path, columns, yield); !more {
			return err
		}
	}
	return columns.checkEnd()
}

func (r *Reader) eachIn(path string, columns columns, yield func(Row) bool) (more bool, err error) {
	src, err := openSource(path, r.options.Stdin, &r.read)
	if err != nil {
		return false, err
	}
	defer src.close()
	next, err := src.decoder(r.options)
	if errors.Is(err, io.EOF) {
		return true, nil
	}
	if err != nil {
		return false, src.at.wrap(err)
	}
	for {
		row, err := next()
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		if err == nil && row.Vector != nil {
			err = r.check(row.Vector)
		}
		if err != nil {
			return false, src.at.wrap(err)
		}
		r.at = src.at
		if err := columns.fill(&row, r.at); err != nil {
			return false, err
		}
		if !yield(row) {
			return false, nil
		}
	}
}

func (r *Reader) check(vector []float32) error {
	if err := checkVector(vector); err != nil {
		return err
	}
	if r.dim = cmp.Or(r.dim, len(vector)); len(vector) != r.dim {
		return fmt.Errorf("the vector has %d values, but earlier rows have %d", len(vector), r.dim)
	}
	return nil
}
