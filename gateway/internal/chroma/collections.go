package chroma

import (
	"errors"
	"math"
	"net/http"
	"net/netip"
	"strconv"
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/gateway/internal/rest"
	"github.com/sottodb/sotto/gateway/internal/warm"
	"github.com/sottodb/sotto/internal/wire"
)

func model(d warm.Described) object {
	p, _ := profileIn(d.Description.Notes)
	// With none named, a client would encode texts with its default model, and get wrong hits.
	if _, err := encode.Describe(d.Description.Encoder); !errors.Is(err, encode.ErrNoEncoder) {
		p.EmbeddingFunction = object{"type": "known", "name": "sotto", "config": object{"collection": d.ID}}
	}
	var dimension any
	if d.Description.Dimension > 0 {
		dimension = d.Description.Dimension
	}
	return object{
		"id": uuidOf(d.ID), "name": d.Name, "tenant": tenant, "database": database, "dimension": dimension,
		"metadata": p.Metadata, "configuration_json": p.configuration(d.Metric), "schema": p.schema(d.Metric),
		"version": 0, "log_position": 0,
	}
}

func (a api) listCollections(r *http.Request) (any, error) {
	page := map[string]uint64{"offset": 0, "limit": math.MaxUint32}
	for name := range page {
		if text := r.URL.Query().Get(name); text != "" {
			var err error
			if page[name], err = strconv.ParseUint(text, 10, 32); err != nil {
				return nil, rest.Invalid.Errorf("the %s %.40q is not a whole number of at least 0", name, text)
			}
		}
	}
	all, err := a.store.List(r.Context())
	models := []object{}
	for i, d := range all {
		if n := uint64(i); n >= page["offset"] && n-page["offset"] < page["limit"] {
			models = append(models, model(d))
		}
	}
	return models, err
}

func (a api) countCollections(r *http.Request) (any, error) {
	all, err := a.store.List(r.Context())
	return len(all), err
}

// nameIn returns the name in a request's path, unless no collection can have it.
func nameIn(r *http.Request) (string, error) {
	name := r.PathValue("collection")
	if wire.CheckCollection(name) != nil {
		return "", sotto.ErrNotFound
	}
	return name, nil
}

// missing words a missing collection as Chroma does, since some programs look for that.
func missing(r *http.Request, err error) error {
	if warm.Absent(err) {
		return rest.NotFound.Errorf("Collection [%.120s] does not exist", r.PathValue("collection"))
	}
	return err
}

func (a api) getCollection(r *http.Request) (any, error) {
	name, err := nameIn(r)
	if err != nil {
		return nil, missing(r, err)
	}
	d, err := a.store.Named(r.Context(), name)
	if err != nil {
		return nil, missing(r, err)
	}
	return model(d), nil
}

func describeCollection(r *http.Request, c *warm.Collection) (any, error) {
	d, err := c.Describe(r.Context())
	return model(warm.Described{Collection: c, Description: d}), err
}

func (a api) deleteCollection(r *http.Request) (any, error) {
	name, err := nameIn(r)
	if err == nil {
		err = a.store.Drop(r.Context(), name)
	}
	return object{}, missing(r, err)
}

type createRequest struct {
	Name          string
	Metadata      object
	Configuration configuration
	Schema        object
	GetOrCreate   bool `json:"get_or_create"`
}

func (a api) createCollection(r *http.Request) (any, error) {
	var req createRequest
	if err := rest.Decode(r, &req); err != nil {
		return nil, err
	}
	if err := wire.CheckCollection(req.Name); err != nil {
		return nil, rest.Invalid.Errorf("%v", err)
	}
	settings, err := req.settings()
	if err != nil {
		return nil, err
	}
	if req.GetOrCreate {
		if d, err := a.store.Named(r.Context(), req.Name); err == nil {
			return model(d), nil
		} else if !warm.Absent(err) {
			return nil, err
		}
	}
	// Chroma's rules bind only new names, so that any of Sotto's can be opened.
	if _, err := netip.ParseAddr(req.Name); err == nil || len(req.Name) < 3 || strings.Contains(req.Name, "..") {
		return nil, rest.Invalid.Errorf("invalid collection name %q: it needs 3 characters, no two dots in a row, and may not be an IP address", req.Name)
	}
	switch err := a.store.Create(r.Context(), req.Name, settings); {
	case errors.Is(err, sotto.ErrExists) && !req.GetOrCreate:
		return nil, rest.Conflict.Errorf("Collection [%s] already exists", req.Name)
	case err != nil && !errors.Is(err, sotto.ErrExists):
		return nil, err
	}
	d, err := a.store.Named(r.Context(), req.Name)
	if err != nil {
		return nil, err
	}
	return model(d), nil
}

type modifyRequest struct {
	Name          *string       `json:"new_name"`
	Metadata      object        `json:"new_metadata"`
	Configuration configuration `json:"new_configuration"`
}

func modifyCollection(r *http.Request, c *warm.Collection) (any, error) {
	var req modifyRequest
	if err := rest.Decode(r, &req); err != nil {
		return nil, err
	}
	if req.Name != nil && *req.Name != c.Name {
		return nil, rest.Unsupported.Errorf("a collection cannot be renamed, since its owner has signed the name: copy its records to a new one")
	}
	if err := checkCollectionMetadata(req.Metadata); err != nil {
		return nil, err
	}
	if metric, err := metricOf(req.Configuration, req.Metadata, c.Metric); err != nil {
		return nil, err
	} else if metric != c.Metric {
		return nil, rest.Invalid.Errorf("a collection's space cannot change")
	}
	return object{}, c.EditNotes(r.Context(), func(notes []byte) ([]byte, error) {
		p, ours := profileIn(notes)
		if !ours {
			return nil, rest.Conflict.Errorf("another program keeps its own notes where this collection's metadata would go")
		}
		p.update(req.Metadata, req.Configuration)
		return p.notes()
	})
}
