package chroma

import (
	"fmt"
	"net/http"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway/internal/rest"
	"github.com/sottodb/sotto/gateway/internal/warm"
)

// An editRequest has a column for each part of its records. A column that is
// missing, or a null in one, leaves that part as it is.
type editRequest struct {
	IDs             []string
	Embeddings      []vector
	Metadatas       []object
	Documents, URIs []*string
}

// edit answers add, update or upsert, which differ in the ids that they apply to.
func edit(scope sotto.Scope) collectionHandler {
	return func(r *http.Request, c *warm.Collection) (any, error) {
		var req editRequest
		if err := rest.Decode(r, &req); err != nil {
			return nil, err
		}
		edits, err := req.edits(scope)
		if err != nil {
			return nil, err
		}
		if err := c.Edit(r.Context(), scope, edits...); err != nil || scope != sotto.NewIDs {
			return object{}, err
		}
		return rest.Created{}, nil
	}
}

func (req editRequest) edits(scope sotto.Scope) ([]sotto.Edit, error) {
	n := len(req.IDs)
	switch {
	case req.IDs == nil:
		return nil, rest.Malformed.Errorf("the request has no ids")
	case req.Embeddings == nil && scope != sotto.ExistingIDs:
		return nil, rest.Malformed.Errorf("the request has no embeddings")
	case n > maxBatch:
		return nil, rest.TooLarge.Errorf("the batch has %d records, and the limit is %d", n, maxBatch)
	case !fits(req.Embeddings, n) || !fits(req.Metadatas, n) || !fits(req.Documents, n) || !fits(req.URIs, n):
		return nil, rest.Invalid.Errorf("the embeddings, metadatas, documents and uris must each be as many as the %d ids", n)
	}
	edits := make([]sotto.Edit, n)
	for i, id := range req.IDs {
		e := sotto.Edit{ID: id, Vector: cell(req.Embeddings, i), Metadata: cell(req.Metadatas, i), Document: cell(req.Documents, i)}
		if err := checkMetadata(e.Metadata, scope != sotto.NewIDs); err != nil {
			return nil, fmt.Errorf("record %d: %w", i, err)
		}
		set := func(field string, value any) {
			if e.Metadata == nil {
				e.Metadata = object{}
			}
			e.Metadata[field] = value
		}
		if uri := cell(req.URIs, i); uri != nil {
			set(uriField, *uri)
		}
		if e.Document != nil && *e.Document == "" {
			set(emptyField, true)
		} else if e.Document != nil && scope != sotto.NewIDs {
			set(emptyField, nil)
		}
		edits[i] = e
	}
	return edits, nil
}

func fits[T any](column []T, n int) bool { return column == nil || len(column) == n }

func cell[T any](column []T, i int) (value T) {
	if column != nil {
		value = column[i]
	}
	return value
}

type deleteRequest struct {
	choice
	Limit *uint32
}

func remove(r *http.Request, c *warm.Collection) (any, error) {
	var req deleteRequest
	if err := rest.Decode(r, &req); err != nil {
		return nil, err
	}
	s, err := req.selection(req.Limit)
	switch filtered := req.Where != nil || req.WhereDocument != nil; {
	case err != nil:
		return nil, err
	case !filtered && len(req.IDs) == 0:
		return nil, rest.Invalid.Errorf("a deletion needs ids, where or where_document")
	case !filtered && req.Limit != nil:
		return nil, rest.Invalid.Errorf("a deletion takes a limit only with where or where_document")
	}
	deleted, err := c.DeleteSelected(r.Context(), s)
	return object{"deleted": deleted}, err
}
