package chroma

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway/internal/rest"
)

// A profile is what Chroma keeps about a collection, and Sotto seals as its notes.
type profile struct {
	Metadata          object `json:"metadata,omitempty"`
	EmbeddingFunction object `json:"embedding_function,omitempty"`
	// HNSW is only handed back: a search scans every record.
	HNSW   object `json:"hnsw,omitempty"`
	Schema object `json:"schema,omitempty"`
}

type notes struct {
	Chroma profile `json:"chroma"`
}

// profileIn reports false for notes that some other program wrote.
func profileIn(text []byte) (p profile, ours bool) {
	var n notes
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	if len(text) > 0 && decoder.Decode(&n) != nil {
		return p, false
	}
	return n.Chroma, true
}

func (p profile) notes() ([]byte, error) { return json.Marshal(notes{p}) }

type configuration struct {
	HNSW, SPANN       object
	EmbeddingFunction object `json:"embedding_function"`
}

var spaces = map[sotto.Metric]string{sotto.L2: "l2", sotto.Cosine: "cosine", sotto.Dot: "ip"}

// legacyNames maps the "hnsw:" keys of a collection's metadata to its configuration's.
var legacyNames = map[string]string{
	"space": "space", "construction_ef": "ef_construction", "search_ef": "ef_search", "M": "max_neighbors",
	"num_threads": "num_threads", "resize_factor": "resize_factor", "sync_threshold": "sync_threshold", "batch_size": "batch_size",
}

func (p profile) hnsw() object {
	return merged(object{"ef_construction": 100, "ef_search": 100, "max_neighbors": 16, "resize_factor": 1.2, "sync_threshold": 1000}, p.HNSW)
}

func (p profile) configuration(metric sotto.Metric) object {
	hnsw := p.hnsw()
	hnsw["space"] = spaces[metric]
	return object{"hnsw": hnsw, "spann": nil, "embedding_function": p.EmbeddingFunction}
}

// update replaces the metadata, if there is any, and what the configuration names.
func (p *profile) update(metadata object, c configuration) {
	if metadata != nil {
		p.Metadata = metadata
	}
	if c.EmbeddingFunction != nil {
		p.EmbeddingFunction = c.EmbeddingFunction
	}
	p.HNSW = merged(p.HNSW, c.HNSW)
}

// settings turns a request into a collection's settings.
func (req createRequest) settings() (s sotto.Settings, err error) {
	if err := checkCollectionMetadata(req.Metadata); err != nil {
		return s, err
	}
	p, c := profile{Schema: req.Schema, HNSW: object{}}, req.Configuration
	for key, value := range req.Metadata {
		if name, legacy := strings.CutPrefix(key, "hnsw:"); legacy && legacyNames[name] == "" {
			return s, rest.Invalid.Errorf("the collection's metadata has the unknown setting %.80q", key)
		} else if legacy {
			p.HNSW[legacyNames[name]] = value
		}
	}
	if c.HNSW != nil && c.SPANN != nil {
		return s, rest.Invalid.Errorf("a configuration has either hnsw or spann, and not both")
	}
	if req.Schema != nil {
		c = c.under(req.Schema)
	}
	if s.Metric, err = metricOf(c, req.Metadata, sotto.L2); err != nil {
		return s, err
	}
	p.update(req.Metadata, c)
	s.Notes, err = p.notes()
	return s, err
}

// merged returns a new object, with the members of a and those of b that are not null.
func merged(a, b object) object {
	both := object{}
	maps.Copy(both, a)
	for name, value := range b {
		if value != nil {
			both[name] = value
		}
	}
	return both
}

// metricOf returns the metric that a configuration or, failing that, some metadata names.
func metricOf(c configuration, metadata object, otherwise sotto.Metric) (sotto.Metric, error) {
	space, kind := c.HNSW["space"], rest.Malformed
	if space == nil {
		space = c.SPANN["space"]
	}
	if space == nil {
		space, kind = metadata["hnsw:space"], rest.Invalid
	}
	if space == nil {
		return otherwise, nil
	}
	name, _ := space.(string)
	for metric := range spaces {
		if spaces[metric] == name {
			return metric, nil
		}
	}
	return "", kind.Errorf("unknown space %.40q: use l2, cosine or ip", name)
}

func checkCollectionMetadata(metadata object) error {
	if metadata != nil && len(metadata) == 0 {
		return rest.Invalid.Errorf("the collection's metadata cannot be empty")
	}
	return checkMetadata(metadata, false)
}
