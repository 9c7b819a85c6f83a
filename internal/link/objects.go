package link

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

// Put stores an object and returns its name. The caller may reuse data after
// a success, but not after an error.
func (l *Lease) Put(ctx context.Context, data []byte) ([]byte, error) {
	name := sha256.Sum256(data)
	return name[:], l.call(ctx, func(ctx context.Context, rpc wire.StoreClient) error { return l.put(ctx, rpc, name[:], data) })
}

func (l *Lease) put(ctx context.Context, rpc wire.StoreClient, name, data []byte) error {
	stream, err := rpc.Put(ctx)
	if err != nil {
		return explain(ctx, err)
	}
	req := &wire.PutRequest{Collection: l.collection, Lease: l.id, Object: name, Size: uint64(len(data))}
	for chunk := range slices.Chunk(data, wire.ChunkBytes) {
		req.Data = chunk
		if err = stream.Send(req); err != nil {
			break
		}
		req = new(wire.PutRequest)
	}
	// When the store ends the stream early, its reason comes with the response.
	if _, reason := stream.CloseAndReceive(); reason != nil || errors.Is(err, io.EOF) {
		err = reason
	}
	return explain(ctx, err)
}

// Get reads a whole object of at most limit bytes, and checks it against its name.
func (l *Lease) Get(ctx context.Context, name []byte, limit int) ([]byte, error) {
	data, err := l.read(ctx, &wire.GetRequest{Object: name}, min(limit, wire.MaxObjectBytes))
	if err == nil && !named(data, name) {
		return nil, fmt.Errorf("%w: object %x does not match its name", seal.ErrDamaged, name)
	}
	return data, err
}

// GetRange reads part of an object, unchecked.
func (l *Lease) GetRange(ctx context.Context, name []byte, offset, length int) ([]byte, error) {
	return l.read(ctx, &wire.GetRequest{Object: name, Offset: uint64(offset), Length: uint64(length)}, length)
}

func (l *Lease) read(ctx context.Context, req *wire.GetRequest, limit int) (data []byte, err error) {
	req.Collection = l.collection
	err = l.call(ctx, func(ctx context.Context, rpc wire.StoreClient) error {
		stream, err := rpc.Get(ctx, req)
		if data = nil; err != nil {
			return explain(ctx, err)
		}
		return drain(ctx, stream, func(res *wire.GetResponse) error {
			switch {
			case len(res.Data) == 0 || len(data)+len(res.Data) > limit:
				return fmt.Errorf("%w: object %x has the wrong size", seal.ErrDamaged, req.Object)
			case data == nil && len(res.Data) == wire.ChunkBytes:
				data = make([]byte, 0, limit)
			}
			data = append(data, res.Data...)
			return nil
		})
	})
	return data, err
}

func named(data, name []byte) bool {
	sum := sha256.Sum256(data)
	return bytes.Equal(sum[:], name)
}

// Verify asks the store which objects are missing or damaged.
func (l *Lease) Verify(ctx context.Context, names [][]byte) (damaged [][]byte, err error) {
	// A few at a time, so that a slow disk stays within the store's time limit.
	for some := range slices.Chunk(names, wire.MaxVerifyObjects/8) {
		res, err := ask(ctx, l.call, wire.StoreClient.Verify, &wire.VerifyRequest{Collection: l.collection, Objects: some})
		if err != nil {
			return nil, err
		}
		for _, name := range some {
			if slices.ContainsFunc(res.Damaged, func(other []byte) bool { return bytes.Equal(name, other) }) {
				damaged = append(damaged, name)
			}
		}
	}
	return damaged, nil
}

// Sync is Get through the cache. The cache only saves time: it holds what the
// store holds, and an entry that is missing, torn or unwritable is read again.
func (l *Lease) Sync(ctx context.Context, name []byte, limit int) ([]byte, error) {
	if l.cache == "" {
		return l.Get(ctx, name, limit)
	}
	path := l.cachePath(name)
	if data, err := os.ReadFile(path); err == nil && named(data, name) {
		return data, nil
	}
	data, err := l.Get(ctx, name, limit)
	if err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, data, 0o600)
	}
	return data, err
}

// Cached reports whether the cache has an object, without reading it.
func (l *Lease) Cached(name []byte) bool {
	_, err := os.Stat(l.cachePath(name))
	return l.cache != "" && err == nil
}

func (l *Lease) cachePath(name []byte) string {
	return filepath.Join(l.cacheFolder(l.collection), hex.EncodeToString(name))
}

// Prune removes every cached object of a collection that keep does not name.
func (l *Link) Prune(collection string, keep [][]byte) {
	if l.cache == "" {
		return
	}
	kept := map[string]bool{}
	for _, name := range keep {
		kept[hex.EncodeToString(name)] = true
	}
	folder := l.cacheFolder(collection)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if !kept[entry.Name()] {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	_ = os.Remove(folder) // if it is empty
}

func (l *Link) cacheFolder(collection string) string {
	return filepath.Join(l.cache, l.FileNames(collection)[0])
}

// FileNames names a collection of this store among the client's own files, once for each address.
func (l *Link) FileNames(collection string) (names []string) {
	for _, address := range l.addresses {
		sum := sha256.Sum256([]byte(address + "\x00" + collection))
		names = append(names, hex.EncodeToString(sum[:16]))
	}
	return names
}
