//go:build unix

package storage

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// counted is a source that counts its reads.
type counted struct {
	*Folder
	gets atomic.Int32
}

func (c *counted) Get(ctx context.Context, key Key, part Range) (Object, error) {
	c.gets.Add(1)
	return c.Folder.Get(ctx, key, part)
}

func (c *counted) piece(t *testing.T, data string) Piece {
	key := put(t, c.Folder, data)
	return Piece{key, len(data), key.Name}
}

func openCache(t *testing.T, dir string, source Objects) *Cache {
	t.Helper()
	c, err := OpenCache(dir, source)
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

func wantView(t *testing.T, c *Cache, p Piece, want string) {
	t.Helper()
	var got string
	if err := c.View(t.Context(), p, func(data []byte) { got = string(data) }); err != nil || got != want {
		t.Errorf("View = %.20q, %v; want %.20q", got, err, want)
	}
}

func TestACacheReadsEachPieceOnceAcrossRestarts(t *testing.T) {
	source, dir := &counted{Folder: open(t, t.TempDir())}, t.TempDir()
	good, torn := source.piece(t, "good"), source.piece(t, "torn")
	first := openCache(t, dir, source)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { first.Warm(t.Context(), []Piece{good, torn}) })
		wg.Go(func() { wantView(t, first, good, "good") })
	}
	wg.Wait()
	if _, err := OpenCache(dir, source); err == nil || !strings.Contains(err.Error(), "another server") {
		t.Errorf("a second OpenCache = %v", err)
	}
	first.Close()
	check(t, os.WriteFile(first.path(torn), []byte("worn"), 0o600))

	second := openCache(t, dir, source)
	wantView(t, second, good, "good")
	wantView(t, second, torn, "torn")
	if gets := source.gets.Load(); gets != 3 || second.ID != first.ID || second.Bytes() != 8 {
		t.Errorf("%d reads, %d bytes kept, and the id went from %s to %s", gets, second.Bytes(), first.ID, second.ID)
	}
}

func TestACacheThatFailsOnlyCostsTime(t *testing.T) {
	source, dir := &counted{Folder: open(t, t.TempDir())}, t.TempDir()
	data := strings.Repeat("x", 1<<18)
	p, c := source.piece(t, data), openCache(t, dir, source)
	wantView(t, c, p, data)
	check(t, os.Truncate(c.path(p), 0))
	wantView(t, c, p, data)

	c.Trim(-1, func(Piece) bool { return false })
	// Unlike a permission, a file in the way also stops the superuser.
	check(t, os.WriteFile(filepath.Dir(c.path(p)), nil, 0o600))
	if wantView(t, c, p, data); c.Bytes() != 0 {
		t.Errorf("an unwritable cache claims %d bytes", c.Bytes())
	}
}

func TestACacheKeepsNothingDamaged(t *testing.T) {
	source := &counted{Folder: open(t, t.TempDir())}
	c := openCache(t, t.TempDir(), source)
	spoilt, sound := source.piece(t, "spoilt"), source.piece(t, "sound")
	check(t, os.WriteFile(source.objectPath(spoilt.Key), []byte("spoilT"), 0o600))
	longer, shorter := sound, sound
	longer.Size, shorter.Size = 6, 4
	for _, p := range []Piece{spoilt, longer, shorter} {
		if err := c.View(t.Context(), p, func([]byte) { t.Error("it was shown") }); !errors.Is(err, ErrDamaged) || c.Bytes() != 0 {
			t.Errorf("View of %+v = %v, with %d bytes kept", p, err, c.Bytes())
		}
	}
}
