package sotto

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/internal/view"
)

// Count returns the number of records that pass a filter, which may be nil.
func (c *Collection) Count(ctx context.Context, where Filter) (int, error) {
	w, v, err := c.read(ctx)
	if err != nil {
		return 0, err
	}
	w.end()
	passed, err := v.where(where)
	return passed.Len(), err
}

func (v *contents) where(f Filter) (view.Set, error) {
	compiled, err := f.compile(v.manifest.Filterable)
	if err != nil {
		return nil, err
	}
	return v.Select(compiled), nil
}

// A Page selects records to list. The zero Page is all of them.
type Page struct {
	Where Filter
	// IDs, unless nil, lists only those records.
	IDs []string
	// After is the last id of the page before.
	After string
	// Limit is the most records to return, or 0 for no limit.
	Limit int
}

// List returns ids and filterable metadata, in the byte order of the ids.
func (c *Collection) List(ctx context.Context, page Page) ([]Record, error) {
	if page.Limit < 0 {
		return nil, fmt.Errorf("the limit is %d, and cannot be negative", page.Limit)
	}
	w, v, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	w.end()
	passed, err := v.where(page.Where)
	if err != nil {
		return nil, err
	}
	named := map[view.Ref]bool{}
	for _, ref := range v.findAll(page.IDs) {
		named[ref] = true
	}
	var refs []view.Ref
	for ref := range v.After(page.After) {
		if passed.Has(ref) && (page.IDs == nil || named[ref]) {
			if refs = append(refs, ref); len(refs) == page.Limit {
				break
			}
		}
	}
	return (&fetching{contents: v, refs: refs}).open(ctx)
}

// Get returns whole records, in the order asked, and leaves out unknown ids.
// The server learns about how many were asked for, and not which.
func (c *Collection) Get(ctx context.Context, ids ...string) ([]Record, error) {
	w, v, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	f, err := w.fetch(ctx, v, v.findAll(ids), len(ids), parts{vectors: true, documents: true})
	w.end()
	if err != nil {
		return nil, err
	}
	return f.open(ctx)
}

func (v *contents) findAll(ids []string) (refs []view.Ref) {
	for _, id := range ids {
		if ref, found := v.Find(id); found {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Export yields every record of one version, whole, in bounded memory.
func (c *Collection) Export(ctx context.Context) iter.Seq2[Record, error] {
	errStopped := errors.New("stopped")
	return func(yield func(Record, error) bool) {
		w, v, err := c.read(ctx)
		if err != nil {
			yield(Record{}, err)
			return
		}
		defer w.end()
		for n := 0; n < len(v.Segments) && err == nil; n++ {
			err = w.eachRecord(ctx, v, n, func(e segment.Entry, patched bool) error {
				r, err := recordOf(e, patched)
				if err == nil && !yield(r, nil) {
					return errStopped
				}
				return err
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Record{}, err)
		}
	}
}

// eachRecord reads the n-th segment, and calls use with the entries that are
// records, each with its latest metadata.
func (w *work) eachRecord(ctx context.Context, v *contents, n int, use func(e segment.Entry, patched bool) error) error {
	return v.Segments[n].Each(ctx, w.lease, func(i int, e segment.Entry) error {
		ref := view.Ref{Segment: int32(n), Entry: int32(i)}
		if !v.Live.Has(ref) {
			return nil
		}
		var patched bool
		e.Metadata, patched = v.Metadata(ref)
		return use(e, patched)
	})
}

// parts says what to read of a record beyond the catalog.
type parts struct {
	vectors, documents bool
	// kept takes the documents from a copy of them all, which stays in memory.
	kept bool
}

// A fetching is a read of some records that needs the store no more.
type fetching struct {
	*contents
	refs    []view.Ref
	parts   parts
	fetched *segment.Fetched
}

// fetch reads parts of some records, and shows the store only a padded count.
func (w *work) fetch(ctx context.Context, v *contents, refs []view.Ref, count int, p parts) (*fetching, error) {
	return w.fetchBy(ctx, w.db.reads, v, refs, count, p)
}

func (w *work) fetchBy(ctx context.Context, method segment.Method, v *contents, refs []view.Ref, count int, p parts) (_ *fetching, err error) {
	f := &fetching{contents: v, refs: refs, parts: p}
	req := segment.Request{Scheme: v.scheme, Segments: v.Segments, Count: seal.Pad(count), Method: method}
	if p.vectors {
		req.Parts = append(req.Parts, segment.Vectors)
	}
	if p.documents && p.kept {
		if err := w.keepDocuments(ctx, v); err != nil {
			return nil, err
		}
	} else if p.documents {
		req.Parts = append(req.Parts, segment.Payloads)
	}
	if len(req.Parts) == 0 || count == 0 {
		return f, nil
	}
	for _, ref := range refs {
		req.Rows = append(req.Rows, segment.Row{Segment: v.Segments[ref.Segment], Row: int(ref.Entry)})
	}
	f.fetched, err = segment.Fetch(ctx, w.lease, req)
	return f, err
}

func (f *fetching) open(ctx context.Context) (records []Record, err error) {
	entries := make([]segment.Entry, len(f.refs))
	if f.fetched != nil {
		if entries, err = f.fetched.Open(ctx); err != nil {
			return nil, err
		}
	}
	for i, e := range entries {
		if ref := f.refs[i]; f.parts.documents && f.parts.kept {
			e.Payload = f.Segments[ref.Segment].KeptPayload(int(ref.Entry))
		}
		var patched bool
		e.ID = f.ID(f.refs[i])
		e.Metadata, patched = f.Metadata(f.refs[i])
		r, err := recordOf(e, patched)
		if err != nil {
			return nil, err
		}
		if patched && !f.parts.documents {
			r.Metadata, _ = partition(r.Metadata, f.manifest.Filterable)
		}
		records = append(records, r)
	}
	return records, nil
}
