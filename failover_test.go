package sotto

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
)

// cutting passes on some bytes of an answer, and then hangs up.
type cutting struct {
	http.ResponseWriter
	left int
}

func (c *cutting) Write(p []byte) (int, error) {
	if len(p) > c.left {
		_, _ = c.ResponseWriter.Write(p[:c.left])
		c.Flush()
		panic(http.ErrAbortHandler)
	}
	c.left -= len(p)
	return c.ResponseWriter.Write(p)
}

func (c *cutting) Flush() { _ = http.NewResponseController(c.ResponseWriter).Flush() }

// several serves a site's folder at three addresses, with a hook before each request.
func (s *site) several(t *testing.T, hook func(node int, w http.ResponseWriter, r *http.Request, next http.Handler)) (addresses []string) {
	for node := range 3 {
		s.serve(t, func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { hook(node, w, r, next) })
		})
		addresses = append(addresses, s.address)
	}
	s.address = strings.Join(addresses, " , ") + ","
	return addresses
}

func TestACallOutlivesTheNodeThatItWentTo(t *testing.T) {
	s := newSite(t)
	s.layout = tiny
	s.layout.LooseSlots = 0
	var doomed atomic.Value
	doomed.Store("")
	s.several(t, func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		// The node does its work, and dies as it answers: in a scan, after a first block.
		if method := path.Base(r.URL.Path); doomed.CompareAndSwap(method, "") {
			next.ServeHTTP(&cutting{w, map[string]int{"Scan": 15_000, "Fetch": 100, "Get": 10}[method]}, r)
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	})
	records := randomRecords(1, 4200, 4)
	for i := range records {
		records[i].Document = records[i].ID
	}
	query := Query{Vector: records[7].Vector, K: 2, Documents: true}
	surviving := func(method string, work func(*Collection)) {
		t.Helper()
		s.options.CacheDir = t.TempDir()
		doomed.Store(method)
		if work(s.open(t).Collection("c")); doomed.Load() != "" {
			t.Errorf("no %s was cut off", method)
		}
	}
	surviving("Put", func(c *Collection) { need(c.Add(t.Context(), records...))(t) })
	want := need(s.open(t).Collection("c").Search(t.Context(), query))(t)
	for _, method := range []string{"Begin", "Get", "Scan", "Fetch"} {
		surviving(method, func(c *Collection) {
			if got := need(c.Search(t.Context(), query))(t); !reflect.DeepEqual(got, want) || got[0].ID != "r7" {
				t.Errorf("with %s cut off, got %v", method, got)
			}
		})
	}
	surviving("Commit", func(c *Collection) {
		need(c.Add(t.Context(), Record{Vector: query.Vector}))(t)
		if count := need(c.Info(t.Context()))(t).Count; count != len(records)+1 {
			t.Errorf("%d records, want the new one once", count)
		}
	})
	surviving("Drop", func(c *Collection) { check(t, c.Drop(t.Context())) })
}

func TestADropIsNotRepeatedOnASuccessor(t *testing.T) {
	s := newSite(t)
	other := *s
	other.options.StateDir = t.TempDir()
	var drops atomic.Int32
	s.several(t, func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if path.Base(r.URL.Path) != "Drop" {
			next.ServeHTTP(w, r)
			return
		}
		// The first node dies before it acts, and the second after.
		if drops.Add(1) > 1 {
			next.ServeHTTP(httptest.NewRecorder(), r)
			need(other.open(t).Collection("c").Add(t.Context(), randomRecords(2, 5, 4)...))(t)
		}
		panic(http.ErrAbortHandler)
	})
	c := s.open(t).Collection("c")
	need(c.Add(t.Context(), randomRecords(1, 3, 4)...))(t)
	check(t, c.Drop(t.Context()))
	if count := need(c.Count(t.Context(), nil))(t); count != 5 || drops.Load() != 2 {
		t.Errorf("%d records are left after %d drops", count, drops.Load())
	}
}

// flipping spoils one bit in the middle of each large write.
type flipping struct{ cutting }

func (f *flipping) Write(p []byte) (int, error) {
	if len(p) > 1000 {
		p = append([]byte{}, p...)
		p[len(p)/2] ^= 1
	}
	return f.ResponseWriter.Write(p)
}

func TestAForgedAnswerIsNotAskedForAgainElsewhere(t *testing.T) {
	s := newSite(t)
	s.layout = tiny
	var scans atomic.Int32
	s.several(t, func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if path.Base(r.URL.Path) == "Scan" && scans.Add(1) == 1 {
			w = &flipping{cutting{ResponseWriter: w}}
		}
		next.ServeHTTP(w, r)
	})
	c, records := s.open(t).Collection("c"), randomRecords(1, 100, 4)
	need(c.Add(t.Context(), records...))(t)
	if _, err := c.Search(t.Context(), Query{Vector: records[0].Vector, K: 1}); !errors.Is(err, ErrIntegrity) || scans.Load() != 1 {
		t.Errorf("got %v after %d scans", err, scans.Load())
	}
}

func TestRollbackIsRefusedAtAnyOfTheAddresses(t *testing.T) {
	s := newSite(t)
	addresses := s.several(t, func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) })
	need(s.open(t).Collection("c").Add(t.Context(), randomRecords(1, 3, 4)...))(t)
	other := *s
	other.options.StateDir = t.TempDir()
	check(t, other.open(t).Collection("c").Drop(t.Context()))
	for _, s.address = range append(addresses, addresses[2]+","+addresses[0]) {
		if _, err := s.open(t).Collection("c").Info(t.Context()); !errors.Is(err, ErrRollback) {
			t.Errorf("at %s, got %v", s.address, err)
		}
	}
}
