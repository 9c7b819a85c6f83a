package decide

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway/internal/warm"
)

var errNoGallery = fmt.Errorf("the gallery is %w", sotto.ErrNotFound)

// readTimeout bounds a read that several calls wait for, and that none may cancel.
const readTimeout = 30 * time.Second

// A fresh gives each call a value that was read after the call began, so that a
// revocation holds at once. Calls that wait together share a read, so callers who
// have not yet shown a token cause only one at a time.
type fresh[T any] struct {
	mu    sync.Mutex
	read  time.Time
	value T
	err   error
}

func (f *fresh[T]) get(ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	asked := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.read.After(asked) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		f.read = time.Now()
		f.value, f.err = read(ctx)
	}
	return f.value, f.err
}

type galleries struct {
	db    *sotto.DB
	names fresh[[]string]
	known sync.Map // of *fresh[sotto.Gallery], by name
}

func newGalleries(db *sotto.DB) *galleries { return &galleries{db: db} }

// current keeps nothing for a name that no collection has.
func (g *galleries) current(ctx context.Context, name string) (*sotto.Collection, sotto.Gallery, error) {
	if _, known := g.known.Load(name); !known {
		names, err := g.names.get(ctx, g.db.Collections)
		if err != nil || !slices.Contains(names, name) {
			return nil, sotto.Gallery{}, cmp.Or(err, errNoGallery)
		}
	}
	kept, _ := g.known.LoadOrStore(name, new(fresh[sotto.Gallery]))
	c := g.db.Collection(name)
	gallery, err := kept.(*fresh[sotto.Gallery]).get(ctx, c.Gallery)
	if warm.Absent(err) {
		err = errNoGallery
	}
	return c, gallery, err
}
