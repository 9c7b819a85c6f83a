package corpus

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/internal/document"
	"github.com/sottodb/sotto/internal/input"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/picture"
)

// An Item is a change and where it came from. A text has no vector until [Encode].
type Item struct {
	sotto.Change
	At input.Position
}

// Items is a stream that ends at its first error.
type Items = iter.Seq2[Item, error]

// Files are read on all cores, this many or this many bytes at a time.
const (
	filesAtOnce = 64
	bytesAtOnce = 256 << 20
)

// A Sync brings a collection up to date with the files of a listing that its encoder takes.
type Sync struct {
	// Warn is told of each file that is left out, with the reason.
	Warn func(error)
	// NoThumbnails leaves a picture's record without its document.
	NoThumbnails bool
	// The counts of files are complete once Items has ended.
	Read, Unchanged, Unreadable, Lost int

	listing *Listing
	files   []File
	encoder *encode.Encoder
	reader  *document.Reader
	stored  map[string][]sotto.Record // by file
	done    atomic.Int64
}

// NewSync takes the ids and metadata of the records that the collection has. The
// cache folder keeps the compiled PDF reader.
func NewSync(l *Listing, e *encode.Encoder, stored []sotto.Record, cacheDir string) *Sync {
	s := &Sync{
		listing: l, files: l.Documents, encoder: e, stored: map[string][]sotto.Record{},
		reader: &document.Reader{Size: e.Length, Limit: min(e.MaxLength(), passageLength), CacheDir: cacheDir},
	}
	if e.Describe().Pictures {
		s.files = l.Pictures
	}
	for _, r := range stored {
		if path, ok := FileOf(r.ID); ok {
			s.stored[path] = append(s.stored[path], r)
		}
	}
	return s
}

// FileOf returns the file that an id is, or is a passage of.
func FileOf(id string) (path string, ok bool) {
	if path, ok = strings.CutSuffix(strings.TrimRight(id, "0123456789"), "#"); ok {
		return path, document.Supported(path)
	}
	return id, picture.Supported(id)
}

// Progress counts bytes of files. It may be called from any goroutine.
func (s *Sync) Progress() (done, total int64) {
	for _, f := range s.files {
		total += f.Size
	}
	return s.done.Load(), total
}

// Items yields the records of new and changed files, and deletions for what those
// no longer hold and for files that have left the folders. Range over it once.
func (s *Sync) Items(ctx context.Context) Items {
	return func(yield func(Item, error) bool) {
		defer s.reader.Close()
		for _, err := range s.listing.Unreadable {
			s.leaveOut(err)
		}
		for files := s.files; len(files) > 0; {
			readings := make([]reading, nextBatch(files))
			err := parallel.Run(ctx, len(readings), func(ctx context.Context, i int) error {
				readings[i] = s.read(ctx, files[i].Path)
				return context.Cause(ctx)
			})
			if err != nil {
				yield(Item{}, err)
				return
			}
			for i, r := range readings {
				if !s.deliver(files[i], r, yield) {
					return
				}
			}
			files = files[len(readings):]
		}
		for _, path := range slices.Sorted(maps.Keys(s.stored)) {
			if s.listing.lost(path) {
				if s.Lost++; !s.replace(File{Path: path}, nil, yield) {
					return
				}
			}
		}
	}
}

func nextBatch(files []File) (n int) {
	for size := int64(0); n < min(len(files), filesAtOnce) && size < bytesAtOnce; n++ {
		size += files[n].Size
	}
	return n
}

func (s *Sync) leaveOut(err error) {
	s.Unreadable++
	s.Warn(err)
}

func (s *Sync) deliver(f File, r reading, yield func(Item, error) bool) bool {
	switch {
	case r.err != nil:
		s.leaveOut(named(f.Path, r.err))
	case r.changed:
		s.Read++
	default:
		s.Unchanged++
	}
	if len(r.records) == 0 {
		s.done.Add(f.Size)
	}
	return !r.changed || s.replace(f, r.records, yield)
}

// replace yields a file's records, and deletes its others.
func (s *Sync) replace(f File, records []sotto.Record, yield func(Item, error) bool) bool {
	at, kept := input.Position{File: f.Path}, map[string]bool{}
	for _, r := range records {
		kept[r.ID] = true
		if s.done.Add(f.Size / int64(len(records))); !yield(Item{sotto.Change{Record: r}, at}, nil) {
			return false
		}
	}
	for _, r := range s.stored[f.Path] {
		if !kept[r.ID] && !yield(Item{sotto.Change{Record: r, Delete: true}, at}, nil) {
			return false
		}
	}
	return true
}
