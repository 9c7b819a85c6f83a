package bucket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

const (
	// saltBytes follow each object, so that every upload has an ETag of its own. A sweeper
	// can then delete the very upload that it judged, and spare a later one.
	saltBytes = 16
	// uploadMemory bounds the objects that are held so that their upload can be repeated.
	uploadMemory = 4 * wire.MaxObjectBytes
)

func objectKey(key storage.Key) string {
	return objectsPrefix + key.Collection + "/" + key.Name.String()
}

// about names the object in an error that lacks a subject.
func about(key storage.Key, err error) error {
	if errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrDamaged) {
		return fmt.Errorf("%v %w", key, err)
	}
	return err
}

// Put implements [storage.Objects].
func (s *Store) Put(ctx context.Context, key storage.Key, size int64, fill func(io.Writer) error) error {
	if size > wire.MaxObjectBytes {
		return fmt.Errorf("%v %w: no object has %d bytes", key, storage.ErrDamaged, size)
	}
	if err := s.Init(ctx); err != nil {
		return err
	}
	if err := s.uploads.Acquire(ctx, size); err != nil {
		return err
	}
	defer s.uploads.Release(size)
	object := bytes.NewBuffer(make([]byte, 0, size+saltBytes))
	if err := fill(object); err != nil {
		return err
	}
	// A folder keeps the first put of a name. A bucket keeps the last, which must not spoil it.
	if sha256.Sum256(object.Bytes()) != key.Name {
		return fmt.Errorf("%v %w: it does not hash to its name", key, storage.ErrDamaged)
	}
	object.WriteString(rand.Text()[:saltBytes])
	return s.client.put(ctx, objectKey(key), object.Bytes())
}

// Mend implements [storage.Objects].
func (s *Store) Mend(ctx context.Context, key storage.Key, size int64, fill func(io.Writer) error) error {
	return s.Put(ctx, key, size, fill)
}

// Revive implements [storage.Objects]. Only a new upload changes an ETag.
func (s *Store) Revive(_ context.Context, key storage.Key) error {
	return about(key, storage.ErrNotFound)
}

// Get implements [storage.Objects].
func (s *Store) Get(ctx context.Context, key storage.Key, part storage.Range) (storage.Object, error) {
	if _, err := part.In(key, wire.MaxObjectBytes); err != nil {
		return storage.Object{}, err
	}
	var header *string
	if part != (storage.Range{}) {
		header = new(fmt.Sprintf("bytes=%d-%d", part.Offset, part.Offset+cmp.Or(part.Length, wire.MaxObjectBytes)-1))
	}
	out, err := s.client.open(ctx, objectKey(key), header)
	if err != nil {
		return storage.Object{}, about(key, err)
	}
	size := aws.ToInt64(out.ContentLength)
	if header != nil {
		_, total, _ := strings.Cut(aws.ToString(out.ContentRange), "/")
		size, _ = strconv.ParseInt(total, 10, 64) // without one, the range does not fit
	}
	length, err := part.In(key, unsalted(size))
	if err != nil {
		out.Body.Close()
		return storage.Object{}, err
	}
	return storage.Object{Reader: io.LimitReader(out.Body, length), Closer: salted{out.Body}, Length: length}, nil
}

func unsalted(size int64) int64 { return max(size-saltBytes, 0) }

// A salted body is read to its end if little is left, so that its connection is used again.
type salted struct{ io.ReadCloser }

func (s salted) Close() error {
	_, _ = io.CopyN(io.Discard, s.ReadCloser, saltBytes+1)
	return s.ReadCloser.Close()
}

// Size implements [storage.Objects].
func (s *Store) Size(ctx context.Context, key storage.Key) (int64, error) {
	object, err := s.client.stat(ctx, objectKey(key))
	return unsalted(object.size), about(key, err)
}

// List implements [storage.Objects].
func (s *Store) List(ctx context.Context, collection string, except map[storage.Name]bool) (entries []storage.Entry, _ error) {
	if !s.Exists() {
		return nil, nil
	}
	objects, err := s.client.list(ctx, objectsPrefix+collection+"/", false)
	for _, object := range objects {
		if name, ok := storage.ParseName(object.name); ok && !except[name] {
			entries = append(entries, storage.Entry{Key: storage.Key{Collection: collection, Name: name}, Stamp: object.etag})
		}
	}
	return entries, err
}

// Delete implements [storage.Objects]. It looks first, for the stores that ignore a condition on deleting.
func (s *Store) Delete(ctx context.Context, entry storage.Entry) (bool, error) {
	object, err := s.client.stat(ctx, objectKey(entry.Key))
	if err == nil && strings.Trim(object.etag, `"`) != strings.Trim(entry.Stamp, `"`) {
		err = errCondition
	}
	if err == nil {
		err = s.client.remove(ctx, objectKey(entry.Key), &object.etag)
	}
	return applied(err)
}
