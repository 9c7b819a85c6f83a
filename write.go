package sotto

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sottodb/sotto/internal/segment"
)

// Added reports what an add did.
type Added struct {
	// Count is the number of records given, without deletions.
	Count int
	// Numbered of them had no id, and got FirstNumber and those after it, in order.
	Numbered    int
	FirstNumber uint64
	// Created is set if the add created the collection.
	Created bool
}

// Add stores records, and replaces those with the same ids. Of records with one
// id, the last wins. It creates a missing collection, with the default settings.
func (c *Collection) Add(ctx context.Context, records ...Record) (Added, error) {
	return c.AddFrom(ctx, Settings{}, func(yield func(Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	})
}

// A RecordError says why one of the records given to an add is invalid.
type RecordError struct {
	// Index counts the records before it.
	Index int
	Err   error
}

func (e *RecordError) Error() string { return fmt.Sprintf("record %d: %v", e.Index, e.Err) }

// Is makes it an [ErrInvalid].
func (e *RecordError) Is(target error) bool { return target == ErrInvalid }

// AddFrom is Add for a stream of any length. Nothing is added if the stream
// yields an error. It keeps no memory of a record, which the stream may reuse.
// The settings create a missing collection; those given must match an existing one.
func (c *Collection) AddFrom(ctx context.Context, settings Settings, records iter.Seq2[Record, error]) (Added, error) {
	return c.Write(ctx, settings, func(yield func(Change, error) bool) {
		for r, err := range records {
			if !yield(Change{Record: r}, err) {
				return
			}
		}
	})
}

// A Change is a record to store or, with Delete, the id of one to remove.
type Change struct {
	Record
	Delete bool
}

// Write is AddFrom with deletions among the records, all in one write. Of the
// changes to one id, the last wins.
func (c *Collection) Write(ctx context.Context, settings Settings, changes iter.Seq2[Change, error]) (added Added, err error) {
	w, err := c.begin(ctx, intent{create: &settings})
	if err != nil {
		return added, err
	}
	defer w.endWrite(&err)
	if err := settings.agree(w.manifest); err != nil {
		return added, err
	}
	b := w.newBatch()
	defer b.close()
	if r := settings.Reduction; r != nil {
		b.scheme = b.scheme.With(func(s *segment.Scheme) { s.Dimension, s.Reduction = r.From(), r.model })
	}
	stored, err := b.addChanges(ctx, changes)
	if err != nil {
		return added, err
	}
	if b.count == 0 {
		return added, nil
	}
	if err := b.finish(); err != nil {
		return added, err
	}
	var created bool
	err = w.commit(ctx, func(n *next) error {
		if err := settings.agree(n.Manifest); err != nil {
			return err
		}
		if err := w.settle(ctx, n, settings); err != nil {
			return err
		}
		if b.writer == nil {
			if err := w.mimicLoad(ctx); err != nil {
				return err
			}
		}
		created = !w.exists()
		return b.apply(ctx, n)
	})
	if err != nil {
		return added, err
	}
	b.close()
	w.maintain(ctx, b.upkeep)
	return Added{stored, b.unnumbered, b.firstNumber, created}, nil
}

// endWrite ends a work, and has the store clean up if it failed.
func (w *work) endWrite(err *error) {
	if *err != nil {
		w.lease.Litter()
	}
	w.end()
}

// Delete removes records, and returns the ids of those that existed. Their data
// stays in the store, sealed, until a merge or [Collection.Compact] drops it.
func (c *Collection) Delete(ctx context.Context, ids ...string) (deleted []string, err error) {
	for _, id := range ids {
		if err := checkID(id); err != nil {
			return nil, err
		}
	}
	err = c.change(ctx, func(_ *work, v *contents) (entries []segment.Entry, _ error) {
		deleted = nil
		seen := map[string]bool{}
		for _, id := range ids {
			if _, found := v.Find(id); found && !seen[id] {
				deleted, seen[id] = append(deleted, id), true
			}
			// A missing id is written too, or the store would see that it was missing.
			if id != "" && v.scheme.Dimension > 0 {
				entries = append(entries, segment.Entry{Op: segment.Delete, ID: id})
			}
		}
		return entries, nil
	})
	if err != nil {
		return nil, err
	}
	return deleted, nil
}

// DeleteWhere removes the records that pass a filter, and returns their ids.
// A filter with no condition removes nothing.
func (c *Collection) DeleteWhere(ctx context.Context, where Filter) (deleted []string, err error) {
	err = c.change(ctx, func(_ *work, v *contents) (entries []segment.Entry, _ error) {
		deleted = nil
		compiled, err := where.compile(v.manifest.Filterable)
		if err != nil || compiled == nil {
			return nil, err
		}
		for record := range v.Select(compiled).All() {
			deleted = append(deleted, strings.Clone(v.ID(record)))
			entries = append(entries, segment.Entry{Op: segment.Delete, ID: v.ID(record)})
		}
		return entries, nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(deleted)
	return deleted, nil
}

// Update sets fields in the metadata of records, given by id, and removes those
// whose value is nil. It rewrites no vector. If an id is unknown, nothing changes.
func (c *Collection) Update(ctx context.Context, fields map[string]map[string]any) error {
	ids := slices.Sorted(maps.Keys(fields))
	return c.change(ctx, func(w *work, v *contents) (entries []segment.Entry, _ error) {
		refs := v.findAll(ids)
		if len(refs) < len(ids) {
			unknown := slices.IndexFunc(ids, func(id string) bool { _, found := v.Find(id); return !found })
			return nil, fmt.Errorf("record %.200q %w", ids[unknown], ErrNotFound)
		}
		fetching, err := w.fetch(ctx, v, refs, len(ids), parts{documents: v.manifest.Filterable != nil})
		if err != nil {
			return nil, err
		}
		records, err := fetching.open(ctx)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			metadata, _, err := splitMetadata(updated(r.Metadata, fields[r.ID]), nil)
			if err != nil {
				return nil, fmt.Errorf("record %.200q: %w", r.ID, err)
			}
			entries = append(entries, segment.Entry{Op: segment.Patch, ID: r.ID, Metadata: metadata})
		}
		return entries, nil
	})
}

func updated(metadata, fields map[string]any) map[string]any {
	if metadata == nil {
		metadata = map[string]any{}
	}
	for name, value := range fields {
		if metadata[name] = value; value == nil {
			delete(metadata, name)
		}
	}
	return metadata
}

// change commits entries that depend on the records, and so are worked out
// again for each version that the commit meets.
func (c *Collection) change(ctx context.Context, plan func(*work, *contents) ([]segment.Entry, error)) error {
	return c.changeNext(ctx, func(w *work, v *contents, _ *next) ([]segment.Entry, error) { return plan(w, v) })
}

// changeNext is change for a plan that also changes the version which its entries go into.
func (c *Collection) changeNext(ctx context.Context, plan func(*work, *contents, *next) ([]segment.Entry, error)) (err error) {
	w, err := c.begin(ctx, intent{})
	if err != nil {
		return err
	}
	defer w.endWrite(&err)
	b := w.newBatch()
	defer func() { b.close() }()
	var staged []segment.Entry
	err = w.commit(ctx, func(n *next) error {
		v, err := w.load(ctx)
		if err != nil {
			return err
		}
		entries, err := plan(w, v, n)
		if err != nil {
			return err
		} else if len(entries) == 0 {
			return errUnchanged
		}
		// Keeping an unchanged batch lets a large change win a race with small ones.
		if !reflect.DeepEqual(entries, staged) {
			b.close()
			b, staged = w.newBatch(), entries
			for _, e := range entries {
				if err := b.add(ctx, e); err != nil {
					return err
				}
			}
			if err := b.finish(); err != nil {
				return err
			}
		}
		return b.apply(ctx, n)
	})
	if err == nil && b.count > 0 {
		w.maintain(ctx, b.upkeep)
	}
	return err
}
