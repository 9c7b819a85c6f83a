package sotto

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var writeFormat = flag.Bool("write-format", false, "write testdata/format-1 anew, which is right only before that format is released")

const formatOne = "testdata/format-1"

// formatOneSteps leave an indexed segment and three pieces of the tail. Like
// the stored files, they must never change.
func formatOneSteps() []step {
	var bulk []Record
	for i := range 20 {
		x := float32(i)
		bulk = append(bulk, Record{Vector: []float32{1000 + x, x * x / 8, -x}, Metadata: map[string]any{"odd": i%2 == 1}})
	}
	bulk[3].Document, bulk[4].Document, bulk[4].Metadata["note"] = "three", "\x00four\xff", "not filterable"
	return []step{
		adding(bulk...),
		adding(Record{"new", []float32{1004.5, 2, -4}, map[string]any{"n": json.Number("9007199254740993")}, "in the tail"}),
		updating(map[string]any{"odd": nil, "note": "patched"}, "3"),
		deleting("5"),
	}
}

func writeFormatOne(t *testing.T, settings Settings) {
	s := newSite(t).with(tiny)
	c := s.collection(t)
	start(t, c, settings, formatOneSteps()...)
	check(t, c.db.Close())
	check(t, os.RemoveAll(formatOne))
	check(t, os.CopyFS(formatOne+"/store/collections", os.DirFS(filepath.Join(s.folder, "collections"))))
	check(t, os.WriteFile(formatOne+"/store/format", need(os.ReadFile(filepath.Join(s.folder, "format")))(t), 0o644))
	check(t, os.WriteFile(formatOne+"/.gitattributes", []byte("* binary\n"), 0o644))
	check(t, s.key.Save(formatOne+"/test.key", ""))
}

func TestFormatOneStillOpens(t *testing.T) {
	t.Parallel()
	m := newModel(Settings{Metric: L2, Filterable: []string{"odd"}})
	if *writeFormat {
		writeFormatOne(t, m.Settings)
	}
	for _, s := range formatOneSteps() {
		s.apply(m)
	}
	// Git keeps no file modes, and a key file must be private.
	keyFile := filepath.Join(t.TempDir(), "key")
	check(t, os.WriteFile(keyFile, need(os.ReadFile(formatOne+"/test.key"))(t), 0o600))
	stored := &site{folder: formatOne + "/store", key: need(LoadKey(keyFile, nil))(t), layout: tiny}
	c := stored.clone(t).collection(t)

	wantIndexed(t, c, 19)
	wantEqual(t, "search", need(c.Search(t.Context(), Query{Vector: []float32{1004, 2.5, -5}, K: 3, Documents: true}))(t), []Hit{
		{Record{ID: "4", Metadata: map[string]any{"odd": false, "note": "not filterable"}, Document: "\x00four\xff"}, 1.1181092676937259},
		{Record{ID: "new", Metadata: map[string]any{"n": json.Number("9007199254740993")}, Document: "in the tail"}, 1.2247334976685207},
		{Record{ID: "3", Metadata: map[string]any{"note": "patched"}, Document: "three"}, 2.6251376565422433},
	})
	m.checkPages(t, c, Filter{"odd": true}, 5)
	m.checkAll(t, c)

	m.take(t, c, adding(record("", 1, 2, 3)), rekeying)
	m.checkAll(t, c)
}
