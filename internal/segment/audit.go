package segment

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/sottodb/sotto/internal/format"
	"github.com/sottodb/sotto/internal/link"
	"github.com/sottodb/sotto/internal/parallel"
	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/seal"
)

// An Object is one stored object of a segment.
type Object struct {
	Name []byte
	// Kind says what it holds. Only a Derived one can be made again from the others.
	Kind    string
	Derived bool
	Damaged bool
}

// Audit checks every object of a segment against its name, bypassing all caches.
// It leaves blocks and hints to the store, since a scan will vouch for those.
func Audit(ctx context.Context, lease *link.Lease, scheme *Scheme, described *format.Segment) ([]Object, error) {
	var objects []Object
	get := func(ctx context.Context, name []byte, limit int) ([]byte, error) {
		data, err := lease.Get(ctx, name, limit)
		objects = append(objects, Object{Name: name, Kind: "catalog", Damaged: errors.Is(err, seal.ErrDamaged)})
		return data, err
	}
	s, err := Load(ctx, get, scheme, described)
	if errors.Is(err, seal.ErrDamaged) && len(objects) > 0 {
		objects[len(objects)-1].Damaged = true
		return objects, nil
	} else if err != nil || s.Tail {
		return objects, err
	}

	downloads, remote := []Object{{Name: s.tagName, Kind: "tag", Derived: true}}, objectsOf(s.BlockNames, "index", true)
	for _, r := range s.racks {
		downloads = append(downloads, objectsOf(r.shelves, []string{"vectors", "documents"}[min(r.Pile, 1)], false)...)
		if !r.loose() {
			downloads, remote = append(downloads, Object{Name: r.tagName, Kind: "tag", Derived: true}), append(remote, objectsOf(r.hints, "hint", true)...)
		}
	}
	err = parallel.Run(ctx, len(downloads), func(ctx context.Context, i int) error {
		_, err := lease.Get(ctx, downloads[i].Name, scan.MaxColumns*scan.SlotBytes)
		if downloads[i].Damaged = errors.Is(err, seal.ErrDamaged); downloads[i].Damaged {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var names [][]byte
	for _, o := range remote {
		names = append(names, o.Name)
	}
	damaged, err := lease.Verify(ctx, names)
	for i, o := range remote {
		remote[i].Damaged = slices.ContainsFunc(damaged, func(name []byte) bool { return bytes.Equal(name, o.Name) })
	}
	return slices.Concat(objects, downloads, remote), err
}

func objectsOf(names [][]byte, kind string, derived bool) (objects []Object) {
	for _, name := range names {
		objects = append(objects, Object{Name: name, Kind: kind, Derived: derived})
	}
	return objects
}

// ProbeShelves runs one checked read over every shelf and hint.
func ProbeShelves(ctx context.Context, lease *link.Lease, scheme *Scheme, segments []*Segment) error {
	for pile := range piles {
		if _, shelved := racksOf(segments, pile); len(shelved) > 0 {
			if _, err := readShelves(ctx, lease, scheme, shelved, nil, 1); err != nil {
				return err
			}
		}
	}
	return nil
}
