// Package chroma answers Chroma's v2 HTTP API from Sotto's collections.
package chroma

import (
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway/internal/rest"
	"github.com/sottodb/sotto/gateway/internal/warm"
)

const (
	tenant, database = "default_tenant", "default_database"
	// apiVersion is what Chroma's own servers say.
	apiVersion = "1.0.0"
	// maxBatch bounds the records of one write, and the queries of one call.
	maxBatch = 16384
)

type object = map[string]any

type api struct{ store *warm.Store }

// Mount adds the API's routes.
func Mount(router *rest.Router, store *warm.Store) {
	const (
		inTenant     = "/tenants/{tenant}"
		inDatabase   = inTenant + "/databases/{database}"
		inCollection = inDatabase + "/collections/{collection}"
	)
	a := api{store}
	onlyDatabase := object{"id": "00000000-0000-0000-0000-000000000000", "name": database, "tenant": tenant}
	oneOfEach := refuse("a store has one tenant and one database: use another store")
	for route, handle := range map[string]rest.Handler{
		"GET /heartbeat":         func(*http.Request) (any, error) { return object{"nanosecond heartbeat": time.Now().UnixNano()}, nil },
		"GET /healthcheck":       always(object{"is_executor_ready": true, "is_log_client_ready": true}),
		"GET /version":           always(apiVersion),
		"GET /pre-flight-checks": always(object{"max_batch_size": maxBatch, "supports_base64_encoding": true}),
		"GET /auth/identity":     always(object{"user_id": "", "tenant": tenant, "databases": []string{database}}),
		"POST /reset":            refuse("the gateway does not reset a store: delete its collections one by one"),

		"POST /tenants":                   oneOfEach,
		"GET " + inTenant:                 always(object{"name": tenant, "resource_name": nil}),
		"PATCH " + inTenant:               oneOfEach,
		"GET " + inTenant + "/databases":  always([]object{onlyDatabase}),
		"POST " + inTenant + "/databases": oneOfEach,
		"GET " + inDatabase:               always(onlyDatabase),
		"DELETE " + inDatabase:            oneOfEach,

		"GET " + inDatabase + "/collections":       a.listCollections,
		"POST " + inDatabase + "/collections":      a.createCollection,
		"GET " + inDatabase + "/collections_count": a.countCollections,
		"GET " + inCollection:                      a.getCollection,
		"PUT " + inCollection:                      a.on(modifyCollection),
		"DELETE " + inCollection:                   a.deleteCollection,

		"GET " + inCollection + "/{call}":     a.getWithin,
		"POST " + inCollection + "/add":       a.on(edit(sotto.NewIDs)),
		"POST " + inCollection + "/update":    a.on(edit(sotto.ExistingIDs)),
		"POST " + inCollection + "/upsert":    a.on(edit(sotto.AllIDs)),
		"POST " + inCollection + "/delete":    a.on(remove),
		"POST " + inCollection + "/get":       a.on(get),
		"POST " + inCollection + "/query":     a.on(query),
		"POST " + inCollection + "/{call...}": unsupported,
	} {
		router.Handle(strings.Replace(route, " ", " /api/v2", 1), inDefaults(handle))
	}
	router.Handle("/api/v1/", refuse("the gateway speaks only version 2 of Chroma's API: use a newer client"))
}

func always(answer any) rest.Handler {
	return func(*http.Request) (any, error) { return answer, nil }
}

func refuse(reason string) rest.Handler {
	return func(*http.Request) (any, error) { return nil, rest.Unsupported.Errorf("%s", reason) }
}

func unsupported(r *http.Request) (any, error) {
	return nil, rest.Unsupported.Errorf("the gateway does not offer %.80q: it has add, upsert, update, delete, get, query and count", r.PathValue("call"))
}

func inDefaults(next rest.Handler) rest.Handler {
	return func(r *http.Request) (any, error) {
		if name := r.PathValue("tenant"); name != "" && name != tenant {
			return nil, rest.NotFound.Errorf("tenant %.80q not found: the gateway has only %s", name, tenant)
		}
		if name := r.PathValue("database"); name != "" && name != database {
			return nil, rest.NotFound.Errorf("database %.80q not found: the gateway has only %s", name, database)
		}
		return next(r)
	}
}

// getWithin tells apart collections/by-id/ID and collections/ID/count, which no pattern can.
func (a api) getWithin(r *http.Request) (any, error) {
	switch {
	case r.PathValue("collection") == "by-id":
		r.SetPathValue("collection", r.PathValue("call"))
		return a.on(describeCollection)(r)
	case r.PathValue("call") == "count":
		return a.on(func(r *http.Request, c *warm.Collection) (any, error) { return c.Count(r.Context(), nil) })(r)
	}
	return unsupported(r)
}

// A collectionHandler works on the collection whose UUID is in the path.
type collectionHandler func(*http.Request, *warm.Collection) (any, error)

func (a api) on(handle collectionHandler) rest.Handler {
	return func(r *http.Request) (any, error) {
		id, err := hex.DecodeString(strings.ReplaceAll(r.PathValue("collection"), "-", ""))
		if err != nil || len(id) != 16 {
			return nil, rest.Invalid.Errorf("the collection's id %.80q is not a UUID", r.PathValue("collection"))
		}
		c, err := a.store.WithID(r.Context(), hex.EncodeToString(id))
		if err != nil {
			return nil, err
		}
		return handle(r, c)
	}
}

func uuidOf(id string) string {
	return strings.Join([]string{id[:8], id[8:12], id[12:16], id[16:20], id[20:]}, "-")
}
