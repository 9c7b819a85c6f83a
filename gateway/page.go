package gateway

import (
	"embed"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/encode"
	"github.com/sottodb/sotto/gateway/internal/rest"
	"github.com/sottodb/sotto/gateway/internal/warm"
)

//go:embed web
var web embed.FS

// pageHeaders confine the page to its own files and its own gateway. Trusted
// Types make the browser refuse any string as markup.
var pageHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	"X-Frame-Options":              "DENY",
	"Referrer-Policy":              "no-referrer",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	// The files are no secret, but this also keeps a filled page out of the back-forward cache.
	"Cache-Control": "no-store",
}

// pageFiles serves the web page, which holds no data and so needs no token.
func pageFiles() http.Handler {
	folder, _ := fs.Sub(web, "web") // it fails only for an invalid path
	files := http.NewServeMux()
	files.Handle("GET /", http.FileServerFS(folder))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range pageHeaders {
			w.Header().Set(name, value)
		}
		files.ServeHTTP(w, r)
	})
}

// A page answers the web page's calls. docs/web.md describes them.
type page struct {
	store    *warm.Store
	encoders *encoderCache
	logger   *slog.Logger
	// decoding admits one picture at a time, since a small file can fill much memory.
	decoding chan struct{}
}

func mountPage(router *rest.Router, store *warm.Store, config Config) {
	p := &page{store, newEncoderCache(config.Encoders), config.Logger, make(chan struct{}, 1)}
	router.Handle("GET /sotto/v1/collections", p.collections)
	router.Handle("POST /sotto/v1/collections/{id}/records", p.on(p.records))
	router.Handle("POST /sotto/v1/collections/{id}/search", p.on(p.search))
	router.Handle("POST /sotto/v1/collections/{id}/encoder", p.on(p.loadEncoder))
	router.Handle("POST /sotto/v1/collections/{id}/encode", p.on(p.encode))
}

// tampered is an answer that the key does not vouch for.
var tampered = rest.Kind{Status: http.StatusBadGateway, Name: "IntegrityError"}

func (p *page) on(handle func(*http.Request, *warm.Collection) (any, error)) rest.Handler {
	return func(r *http.Request) (answer any, err error) {
		c, err := p.store.WithID(r.Context(), r.PathValue("id"))
		if err == nil {
			answer, err = handle(r, c)
		}
		if errors.Is(err, sotto.ErrIntegrity) || errors.Is(err, sotto.ErrRollback) {
			p.logger.Error("call failed", "route", r.Pattern, "error", err)
			return nil, tampered.Errorf("%v", err)
		}
		return answer, err
	}
}

type collectionView struct {
	ID        string       `json:"id"`
	Name      string       `json:"name"`
	Metric    sotto.Metric `json:"metric"`
	Dimension int          `json:"dimension"`
	// Takes is "text", "pictures" or "vectors".
	Takes   string `json:"takes"`
	Encoder string `json:"encoder,omitempty"`
	// Filterable is null if every field is.
	Filterable []string `json:"filterable"`
}

// collections lists those that open, even if others fail.
func (p *page) collections(r *http.Request) (any, error) {
	all, err := p.store.List(r.Context())
	answer := struct {
		Collections []collectionView `json:"collections"`
		Problem     string           `json:"problem,omitempty"`
	}{Collections: []collectionView{}}
	if err != nil {
		answer.Problem = err.Error()
	}
	for _, c := range all {
		d := c.Description
		view := collectionView{ID: c.ID, Name: c.Name, Metric: d.Metric, Dimension: d.Dimension, Takes: "vectors", Filterable: d.Filterable}
		if encoder, err := encode.Describe(d.Encoder); err == nil {
			if view.Takes, view.Encoder = "text", encoder.Name; encoder.Pictures {
				view.Takes = "pictures"
			}
		}
		answer.Collections = append(answer.Collections, view)
	}
	return answer, nil
}
