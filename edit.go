package sotto

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/view"
)

// An Edit sets parts of a record, and leaves those that are nil as they are.
type Edit struct {
	ID     string
	Vector []float32
	// Metadata sets fields, and removes those whose value is nil.
	Metadata map[string]any
	Document *string
}

// A Scope says which ids edits apply to. The others are passed over.
type Scope int

// The scopes. An edit that may make a record needs a vector.
const (
	NewIDs Scope = 1 << iota
	ExistingIDs
	AllIDs = NewIDs | ExistingIDs
)

// Edit applies edits with distinct ids, in one write that no other can come
// between. The server sees the same reads and as many entries whichever ids
// existed: an edit that is passed over is written too, to no effect.
func (c *Collection) Edit(ctx context.Context, scope Scope, edits ...Edit) error {
	var firstOrder uint64
	return c.change(ctx, func(w *work, v *contents) ([]segment.Entry, error) {
		e := editing{contents: v, scope: scope, edits: edits, dimension: v.scheme.Dimension}
		if err := e.check(); err != nil || e.dimension == 0 {
			return nil, err
		}
		if firstOrder == 0 { // once, so that a second try can reuse what the first stored
			firstOrder = segment.FirstOrder(v.manifest.Version + 1)
		}
		return e.plan(ctx, w, firstOrder)
	})
}

// An editing is some edits on one version.
type editing struct {
	*contents
	scope     Scope
	edits     []Edit
	dimension int
}

// check refuses what is wrong whichever ids exist, and finds the dimension.
func (e *editing) check() error {
	seen := make(map[string]bool, len(e.edits))
	for i, edit := range e.edits {
		err := checkID(edit.ID)
		switch {
		case err != nil:
		case edit.ID == "":
			err = errors.New("the id is empty")
		case seen[edit.ID]:
			err = fmt.Errorf("the id %.80q is given twice", edit.ID)
		case edit.Vector != nil || e.scope&NewIDs != 0:
			err, e.dimension = checkVector(edit.Vector, e.dimension), len(edit.Vector)
		}
		if seen[edit.ID] = true; err != nil {
			return &RecordError{i, err}
		}
	}
	return nil
}

// needs says whether whole records are written, or only their metadata, and
// what is read for that. It looks at the edits, and never at the records.
func (e *editing) needs() (whole bool, p parts) {
	some := func(test func(Edit) bool) bool { return slices.ContainsFunc(e.edits, test) }
	whole = some(func(edit Edit) bool { return edit.Vector != nil || edit.Document != nil })
	if e.scope&ExistingIDs != 0 {
		p.vectors = whole && some(func(edit Edit) bool { return edit.Vector == nil })
		p.documents = whole && some(func(edit Edit) bool { return edit.Document == nil }) || e.manifest.Filterable != nil
		p.kept = len(e.edits) > segment.MaxReads
	}
	return whole, p
}

func (e *editing) plan(ctx context.Context, w *work, firstOrder uint64) ([]segment.Entry, error) {
	var refs []view.Ref
	for _, edit := range e.edits {
		if ref, exists := e.Find(edit.ID); exists && e.scope&ExistingIDs != 0 {
			refs = append(refs, ref)
		}
	}
	whole, p := e.needs()
	f, err := w.fetch(ctx, e.contents, refs, len(e.edits), p)
	if err != nil {
		return nil, err
	}
	old, err := f.open(ctx)
	if err != nil {
		return nil, err
	}

	entries, zero := make([]segment.Entry, len(e.edits)), make([]float32, e.dimension)
	for i, edit := range e.edits {
		ref, exists := e.Find(edit.ID)
		r, order, applies := Record{ID: edit.ID, Vector: zero}, firstOrder+uint64(i), !exists && e.scope&NewIDs != 0
		if exists && e.scope&ExistingIDs != 0 {
			r, old, order, applies = old[0], old[1:], e.Order(ref), true
		}
		entry := segment.Entry{Op: segment.Patch, ID: edit.ID}
		if r = edit.on(r); whole {
			entry, err = putEntry(r, e.dimension, e.manifest.Filterable)
			entry.Order = order
		} else {
			entry.Metadata, _, err = splitMetadata(r.Metadata, nil)
		}
		if err != nil {
			return nil, &RecordError{i, err}
		}
		if entries[i] = entry; !applies {
			entries[i] = entry.Void()
		}
	}
	return entries, nil
}

func (edit Edit) on(r Record) Record {
	if edit.Vector != nil {
		r.Vector = edit.Vector
	}
	if edit.Document != nil {
		r.Document = *edit.Document
	}
	if len(edit.Metadata) > 0 {
		r.Metadata = updated(r.Metadata, edit.Metadata)
	}
	return r
}
