package corpus

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/document"
	"github.com/sottodb/sotto/internal/picture"
)

// The fields of a record's metadata. A passage also has a line or a page, and a heading.
const (
	FileField   = "file"
	DigestField = "digest"
	labelField  = "label"
)

// passageLength is in the encoder's tokens or words. Longer passages blur their subjects.
const passageLength = 254

// A reading is what one file holds now.
type reading struct {
	// changed is set if the file is known to differ from its stored records, even if
	// it cannot be understood. It then has those in records, and no others.
	changed bool
	records []sotto.Record
	err     error
}

func (s *Sync) read(ctx context.Context, path string) (r reading) {
	limit, understand := int64(document.MaxBytes), s.passages
	if s.encoder.Describe().Pictures {
		limit, understand = picture.MaxBytes, s.picture
	}
	if !utf8.ValidString(path) || len(path) > sotto.MaxIDBytes-10 {
		return reading{err: errors.New("the path is not UTF-8, or is too long for an id: rename the file")}
	}
	data, err := readFile(path, limit)
	if err != nil {
		return reading{changed: errors.Is(err, errTooLarge), err: err}
	}
	// A digest covers the number of records too, so that a missing one is noticed.
	sum := sha256.Sum256(data)
	digest := func(records int) string { return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(sum[:], records))) }
	stored := s.stored[path]
	current := digest(len(stored))
	if len(stored) > 0 && !slices.ContainsFunc(stored, func(r sotto.Record) bool { return r.Metadata[DigestField] != current }) {
		return reading{}
	}

	r.changed = true
	r.records, r.err = understand(ctx, path, data)
	current = digest(len(r.records))
	for _, record := range r.records {
		record.Metadata[DigestField], record.Metadata[labelField] = current, filepath.Base(filepath.Dir(path))
	}
	return r
}

var errTooLarge = errors.New("the file is too large")

// ReadPicture decodes one file.
func ReadPicture(path string) (img image.Image, _ error) {
	data, err := readFile(path, picture.MaxBytes)
	if err == nil {
		img, err = picture.Decode(data)
	}
	if err != nil {
		return nil, named(path, err)
	}
	return img, nil
}

func readFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data []byte
	info, err := file.Stat()
	if err == nil && info.Size() <= limit {
		data, err = io.ReadAll(io.LimitReader(file, limit+1))
	}
	if err == nil && max(info.Size(), int64(len(data))) > limit {
		return nil, fmt.Errorf("%w: the limit is %d MiB", errTooLarge, limit>>20)
	}
	return data, err
}

func (s *Sync) passages(ctx context.Context, path string, data []byte) (records []sotto.Record, _ error) {
	passages, err := s.reader.Passages(ctx, path, data)
	if err != nil {
		return nil, err
	}
	for i, p := range passages {
		metadata := map[string]any{FileField: path, "line": p.Line, "page": p.Page, "heading": p.Heading}
		maps.DeleteFunc(metadata, func(_ string, value any) bool { return value == 0 || value == "" })
		records = append(records, sotto.Record{ID: fmt.Sprintf("%s#%d", path, i+1), Metadata: metadata, Document: p.Text})
	}
	return records, nil
}

// pixelsAtOnce bounds the memory of decoding, however many cores there are.
const pixelsAtOnce = 256 << 20

var decoding = semaphore.NewWeighted(pixelsAtOnce)

func (s *Sync) picture(ctx context.Context, path string, data []byte) ([]sotto.Record, error) {
	size, _, _ := image.DecodeConfig(bytes.NewReader(data)) // Decode says better what is wrong
	pixels := int64(min(float64(size.Width)*float64(size.Height), pixelsAtOnce))
	if err := decoding.Acquire(ctx, pixels); err != nil {
		return nil, err
	}
	defer decoding.Release(pixels)
	img, err := picture.Decode(data)
	if err != nil {
		return nil, err
	}
	vector, err := s.encoder.Image(img)
	if err != nil {
		return nil, err
	}
	record := sotto.Record{ID: path, Vector: vector, Metadata: map[string]any{}}
	if !s.NoThumbnails {
		record.Document = string(picture.Thumbnail(img))
	}
	return []sotto.Record{record}, nil
}
