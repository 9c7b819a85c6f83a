package storage

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/edsrzf/mmap-go"
)

const (
	// maxMappings is half of Linux's default vm.max_map_count.
	maxMappings = 32768
	// mappingRecheck is how soon we notice that another process deleted or
	// replaced a mapped object.
	mappingRecheck = 2 * time.Second
)

// A Piece is an object that scans read whole.
type Piece struct {
	Key
	Size int
	// Place decides which node of a cluster scans it. A hint has its shelf's.
	Place Name
}

// View calls read with the bytes of a piece. It stays mapped, so a later View makes
// no system call. The bytes are valid only during the call, and only on its goroutine.
func (f *Folder) View(_ context.Context, p Piece, read func([]byte)) error {
	return f.mappings.view(p, func() string { return f.objectPath(p.Key) }, read)
}

// Mapped returns how many objects are kept mapped.
func (f *Folder) Mapped() int { return f.mappings.count() }

func (c *mappings) view(p Piece, path func() string, read func([]byte)) (err error) {
	key, size := p.Key, p.Size
	m := c.use(key)
	if m == nil {
		if m, err = mapObject(key, path(), size); err != nil {
			return err
		}
		c.keep(key, m)
	}
	defer m.release()
	if len(m.data) != size {
		return wrongSize(key, int64(len(m.data)), size)
	}

	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch r := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			c.forget(key)
			err = fmt.Errorf("%v %w: it was truncated, or the disk cannot read it", key, ErrDamaged)
		default:
			panic(r)
		}
	}()
	read(m.data)
	return nil
}

func (c *mappings) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.kept)
}

func mapObject(key Key, path string, size int) (*mapping, error) {
	file, info, err := openObject(key, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() != int64(size) {
		return nil, wrongSize(key, info.Size(), size)
	}
	data, err := mmap.MapRegion(file, size, mmap.RDONLY, 0, 0)
	if err != nil {
		return nil, fmt.Errorf("map %v: %w", key, err)
	}
	adviseHugePages(data)
	m := &mapping{data: data, path: file.Name(), info: info}
	m.users.Store(1)
	return m, nil
}

func wrongSize(key Key, size int64, want int) error {
	return fmt.Errorf("%v %w: it has %d bytes instead of %d", key, ErrDamaged, size, want)
}

// A mapping lasts as long as it has users: calls of View, and the cache.
type mapping struct {
	data  mmap.MMap
	path  string
	info  fs.FileInfo
	users atomic.Int32
}

func (m *mapping) release() {
	if m.users.Add(-1) == 0 {
		_ = m.data.Unmap() // Fails only for an address that is not mapped.
	}
}

func (m *mapping) stale() bool {
	info, err := os.Stat(m.path)
	return err != nil || !os.SameFile(info, m.info) || info.Size() != m.info.Size()
}

// mappings is the cache of mapped objects.
type mappings struct {
	limit   int
	recheck time.Duration

	mu     sync.Mutex
	kept   map[Key]*mapping
	timer  *time.Timer // nil unless a recheck is due or running
	closed bool
}

func newMappings() *mappings { return &mappings{limit: maxMappings, recheck: mappingRecheck} }

// use returns the mapping of key, which the caller releases, or nil.
func (c *mappings) use(key Key) *mapping {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.kept[key]
	if m != nil {
		m.users.Add(1)
	}
	return m
}

func (c *mappings) keep(key Key, m *mapping) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.kept[key] != nil {
		return
	}
	// Scans are cyclic, so evicting the least recently used would always miss.
	// An arbitrary victim leaves a share of a too large index mapped.
	for victim := range c.kept {
		if len(c.kept) < c.limit {
			break
		}
		c.drop(victim)
	}
	if c.kept == nil {
		c.kept = map[Key]*mapping{}
	}
	m.users.Add(1)
	c.kept[key] = m
	if c.timer == nil {
		c.timer = time.AfterFunc(c.recheck, c.forgetStale)
	}
}

func (c *mappings) forget(key Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(key)
}

// drop needs c.mu.
func (c *mappings) drop(key Key) {
	if m := c.kept[key]; m != nil {
		delete(c.kept, key)
		m.release()
	}
}

func (c *mappings) forgetStale() {
	c.mu.Lock()
	kept := maps.Clone(c.kept)
	c.mu.Unlock()
	for key, m := range kept {
		if m.stale() {
			c.forget(key)
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.kept) == 0 {
		c.timer = nil
	} else {
		c.timer.Reset(c.recheck)
	}
}

func (c *mappings) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.timer != nil {
		c.timer.Stop()
	}
	for key := range c.kept {
		c.drop(key)
	}
}
