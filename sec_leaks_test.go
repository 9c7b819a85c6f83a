package sotto

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sottodb/sotto/internal/wire"
)

func TestNoPlaintextLeavesTheClient(t *testing.T) {
	// Every id, field name, value and document contains the word.
	const word = "canary"
	vector := slices.Repeat([]float32{math.Pi}, rogueDimension)
	secrets := map[string][]byte{
		"text":           []byte(word),
		"text in hex":    []byte(hex.EncodeToString([]byte(word))),
		"text in base64": []byte(base64.StdEncoding.EncodeToString([]byte(word))),
		"metric":         []byte(Cosine),
		"vector":         bytes.Repeat(binary.LittleEndian.AppendUint32(nil, math.Float32bits(math.Pi)), 2),
	}
	search := func(place string, data []byte) {
		for name, secret := range secrets {
			if bytes.Contains(data, secret) {
				t.Errorf("%s holds the %s", place, name)
			}
		}
	}

	r, ctx := newRogue(t), t.Context()
	c := r.open(t).Collection("c")
	records := make([]Record, 2*tiny.BulkEntries+1)
	for i := range records {
		records[i] = Record{
			ID: fmt.Sprint(word, i), Vector: vector, Document: word + " document",
			Metadata: map[string]any{word + "Field": word, word + "Rest": word},
		}
	}
	inspect := func(step func() error) {
		t.Helper()
		for _, call := range r.watch(t, c.db, func() { check(t, step()) }) {
			search(call.method+"'s request", call.request)
			search(call.method+"'s response", call.response)
		}
	}
	inspectFolders := func() {
		for _, folder := range []string{r.folder, r.options.CacheDir, r.options.StateDir} {
			files := 0
			_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
				search("the name "+path, []byte(path[len(folder):]))
				if data, err := os.ReadFile(path); err == nil { // the store may be sweeping
					search(path, data)
					files++
				}
				return nil
			})
			if files == 0 {
				t.Errorf("%s is empty, so nothing was tested", folder)
			}
		}
	}
	add := func(looseSlots int, records []Record) func() error {
		return func() error {
			c.db.layout.LooseSlots = looseSlots
			_, err := c.Add(ctx, records...)
			return err
		}
	}
	query := func() error {
		_, err := c.Search(ctx, Query{Vector: vector, K: 2, Where: Filter{word + "Field": word}, Documents: true, Vectors: true})
		return err
	}

	inspect(func() error { return c.Create(ctx, Settings{Metric: Cosine, Filterable: []string{word + "Field"}}) })
	if !testing.Short() {
		inspect(add(0, records[:tiny.BulkEntries]))
	}
	inspect(add(tiny.LooseSlots, records[tiny.BulkEntries:]))
	inspect(add(tiny.LooseSlots, records[:1]))
	inspect(func() error { return c.Update(ctx, map[string]map[string]any{records[0].ID: {word + "New": word}}) })
	inspect(func() error { _, err := c.Delete(ctx, records[20].ID); return err })
	inspect(query)
	inspectFolders()
	inspect(func() error { return c.Rekey(ctx) })
	inspect(query)
	inspectFolders()
}

func TestEqualSecretsLookUnrelated(t *testing.T) {
	r := newRogue(t)
	records := r.stock(t)
	c := r.open(t).Collection("c")
	query := Query{Vector: records[0].Vector, K: 1, Documents: true}

	seen := map[[16]byte]bool{}
	expectFresh := func(what string, sent ...[]byte) {
		for piece := range slices.Chunk(slices.Concat(sent...), 16) {
			if len(piece) == 16 && seen[[16]byte(piece)] {
				t.Fatalf("%s repeats the bytes %x", what, piece)
			} else if len(piece) == 16 {
				seen[[16]byte(piece)] = true
			}
		}
	}
	calls := r.watch(t, c.db, func() {
		for range 2 {
			_, err := c.SearchBatch(t.Context(), query, query)
			check(t, err)
			_, err = c.Get(t.Context(), "missing", "missing")
			check(t, err)
			_, err = c.Add(t.Context(), records[1])
			check(t, err)
		}
	})
	for _, call := range calls {
		switch call.method {
		case "Scan":
			expectFresh("a query", rogueMessages[wire.ScanRequest](call.request)[0].Queries...)
		case "Fetch":
			expectFresh("a read", rogueMessages[wire.FetchRequest](call.request)[0].Queries...)
		case "Put":
			expectFresh("an object", rogueMessages[wire.PutRequest](call.request)[0].Data)
		case "Commit":
			expectFresh("a manifest", rogueDecode[wire.Head](rogueDecode[wire.CommitRequest](call.request).Head).Manifest)
		}
	}
	if len(calls.only("Scan")) == 0 || len(calls.only("Fetch")) == 0 {
		t.Errorf("nothing was tested in\n%s", calls.shape())
	}
}
