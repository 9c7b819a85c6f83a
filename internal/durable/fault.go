package durable

import (
	"io/fs"
	"sync/atomic"
)

var fault atomic.Pointer[func(op, path string) error]

// SetFault is for tests. Until restore is called, every "write", "sync",
// "rename" and "link" in the process first calls hook, from any goroutine, and
// fails with the error that it returns. A failed write is a short one. The path
// is the file's final path, or the folder being synced.
func SetFault(hook func(op, path string) error) (restore func()) {
	previous := fault.Swap(&hook)
	return func() { fault.Store(previous) }
}

func injected(op, path string) error {
	if hook := fault.Load(); hook != nil {
		if err := (*hook)(op, path); err != nil {
			return &fs.PathError{Op: op, Path: path, Err: err}
		}
	}
	return nil
}
