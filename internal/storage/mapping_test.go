//go:build unix

package storage

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

func view(f *Folder, key Key, size int) (data string, err error) {
	err = f.View(context.Background(), Piece{Key: key, Size: size}, func(b []byte) { data = string(b) })
	return data, err
}

func TestAWarmViewDoesNotTouchTheFolder(t *testing.T) {
	f := open(t, t.TempDir())
	f.mappings.recheck = time.Hour
	key := put(t, f, "block")
	_, err := view(f, key, 5)
	check(t, err)
	check(t, os.Remove(f.objectPath(key)))
	if data, err := view(f, key, 5); data != "block" {
		t.Errorf("View = %q, %v", data, err)
	}
	if _, err := view(f, key, 6); !errors.Is(err, ErrDamaged) {
		t.Errorf("View of the wrong size = %v", err)
	}
}

func TestMappingsFollowOtherProcesses(t *testing.T) {
	f := open(t, t.TempDir())
	f.mappings.recheck = time.Millisecond
	replaced, deleted := put(t, f, "one"), put(t, f, "two")
	for _, key := range []Key{replaced, deleted} {
		_, err := view(f, key, 3)
		check(t, err)
	}
	check(t, open(t, f.root).Mend(t.Context(), replaced, 3, writing("new")))
	check(t, os.Remove(f.objectPath(deleted)))
	for start := time.Now(); f.Mapped() > 0; time.Sleep(time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			t.Fatal("stale mappings were kept")
		}
	}
	if data, err := view(f, replaced, 3); data != "new" {
		t.Errorf("View = %q, %v", data, err)
	}
}

func TestAViewOutlivesEvictionDeletionAndClose(t *testing.T) {
	f := open(t, t.TempDir())
	f.mappings.limit = 3
	check(t, f.View(t.Context(), Piece{Key: put(t, f, "held"), Size: 4}, func(held []byte) {
		for i := range 10 {
			_, err := view(f, put(t, f, strconv.Itoa(i)), 1)
			check(t, err)
		}
		if n := f.Mapped(); n != 3 {
			t.Errorf("%d objects are mapped, want 3", n)
		}
		entries, err := f.List(t.Context(), "c", nil)
		check(t, err)
		for _, entry := range entries {
			_, err := f.Delete(t.Context(), entry)
			check(t, err)
		}
		if n := f.Mapped(); n != 0 {
			t.Errorf("%d deleted objects are mapped", n)
		}
		f.Close()
		if string(held) != "held" {
			t.Errorf("the view reads %q", held)
		}
	}))
}

func TestTruncationUnderAViewIsDamage(t *testing.T) {
	f := open(t, t.TempDir())
	key := put(t, f, strings.Repeat("x", 1<<18))
	err := f.View(t.Context(), Piece{Key: key, Size: 1 << 18}, func(data []byte) {
		check(t, os.Truncate(f.objectPath(key), 0))
		t.Errorf("read %q beyond the end of the file", data[len(data)-1])
	})
	if !errors.Is(err, ErrDamaged) || f.Mapped() != 0 {
		t.Errorf("View = %v, with %d mapped", err, f.Mapped())
	}
}
