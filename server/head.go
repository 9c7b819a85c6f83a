package server

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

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
func readList(ctx context.Context, from storage.Objects, key storage.Key) ([][]byte, error) {
	list, err := storage.Load(ctx, from, key, maxListBytes)
	if err != nil {
		return nil, err
	}
	if len(list)%wire.NameBytes != 0 {
		return nil, fmt.Errorf("%v %w: a list of names cannot have %d bytes", key, storage.ErrDamaged, len(list))
	}
	return slices.Collect(slices.Chunk(list, wire.NameBytes)), nil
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
func referenced(ctx context.Context, from storage.Objects, collection string, encoded []byte) (nameSet, error) {
	head, err := parseStoredHead(collection, encoded)
	if err != nil {
		return nil, err
	}
	set := nameSet{}.add(head.Objects).add(head.Lists)
	var adding sync.Mutex
	return set, inParallel(ctx, slices.Values(head.Lists), func(ctx context.Context, list []byte) error {
		names, err := readList(ctx, from, keyOf(collection, list))
		adding.Lock()
		defer adding.Unlock()
		set.add(names)
		return err
	})
}

// requests are under way at once for one piece of work, since each may wait for a bucket.
const requests = 32

// inParallel stops at the first failure.
func inParallel[T any](ctx context.Context, items iter.Seq[T], do func(context.Context, T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(requests)
	for item := range items {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return recovering(func() error { return do(groupCtx, item) }) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
