package sotto

import (
	"context"
	"fmt"

	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/view"
)

// A Subset picks records by what a [Filter] cannot see. The zero Subset is all of them.
type Subset struct {
	// IDs, unless nil, names the records.
	IDs []string
	// Document, if set, tests each one's document. It is called on several cores,
	// and must not change its argument. So that the server cannot tell what
	// passed, every document is downloaded, once, and then kept in memory.
	Document func(document []byte) bool
}

func (s *Subset) testsDocuments() bool { return s != nil && s.Document != nil }

// narrow returns those of some records that are in a subset, which may be nil.
func (w *work) narrow(ctx context.Context, v *contents, records view.Set, s *Subset) (view.Set, error) {
	if s != nil && s.IDs != nil {
		records = records.Among(v.findAll(s.IDs))
	}
	if !s.testsDocuments() {
		return records, nil
	}
	if err := w.keepDocuments(ctx, v); err != nil {
		return nil, err
	}
	records = records.Keep(func(r view.Ref) bool {
		_, document, err := splitPayload(v.Segments[r.Segment].KeptPayload(int(r.Entry)))
		return err == nil && ctx.Err() == nil && s.Document(document)
	})
	return records, context.Cause(ctx)
}

// keepDocuments downloads those of each segment that are not yet in memory.
func (w *work) keepDocuments(ctx context.Context, v *contents) error {
	if err := w.keeping.enter(ctx); err != nil {
		return err
	}
	defer w.keeping.leave()
	for _, s := range v.Segments {
		if err := s.KeepPayloads(ctx, w.lease); err != nil {
			return err
		}
	}
	return nil
}

// A Selection is a run of the records that pass some tests, in the order in
// which they were added. An edit leaves a record in its place; an add that
// replaces it moves it to the end, and so may a merge until an edit has written a
// record of the collection. The zero Selection is all records.
type Selection struct {
	Where Filter
	Subset
	// Offset records are passed over, and then up to Limit are taken: all, if it is 0.
	Offset, Limit int
	// Documents and Vectors read those parts, as in a [Query].
	Documents, Vectors bool
}

// Select returns some records. The server learns about how many the selection's
// ids and limit allow, and not how many passed: a read of documents or vectors
// that has neither downloads them all.
func (c *Collection) Select(ctx context.Context, s Selection) ([]Record, error) {
	w, v, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	defer w.end()
	refs, err := w.selected(ctx, v, s)
	if err != nil {
		return nil, err
	}
	count, _ := s.bound(publicSize(v.manifest))
	f, err := w.fetch(ctx, v, refs, count, parts{s.Vectors, s.Documents, s.testsDocuments() || count > segment.MaxReads})
	if w.end(); err != nil {
		return nil, err
	}
	return f.open(ctx)
}

// bound is the most records that s can select from some, and whether s sets it.
func (s Selection) bound(records int) (most int, bounded bool) {
	if s.IDs != nil {
		records = len(s.IDs)
	}
	if s.Limit > 0 {
		records = min(records, s.Limit)
	}
	return records, s.IDs != nil || s.Limit > 0
}

func (w *work) selected(ctx context.Context, v *contents, s Selection) ([]view.Ref, error) {
	if min(s.Offset, s.Limit) < 0 {
		return nil, invalidError{fmt.Errorf("the offset is %d and the limit %d, and neither can be negative", s.Offset, s.Limit)}
	}
	passed, err := v.where(s.Where)
	if err != nil {
		return nil, err
	}
	if passed, err = w.narrow(ctx, v, passed, &s.Subset); err != nil {
		return nil, err
	}
	refs := v.InOrder(passed)
	refs = refs[min(s.Offset, len(refs)):]
	if s.Limit > 0 {
		refs = refs[:min(s.Limit, len(refs))]
	}
	return refs, nil
}

// DeleteSelected removes some records, and counts them. The server learns about
// how many the selection's ids and limit allow or, if it has neither, how many went.
func (c *Collection) DeleteSelected(ctx context.Context, s Selection) (deleted int, err error) {
	for _, id := range s.IDs {
		if err := checkID(id); err != nil {
			return 0, invalidError{err}
		}
	}
	err = c.change(ctx, func(w *work, v *contents) (entries []segment.Entry, _ error) {
		refs, err := w.selected(ctx, v, s)
		if deleted = len(refs); err != nil || v.scheme.Dimension == 0 {
			return nil, err
		}
		gone := map[string]bool{}
		for _, ref := range refs {
			entries, gone[v.ID(ref)] = append(entries, segment.Entry{Op: segment.Delete, ID: v.ID(ref)}), true
		}
		// What stays is written too, to no effect, and as long as it was named.
		most, bounded := s.bound(publicSize(v.manifest))
		for _, id := range s.IDs {
			if !gone[id] && id != "" && len(entries) < most {
				entries = append(entries, segment.Entry{Op: segment.Delete, ID: id}.Void())
			}
			delete(gone, id)
		}
		for n := 0; bounded && len(entries) < most; n++ {
			entries = append(entries, segment.Entry{Op: segment.Delete, ID: v.typicalID(n)}.Void())
		}
		return entries, nil
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}

// typicalID returns the id of some entry, for the sake of its length.
func (v *contents) typicalID(n int) string {
	for _, s := range v.Segments {
		if len(s.Ops) > 0 {
			return s.ID(n % len(s.Ops))
		}
	}
	return "-"
}
