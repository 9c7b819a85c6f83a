package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/sottodb/sotto/internal/durable"
)

const (
	// downloads run at once for one scan, since one connection to a bucket is slow.
	downloads = 16
	// downloadMemory bounds those of all scans.
	downloadMemory  = 512 << 20
	downloadTimeout = 2 * time.Minute
)

// A Cache keeps copies of the pieces that one server scans, in a folder of its own.
// It only saves time: a file is hashed before its first use, and one that is
// missing, damaged or unwritable is read from the source.
//
//	lock                                  held while the cache is open
//	node                                  a random name
//	pieces/<collection>/<hash>-<place>    copies
type Cache struct {
	// ID outlives the process, so that a node that restarts gets the share that it has copies of.
	ID string

	dir      string
	source   Objects
	lock     *flock.Flock
	mappings *mappings
	flights  singleflight.Group
	memory   *semaphore.Weighted

	mu     sync.Mutex
	copies map[Key]*cached
}

type cached struct {
	Piece
	checked bool
	used    time.Time
}

// OpenCache takes a folder for itself, and makes it if need be.
func OpenCache(dir string, source Objects) (*Cache, error) {
	c := &Cache{
		dir: dir, source: source, lock: flock.New(filepath.Join(dir, "lock"), flock.SetPermissions(0o600)),
		mappings: newMappings(), memory: semaphore.NewWeighted(downloadMemory), copies: map[Key]*cached{},
	}
	if err := c.open(); err != nil {
		c.Close()
		return nil, fmt.Errorf("cache %s: %w", dir, err)
	}
	return c, nil
}

func (c *Cache) open() error {
	if err := os.MkdirAll(filepath.Join(c.dir, "pieces"), 0o700); err != nil {
		return err
	}
	if locked, err := c.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("another server is using it, and each needs its own")
	}
	path := filepath.Join(c.dir, "node")
	if err := durable.WriteNewFile(path, []byte(rand.Text())); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	id, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	c.ID = fmt.Sprintf("%.32x", id)
	return filepath.WalkDir(filepath.Join(c.dir, "pieces"), c.adopt)
}

// adopt takes on a file that an earlier process left.
func (c *Cache) adopt(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() {
		return err
	}
	if strings.HasPrefix(entry.Name(), durable.TempPrefix) {
		return remove(path)
	}
	collection, named := unescape(filepath.Base(filepath.Dir(path)))
	hash, where, _ := strings.Cut(entry.Name(), "-")
	name, hashed := ParseName(hash)
	place, placed := ParseName(where)
	if info, err := entry.Info(); err == nil && named && hashed && placed {
		p := Piece{Key{collection, name}, int(info.Size()), place}
		c.copies[p.Key] = &cached{Piece: p, used: time.Now()}
	}
	return nil
}

// Close releases the folder.
func (c *Cache) Close() {
	c.mappings.close()
	c.lock.Close()
}

func (c *Cache) path(p Piece) string {
	return filepath.Join(c.dir, "pieces", escape(p.Collection), p.Name.String()+"-"+p.Place.String())
}

// View is like [Folder.View]. It may call read again, if the copy failed under it.
func (c *Cache) View(ctx context.Context, p Piece, read func([]byte)) (err error) {
	var got fetched
	held, ok := c.use(p.Key)
	if !ok {
		if got, err = c.fetch(ctx, p); err != nil {
			return err
		}
		held, ok = c.use(p.Key)
	}
	if ok {
		if held.Size != p.Size {
			return wrongSize(p.Key, int64(held.Size), p.Size)
		}
		if c.mappings.view(held, func() string { return c.path(held) }, read) == nil {
			return nil
		}
		c.evict(held)
	}
	if len(got.data) != p.Size {
		if got, err = c.download(ctx, p); err != nil {
			return err
		}
	}
	read(got.data)
	return nil
}

// Warm fetches the pieces that are missing, several at a time. It gives up at the
// first that fails or cannot be kept, and leaves the rest to View.
func (c *Cache) Warm(ctx context.Context, pieces []Piece) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	for _, p := range pieces {
		if _, ok := c.use(p.Key); !ok && ctx.Err() == nil {
			group.Go(func() error {
				got, err := c.fetch(ctx, p)
				return errors.Join(err, got.unkept)
			})
		}
	}
	_ = group.Wait()
}

// use returns the piece as it is kept, if a checked copy is.
func (c *Cache) use(key Key) (Piece, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.copies[key]
	if held == nil || !held.checked {
		return Piece{}, false
	}
	held.used = time.Now()
	return held.Piece, true
}

// A fetched piece has no data if a good copy was there already.
type fetched struct {
	data   []byte
	unkept error
}

// fetch shares its work among all who wait for the piece, so none of them can cancel it.
func (c *Cache) fetch(ctx context.Context, p Piece) (fetched, error) {
	select {
	case result := <-c.flights.DoChan(c.path(p), func() (any, error) { return c.fill(context.WithoutCancel(ctx), p) }):
		return result.Val.(fetched), result.Err
	case <-ctx.Done():
		return fetched{}, ctx.Err()
	}
}

func (c *Cache) fill(ctx context.Context, p Piece) (fetched, error) {
	if _, ok := c.use(p.Key); ok {
		return fetched{}, nil
	}
	if !c.intact(p) {
		return c.download(ctx, p)
	}
	c.admit(p)
	return fetched{}, nil
}

func (c *Cache) admit(p Piece) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if other := c.copies[p.Key]; other != nil && other.Place != p.Place {
		os.Remove(c.path(other.Piece))
	}
	c.copies[p.Key] = &cached{p, true, time.Now()}
}

func (c *Cache) intact(p Piece) bool {
	file, info, err := openObject(p.Key, c.path(p))
	if err != nil {
		return false
	}
	defer file.Close()
	return info.Size() == int64(p.Size) && copyChecked(io.Discard, file, p.Key) == nil
}

func (c *Cache) download(ctx context.Context, p Piece) (fetched, error) {
	if err := c.memory.Acquire(ctx, int64(p.Size)); err != nil {
		return fetched{}, err
	}
	defer c.memory.Release(int64(p.Size))
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	data, err := Load(ctx, c.source, p.Key, int64(p.Size))
	if err != nil {
		return fetched{}, err
	} else if len(data) != p.Size {
		return fetched{}, wrongSize(p.Key, int64(len(data)), p.Size)
	}
	unkept := c.write(c.path(p), data)
	if unkept == nil {
		c.admit(p)
	}
	return fetched{data, unkept}, nil
}

// write does not sync, as the next process hashes the file anyway.
func (c *Cache) write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), durable.TempPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Trim deletes the copies that have been idle for a while and that keep turns down.
func (c *Cache) Trim(idle time.Duration, keep func(Piece) bool) {
	var resting []Piece
	c.mu.Lock()
	for _, held := range c.copies {
		if time.Since(held.used) > idle {
			resting = append(resting, held.Piece)
		}
	}
	c.mu.Unlock()
	for _, p := range resting {
		if !keep(p) {
			c.evict(p)
		}
	}
}

func (c *Cache) evict(p Piece) {
	c.mu.Lock()
	delete(c.copies, p.Key)
	c.mu.Unlock()
	c.mappings.forget(p.Key)
	os.Remove(c.path(p))
	os.Remove(filepath.Dir(c.path(p))) // if it is empty
}

// Mapped returns how many copies are kept mapped.
func (c *Cache) Mapped() int { return c.mappings.count() }

// Bytes returns the size of all copies.
func (c *Cache) Bytes() (total int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, held := range c.copies {
		total += int64(held.Size)
	}
	return total
}
