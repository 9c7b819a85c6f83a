package storage

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
)

// A Name is the SHA-256 of an object.
type Name [sha256.Size]byte

func (n Name) String() string { return hex.EncodeToString(n[:]) }

// ParseName undoes String.
func ParseName(text string) (Name, bool) {
	name, err := hex.DecodeString(text)
	if err != nil || len(name) != sha256.Size {
		return Name{}, false
	}
	return Name(name), true
}

// A Key locates an object.
type Key struct {
	Collection string
	Name       Name
}

func (k Key) String() string {
	return fmt.Sprintf("object %v of collection %s", k.Name, k.Collection)
}

// An Entry is an object as List saw it.
type Entry struct {
	Key
	// Stamp changes whenever the object is put, mended or revived.
	Stamp string
}

// A Range is part of an object. A Length of zero means the rest.
type Range struct{ Offset, Length uint64 }

// In returns the length of the range in an object of some size.
func (r Range) In(key Key, size int64) (int64, error) {
	if r.Offset > uint64(size) || r.Length > uint64(size)-r.Offset {
		return 0, fmt.Errorf("%v %w: it has %d bytes, and the range ends later", key, ErrDamaged, size)
	}
	return int64(cmp.Or(r.Length, uint64(size)-r.Offset)), nil
}

// An Object reads a range of a stored object.
type Object struct {
	io.Reader
	io.Closer
	Length int64
}

// Copy writes an object to w, and then fails if it did not hash to its name.
func Copy(ctx context.Context, w io.Writer, from Objects, key Key) error {
	object, err := from.Get(ctx, key, Range{})
	if err != nil {
		return err
	}
	defer object.Close()
	return copyChecked(w, object, key)
}

func copyChecked(w io.Writer, r io.Reader, key Key) error {
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(w, hash), r)
	if err == nil && Name(hash.Sum(nil)) != key.Name {
		err = fmt.Errorf("%v %w: it does not hash to its name", key, ErrDamaged)
	}
	return err
}

// Load returns an object of up to limit bytes, once it has checked its hash.
func Load(ctx context.Context, from Objects, key Key, limit int64) ([]byte, error) {
	object, err := from.Get(ctx, key, Range{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	if object.Length > limit {
		return nil, fmt.Errorf("%v %w: it has %d bytes instead of up to %d", key, ErrDamaged, object.Length, limit)
	}
	data := bytes.NewBuffer(make([]byte, 0, object.Length))
	if err := copyChecked(data, object, key); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}
