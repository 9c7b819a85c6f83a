package storage

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const (
	// A lock file cannot be deleted safely, so keys share a fixed set of them.
	lockStripes = 16
	// lockPatience gives up on a process that was suspended with the lock held.
	lockPatience = 30 * time.Second
)

// locked runs fn while no other goroutine or process holds the lock for key.
func (f *Folder) locked(ctx context.Context, key string, fn func() error) error {
	stripe := crc32.ChecksumIEEE([]byte(key)) % lockStripes
	path := f.path(locksDir, fmt.Sprintf("%x", stripe))
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()

	// Goroutines queue here, so that only one of them polls the file.
	select {
	case f.turns[stripe] <- struct{}{}:
		defer func() { <-f.turns[stripe] }()
	case <-ctx.Done():
		return fmt.Errorf("lock %s: %w", path, ctx.Err())
	}
	if err := os.MkdirAll(f.path(locksDir), 0o700); err != nil {
		return err
	}
	lock := flock.New(path, flock.SetPermissions(0o600))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	return fn()
}
