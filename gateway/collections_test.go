package gateway_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sottodb/sotto"
)

func TestProfileIsSealedAndOutlivesTheGateway(t *testing.T) {
	const function = `{"type": "known", "name": "confidential-model", "config": {"size": 1.0}}`
	s := newSite(t)
	c := s.start(t).collection(`{"name": "notes", "metadata": {"hnsw:space": "ip"}, "configuration": {"embedding_function": ` + function + `}}`)
	c.call("POST /add", `{"ids": ["a"], "embeddings": [[1, 2]], "documents": ["confidential"], "uris": ["confidential"]}`)
	c.call("PUT", `{"new_name": "notes", "new_metadata": {"confidential": 2.0, "n": 2}}`)
	check(t, s.open(t).Collection("notes").Rekey(t.Context()))

	restarted := s.start(t)
	c.Handler = restarted.Handler // which has yet to meet the UUID
	c.expect("POST /query", `{"query_embeddings": [[0, 0]]}`, `{"ids": [["a"]], "distances": [[1.0]]}`)
	restarted.expect("GET /notes", ``, `{"dimension": 2, "metadata": {"confidential": 2.0, "n": 2}, "configuration_json": {
		"embedding_function": `+function+`, "spann": null, "hnsw": {"space": "ip",
		"ef_construction": 100, "ef_search": 100, "max_neighbors": 16, "resize_factor": 1.2, "sync_threshold": 1000}}}`)

	files := 0
	check(t, filepath.WalkDir(s.folder, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("confidential")) {
			t.Errorf("%s holds plaintext", path)
		} else if len(data) > 0 {
			files++
		}
		return nil
	}))
	if files < 3 {
		t.Errorf("only %d files were looked at", files)
	}
}

func TestSchemaGivesSpaceAndFunction(t *testing.T) {
	answer := newSite(t).start(t).call("POST", `{"name": "notes", "schema": {"keys": {"year": {"int": {}}, "#embedding": {"float_list":
		{"vector_index": {"config": {"space": "cosine", "embedding_function": {"type": "known", "name": "m"}}}}}}}}`)
	got := decode[struct {
		Configuration struct {
			HNSW     struct{ Space string }
			Function struct{ Name string } `json:"embedding_function"`
		} `json:"configuration_json"`
		Schema struct{ Keys object }
	}](t, answer)
	if got.Configuration.HNSW.Space != "cosine" || got.Configuration.Function.Name != "m" || got.Schema.Keys["year"] == nil {
		t.Errorf("got %s", answer)
	}
}

func TestCollectionsAreSharedWithTheGoAPI(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	pictures := s.open(t).Collection("p")
	check(t, pictures.Create(ctx, sotto.Settings{Filterable: []string{"kind"}, Encoder: []byte("an encoder")}))
	need(pictures.Add(ctx,
		sotto.Record{ID: "z", Vector: []float32{1, 0}, Document: "\xff\xd8JFIF", Metadata: object{"kind": "photo", "size": object{"w": 3}}},
		sotto.Record{ID: "y", Vector: []float32{0, 1}, Document: "JFIF, the format"},
	))(t)

	c := s.start(t).existing("p")
	c.expect("POST /query", `{"query_embeddings": [[2, 0]]}`, `{"ids": [["z", "y"]], "distances": [[0.0, 1.0]],
		"documents": [[null, "JFIF, the format"]], "metadatas": [[{"kind": "photo", "size": {"w": 3}}, null]]}`)
	c.expect("POST /get", `{"where_document": {"$contains": "JFIF"}}`, `{"ids": ["y"]}`)
	c.refuse("POST /get", `{"where": {"size": 1}}`, 400, "not filterable")
	c.call("POST /update", `{"ids": ["z"], "embeddings": [[3, 4]], "metadatas": [{"kind": null, "seen": true}], "uris": ["file:z"]}`)
	c.expect("POST /get", `{"limit": 1, "include": ["metadatas", "uris", "embeddings"]}`,
		`{"metadatas": [{"seen": true, "size": {"w": 3}}], "uris": ["file:z"], "embeddings": [[3.0, 4.0]], "documents": null}`)
	c.call("PUT", `{"new_metadata": {"a": 1}}`)
	if z := need(pictures.Get(ctx, "z"))(t)[0]; z.Document != "\xff\xd8JFIF" || z.Vector[0] != 3 {
		t.Errorf("the update left %v", z)
	}
	if encoder := need(pictures.Settings(ctx))(t).Encoder; string(encoder) != "an encoder" {
		t.Errorf("the encoder became %q", encoder)
	}

	check(t, pictures.EditNotes(ctx, func([]byte) ([]byte, error) { return []byte(`{"mine": 1}`), nil }))
	c.refuse("PUT", `{"new_metadata": {"a": 1}}`, 409, "another program")

	// Another process gives the name to a new collection, which the old UUID must not reach.
	check(t, pictures.Drop(ctx))
	need(pictures.Add(ctx, sotto.Record{ID: "new", Vector: []float32{1, 0}}))(t)
	c.refuse("POST /delete", `{"ids": ["new"]}`, 404, "not found")
}

func TestOtherKeysCollectionsAreLeftAlone(t *testing.T) {
	s, other := newSite(t), newSite(t)
	other.address = s.address
	other.start(t).existing("theirs")
	c := s.start(t)
	c.existing("ours")
	if list := c.call("GET", ``); strings.Contains(list, "theirs") || c.call("GET _count", ``) != "1\n" {
		t.Errorf("the list is %s", list)
	}
	c.refuse("GET /theirs", ``, 403, "theirs")
	c.refuse("DELETE /theirs", ``, 403, "theirs")
	c.refuse("POST", `{"name": "theirs", "get_or_create": true}`, 403, "theirs")
}

func TestHiddenCollectionIsNotStartedAgain(t *testing.T) {
	s := newSite(t)
	s.start(t).existing("notes")
	check(t, os.RemoveAll(filepath.Join(s.folder, "collections", "notes")))
	c := s.start(t)
	c.refuse("GET /notes", ``, 500, "notes")
	c.refuse("POST", `{"name": "notes", "get_or_create": true}`, 500, "notes")
}
