package server

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// maxListBytes bounds the memory that a list of objects can claim.
const maxListBytes = wire.MaxHeadBytes

// parseHead decodes a head and checks all that can be checked without a key.
func parseHead(collection string, encoded []byte) (*wire.Head, error) {
	if len(encoded) > wire.MaxHeadBytes {
		return nil, fmt.Errorf("it has %d bytes and the limit is %d", len(encoded), wire.MaxHeadBytes)
	}
	head := &wire.Head{}
	if err := unmarshal(encoded, head); err != nil {
		return nil, err
	}
	misshapen := func(name []byte) bool { return len(name) != wire.NameBytes }
	switch {
	case head.Format < 1 || head.Format > wire.Format:
		return nil, fmt.Errorf("it has format %d and this store knows formats up to %d", head.Format, wire.Format)
	case head.Name != collection:
		return nil, fmt.Errorf("it belongs to collection %.120q", head.Name)
	case slices.ContainsFunc(head.Objects, misshapen) || slices.ContainsFunc(head.Lists, misshapen):
		return nil, fmt.Errorf("it has an object name that is not %d bytes long", wire.NameBytes)
	}
	return head, nil
}

// parseStoredHead is parseHead for what a cell held. No head is an empty one.
func parseStoredHead(collection string, encoded []byte) (*wire.Head, error) {
	if encoded == nil {
		return &wire.Head{}, nil
	}
	head, err := parseHead(collection, encoded)
	if err != nil {
		return nil, fmt.Errorf("the head of collection %s %w: %w", collection, storage.ErrDamaged, err)
	}
	return head, nil
}

// readList returns the names in a list, once it has checked the list's hash.
func readList(folder *storage.Folder, key storage.Key) ([][]byte, error) {
	size, err := folder.Size(key)
	if err != nil {
		return nil, err
	}
	if size > maxListBytes || size%wire.NameBytes != 0 {
		return nil, fmt.Errorf("%v %w: a list of names cannot have %d bytes", key, storage.ErrDamaged, size)
	}
	list := bytes.NewBuffer(make([]byte, 0, size))
	if _, err := folder.CopyTo(list, key); err != nil {
		return nil, err
	}
	return slices.Collect(slices.Chunk(list.Bytes(), wire.NameBytes)), nil
}

// A nameSet is a set of objects of one collection.
type nameSet map[storage.Name]bool

func (set nameSet) add(names [][]byte) nameSet {
	for _, name := range names {
		set[storage.Name(name)] = true
	}
	return set
}

// referenced returns every object that a stored head uses, lists included.
func referenced(folder *storage.Folder, collection string, encoded []byte) (nameSet, error) {
	head, err := parseStoredHead(collection, encoded)
	if err != nil {
		return nil, err
	}
	set := nameSet{}.add(head.Objects).add(head.Lists)
	for _, list := range head.Lists {
		names, err := readList(folder, keyOf(collection, list))
		if err != nil {
			return nil, err
		}
		set.add(names)
	}
	return set, nil
}
