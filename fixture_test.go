package sotto

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/server"
)

const testToken = "a token for tests only"

// tiny makes a few dozen records exercise segments, merges and the tail.
// Everything stays off the shelves, whose hints are large, unless a test sets
// LooseSlots to 0.
var tiny = segment.Layout{
	BulkEntries: 16, BulkBytes: 1 << 20, TailEntries: 24, TailSlots: 1 << 10,
	SegmentBlocks: 2, SegmentIndexBytes: 1 << 30, CatalogBytes: 1 << 20,
	LooseSlots: 1 << 12, ShelfColumns: scan.RunColumns,
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a store with one user. Change its fields before open.
type site struct {
	// folder holds the store, and address is that folder or its server's URL.
	folder, address string
	key             *Key
	options         Options
	layout          segment.Layout
}

func newSite(t testing.TB) *site {
	key, err := NewKey()
	check(t, err)
	home := t.TempDir()
	folder := filepath.Join(home, "store")
	return &site{
		folder: folder, address: folder, key: key, layout: segment.Standard,
		options: Options{Token: testToken, StateDir: filepath.Join(home, "state"), CacheDir: filepath.Join(home, "cache")},
	}
}

// serve puts a server on loopback before the folder. If there is a wrap, it
// stands between the network and the server.
func (s *site) serve(t testing.TB, wrap func(http.Handler) http.Handler) *site {
	store, err := server.Open(s.folder)
	check(t, err)
	handler, err := store.Handler(server.Config{Token: testToken})
	check(t, err)
	if wrap != nil {
		handler = wrap(handler)
	}
	listener := httptest.NewServer(handler)
	t.Cleanup(func() {
		listener.Close()
		check(t, store.Close())
	})
	s.address = listener.URL
	return s
}

// open starts a client, as a new process would.
func (s *site) open(t testing.TB) *DB {
	db, err := Open(s.address, s.key, &s.options)
	check(t, err)
	db.layout = s.layout
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func bothWays(t *testing.T, test func(t *testing.T, s *site)) {
	t.Run("embedded", func(t *testing.T) { test(t, newSite(t)) })
	t.Run("served", func(t *testing.T) { test(t, newSite(t).serve(t, nil)) })
}

func randomVector(rng *rand.Rand, dimension int) []float32 {
	vector := make([]float32, dimension)
	for i := range vector {
		vector[i] = float32(rng.NormFloat64())
	}
	return vector
}

// randomRecords have the ids r0, r1 and so on.
func randomRecords(seed uint64, n, dimension int) []Record {
	rng := rand.New(rand.NewPCG(seed, 0))
	records := make([]Record, n)
	for i := range records {
		records[i] = Record{ID: "r" + strconv.Itoa(i), Vector: randomVector(rng, dimension)}
	}
	return records
}

// sharedData is the path of a test set that is kept beside the project.
func sharedData(t testing.TB, name string) string {
	path := filepath.Join("..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs the test set %s", path)
	}
	return path
}
