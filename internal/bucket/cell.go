package bucket

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/sottodb/sotto/internal/storage"
	"github.com/sottodb/sotto/internal/wire"
)

// Tokens implements [storage.Backend].
func (s *Store) Tokens() storage.Cell { return cell{store: s, key: "tokens"} }

// Head implements [storage.Backend].
func (s *Store) Head(collection string) storage.Cell {
	return head{cell{store: s, key: headsPrefix + collection}, storage.Lease{Collection: collection}}
}

// HeadUnder implements [storage.Backend].
func (s *Store) HeadUnder(lease storage.Lease) storage.Cell {
	return head{cell{s, headsPrefix + lease.Collection, leaseKey(lease)}, lease}
}

// A cell is a key of the ledger.
type cell struct {
	store      *Store
	key, lease string
}

func (c cell) Read(ctx context.Context) ([]byte, error) {
	if !c.store.Exists() {
		return nil, nil
	}
	value, _, err := c.store.ledger.Get(ctx, c.key)
	return value, err
}

func (c cell) Swap(ctx context.Context, old, value []byte) (bool, error) {
	return c.write(ctx, value, func(current []byte) bool { return bytes.Equal(current, old) })
}

func (c cell) Overwrite(ctx context.Context, value []byte) error {
	_, err := c.write(ctx, value, func([]byte) bool { return true })
	return err
}

func (c cell) write(ctx context.Context, value []byte, proceed func(current []byte) bool) (bool, error) {
	if err := c.store.Init(ctx); err != nil {
		return false, err
	}
	for {
		current, version, err := c.store.ledger.Get(ctx, c.key)
		if err != nil || !proceed(current) {
			return false, err
		}
		if swapped, err := c.store.ledger.Swap(ctx, c.key, version, value, c.lease); swapped || err != nil {
			return swapped, err
		}
	}
}

func (c cell) Delete(ctx context.Context) (bool, error) {
	if !c.store.Exists() {
		return false, nil
	}
	return c.store.ledger.Delete(ctx, c.key, c.lease)
}

// Sync has nothing to do, as a ledger shows only what is durable.
func (c cell) Sync() error { return nil }

// A head is an object, and its cell has only its hash. It may be larger than the
// 1.5 MiB that etcd takes, and etcd keeps every value until it is compacted.
type head struct {
	cell
	under storage.Lease
}

type knownHead struct {
	name  storage.Name
	value []byte
}

func (h head) Read(ctx context.Context) ([]byte, error) {
	collection := h.under.Collection
	for missed := []byte(nil); ; {
		hash, err := h.cell.Read(ctx)
		if err == nil && hash == nil {
			hash, err = h.forgotten(ctx)
		}
		if err != nil || hash == nil {
			return nil, err
		}
		name, ok := storage.ParseName(string(hash))
		if !ok || bytes.Equal(hash, missed) {
			return nil, fmt.Errorf("the head of collection %s %w: its object is missing", collection, storage.ErrDamaged)
		}
		if last, ok := h.store.heads.Load(collection); ok && last.(knownHead).name == name {
			return last.(knownHead).value, nil
		}
		value, err := storage.Load(ctx, h.store, storage.Key{Collection: collection, Name: name}, wire.MaxHeadBytes)
		if err == nil {
			h.store.heads.Store(collection, knownHead{name, value})
		}
		if !errors.Is(err, storage.ErrNotFound) {
			return value, err
		}
		missed = hash // A reader without a lease may be overtaken by a commit and a sweep.
	}
}

// forgotten fails if the bucket shows that the collection should have a head. An etcd restored
// from before it was made would otherwise have all its objects swept. It returns the head's hash
// if the collection has only just appeared.
func (h head) forgotten(ctx context.Context) ([]byte, error) {
	if h.store.outside == nil || !h.store.Exists() {
		return nil, nil
	}
	if _, err := h.store.client.stat(ctx, h.witness()); err != nil {
		_, err = applied(err)
		return nil, err
	}
	hash, err := h.cell.Read(ctx)
	if err == nil && hash == nil {
		err = fmt.Errorf("the head of collection %s %w: etcd has lost it, and it was never dropped", h.under.Collection, storage.ErrDamaged)
	}
	return hash, err
}

// witness is an object that exists only while etcd has a head for the collection.
func (h head) witness() string { return witnessesPrefix + h.under.Collection }

// attest may fail, and the commit still stands.
func (h head) attest(ctx context.Context) {
	if h.store.outside != nil {
		_ = h.store.client.put(ctx, h.witness(), nil)
	}
}

func (h head) Swap(ctx context.Context, old, value []byte) (swapped bool, err error) {
	if old != nil {
		old = hashOf(old)
	}
	err = h.publish(ctx, value, func() (err error) {
		swapped, err = h.cell.Swap(ctx, old, hashOf(value))
		return err
	})
	if swapped && old == nil {
		h.attest(ctx)
	}
	return swapped, err
}

func (h head) Overwrite(ctx context.Context, value []byte) error {
	err := h.publish(ctx, value, func() error { return h.cell.Overwrite(ctx, hashOf(value)) })
	if err == nil {
		h.attest(ctx)
	}
	return err
}

func (h head) Delete(ctx context.Context) (bool, error) {
	if h.store.outside != nil {
		if err := h.store.client.remove(ctx, h.witness(), nil); err != nil {
			return false, err
		}
	}
	existed, err := h.cell.Delete(ctx)
	return existed, explainLapse(h.under, err)
}

// publish stores a head, and then has point make it the collection's.
func (h head) publish(ctx context.Context, value []byte, point func() error) error {
	key := storage.Key{Collection: h.under.Collection, Name: sha256.Sum256(value)}
	err := h.store.Put(ctx, key, int64(len(value)), func(w io.Writer) error {
		_, err := w.Write(value)
		return err
	})
	if err != nil {
		return err
	}
	h.store.heads.Store(key.Collection, knownHead{key.Name, value})
	return explainLapse(h.under, point())
}

func hashOf(value []byte) []byte { return []byte(storage.Name(sha256.Sum256(value)).String()) }
