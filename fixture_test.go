package sotto

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sottodb/sotto/internal/scan"
	"github.com/sottodb/sotto/internal/segment"
	"github.com/sottodb/sotto/server"
)

const testToken = "a-token-for-tests-only"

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

// need unwraps a result: need(c.Info(ctx))(t).
func need[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func wantEqual[T any](t testing.TB, what string, got, want []T) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("%s, item %d:\n got %.400s\nwant %.400s", what, i, fmt.Sprint(got[i]), fmt.Sprint(want[i]))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: got %d items, want %d", what, len(got), len(want))
	}
}

// exported returns every record, in the order of the ids.
func exported(ctx context.Context, c *Collection) (records []Record, err error) {
	for r, err := range c.Export(ctx) {
		if err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.ID, b.ID) })
	return records, nil
}

// with sets the layout of the clients opened from now on.
func (s *site) with(layout segment.Layout) *site {
	s.layout = layout
	return s
}

// collection opens the collection that most tests use, in a new client.
func (s *site) collection(t testing.TB) *Collection { return s.open(t).Collection("c") }

// objects lists the files of that collection, apart from its head.
func (s *site) objects(t testing.TB) []string {
	return need(filepath.Glob(filepath.Join(s.folder, "collections", "c", "objects", "*")))(t)
}

// clone copies the store to a site whose user has the same key and has seen nothing.
func (s *site) clone(t testing.TB) *site {
	copied := newSite(t).with(s.layout)
	copied.key = s.key
	check(t, os.CopyFS(copied.folder, os.DirFS(s.folder)))
	return copied
}

// contentsOf loads the latest version.
func contentsOf(t testing.TB, c *Collection) *contents {
	t.Helper()
	w, v, err := c.read(t.Context())
	check(t, err)
	w.end()
	return v
}

// A relay stands before a server. It counts calls, and hands some to traps.
type relay struct {
	mu    sync.Mutex
	calls map[string]int
	traps map[string][]trap
}

// A trap handles one call. If it calls serve, the server answers to that writer.
type trap func(w http.ResponseWriter, serve func(http.ResponseWriter))

func letPass(w http.ResponseWriter, serve func(http.ResponseWriter)) { serve(w) }

func (s *site) serveByRelay(t testing.TB) *relay {
	r := &relay{calls: map[string]int{}, traps: map[string][]trap{}}
	s.serve(t, func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			r.take(path.Base(req.URL.Path))(w, func(w http.ResponseWriter) { server.ServeHTTP(w, req) })
		})
	})
	return r
}

func (r *relay) take(method string) (next trap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls[method]++; len(r.traps[method]) == 0 {
		return letPass
	}
	next, r.traps[method] = r.traps[method][0], r.traps[method][1:]
	return next
}

// set gives the next calls of a method to the traps, one each.
func (r *relay) set(method string, traps ...trap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.traps[method] = traps
}

func (r *relay) count(method string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls[method]
}

// scaled is the size of a test: less of it runs under -short.
func scaled[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}
