package input

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
)

// readNPZ reads the array of vectors in an archive, with its arrays of ids and labels.
func readNPZ(src *source) (decoder, error) {
	data, err := src.rest(0)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(data, data.Size())
	if err != nil {
		return nil, fmt.Errorf("not a .npz file, or a truncated one: %w", err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	vectors, err := chooseArray(archive.File)
	if err != nil {
		return nil, err
	}
	if src.Reader, err = openArray(vectors); err != nil {
		return nil, err
	}
	src.data = nil // the array is a stream, with a checksum at its end
	next, err := readNPY(src)
	for _, file := range archive.File {
		if set := npzColumns[strings.ToLower(arrayName(file))]; set != nil && file != vectors && err == nil {
			next, err = withArray(next, file, set)
		}
	}
	return next, err
}

var npzColumns = map[string]func(*Row, string){"id": setID, "ids": setID, "label": setLabel, "labels": setLabel}

func arrayName(file *zip.File) string { return strings.TrimSuffix(file.Name, ".npy") }

func openArray(file *zip.File) (*bufio.Reader, error) {
	r, err := file.Open() // holds nothing that needs closing
	return bufio.NewReaderSize(r, bufferBytes), err
}

// chooseArray returns the only array, or else the only matrix, or else the only
// matrix with a name that says so.
func chooseArray(files []*zip.File) (*zip.File, error) {
	if len(files) == 1 {
		return files[0], nil
	}
	var names []string
	var matrices []*zip.File
	for _, file := range files {
		names = append(names, arrayName(file))
		if _, h, err := readArrayHeader(file); err == nil && len(h.shape) == 2 {
			matrices = append(matrices, file)
		}
	}
	if len(matrices) > 1 {
		matrices = slices.DeleteFunc(matrices, func(file *zip.File) bool { return !isVectorName(arrayName(file)) })
	}
	if len(matrices) != 1 {
		return nil, fmt.Errorf(`cannot tell which of the arrays %s holds the vectors: save them as one 2-D array named "vectors"`, ListNames(names))
	}
	return matrices[0], nil
}

func readArrayHeader(file *zip.File) (*source, npyHeader, error) {
	r, err := openArray(file)
	if err != nil {
		return nil, npyHeader{}, err
	}
	src := &source{Reader: r}
	h, err := readNPYHeader(src)
	return src, h, err
}

// withArray sets one value of an array on each row.
func withArray(next decoder, file *zip.File, set func(*Row, string)) (decoder, error) {
	named := func(err error) error { return fmt.Errorf("array %q: %w", arrayName(file), err) }
	src, h, err := readArrayHeader(file)
	if err != nil {
		return nil, named(err)
	}
	read, err := h.texts(src)
	if err != nil {
		return nil, named(err)
	}
	left := h.shape[0]
	return func() (Row, error) {
		row, err := next()
		switch {
		case errors.Is(err, io.EOF) && left == 0:
			return row, endOfArray(src)
		case errors.Is(err, io.EOF), err == nil && left == 0:
			return row, named(fmt.Errorf("it has %d values, which is not one for each vector", h.shape[0]))
		case err != nil:
			return row, err
		}
		left--
		text, err := read()
		if err != nil {
			return row, named(err)
		}
		set(&row, text)
		return row, nil
	}, nil
}
