package server

import (
	"bytes"
	"context"
	"time"

	"github.com/sottodb/sotto/internal/peers"
	"github.com/sottodb/sotto/internal/storage"
)

// A trimmer rids the cache of what was retired, and of what another node now scans.
type trimmer struct {
	*Store
	node *peers.Node
	idle time.Duration
	// last spares reading the lists of a head that has not changed.
	last map[string]version
}

// A version has no objects if they could not be read.
type version struct {
	head    []byte
	objects nameSet
}

func (t *trimmer) trim(ctx context.Context) {
	current := map[string]version{}
	t.cache.Trim(t.idle, func(p storage.Piece) bool {
		v, known := current[p.Collection]
		if !known {
			v = t.read(ctx, p.Collection)
			current[p.Collection] = v
		}
		return t.node.Owns(p.Place) && (v.objects == nil || v.objects[p.Name])
	})
	t.last = current
}

func (t *trimmer) read(ctx context.Context, collection string) version {
	head, err := t.backend.Head(collection).Read(ctx)
	if err != nil {
		return version{}
	}
	if last := t.last[collection]; last.objects != nil && bytes.Equal(last.head, head) {
		return last
	}
	objects, err := referenced(ctx, t.backend, collection, head)
	if err != nil {
		return version{}
	}
	return version{head, objects}
}
