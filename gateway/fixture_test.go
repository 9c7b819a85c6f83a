package gateway_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/gateway"
	"github.com/sottodb/sotto/server"
)

const (
	token       = "a-token-for-tests-only"
	collections = "/api/v2/tenants/default_tenant/databases/default_database/collections"
)

type object = map[string]any

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// need unwraps a result: need(c.Info(ctx))(t).
func need[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// A site is a store with one user.
type site struct {
	// folder holds the store, and address is that folder or its server's URL.
	folder, address string
	key             *sotto.Key
	state           string

	mu    sync.Mutex
	calls []string
}

func newSite(t testing.TB) *site {
	folder := filepath.Join(t.TempDir(), "store")
	return &site{folder: folder, address: folder, key: need(sotto.NewKey())(t), state: t.TempDir()}
}

// record puts a server before the folder, which notes each call and its sizes.
func (s *site) record(t testing.TB) *site {
	store := need(server.Open(s.folder))(t)
	handler := need(store.Handler(server.Config{Token: token}))(t)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		call := fmt.Sprint(path.Base(r.URL.Path), " ", len(body))
		if strings.HasPrefix(call, "Get") {
			// Objects that a write has just made have random names, and so only their sizes count.
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, r)
			call, r.Body = fmt.Sprint(call, " ", answer.Body.Len()), io.NopCloser(bytes.NewReader(body))
		}
		s.mu.Lock()
		s.calls = append(s.calls, call)
		s.mu.Unlock()
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		listener.Close()
		check(t, store.Close())
	})
	s.address = listener.URL
	return s
}

// traffic returns the calls since it was last asked. Neighbours of one method
// run side by side, and leases end in the background, so that order is left out.
func (s *site) traffic() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := slices.DeleteFunc(s.calls, func(call string) bool { return strings.HasPrefix(call, "End") })
	s.calls = nil
	for start, i := 0, 0; i < len(calls); i++ {
		if calls[i][:3] != calls[start][:3] {
			start = i
		}
		slices.Sort(calls[start : i+1])
	}
	return strings.Join(calls, "\n")
}

func (s *site) open(t testing.TB) *sotto.DB {
	db := need(sotto.Open(s.address, s.key, &sotto.Options{Token: token, StateDir: s.state, CacheDir: t.TempDir()}))(t)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

// A client calls a gateway in this process, under some path.
type client struct {
	t testing.TB
	http.Handler
	path string
}

// start runs a gateway, as a new process with no cache would.
func (s *site) start(t testing.TB) client {
	return client{t, need(gateway.New(s.open(t), gateway.Config{Token: token}))(t), collections}
}

func request(method, path, body string) *http.Request {
	r := httptest.NewRequest(method, "http://127.0.0.1:8000"+path, strings.NewReader(body))
	r.Header.Set("X-Chroma-Token", token)
	return r
}

func (c client) send(r *http.Request) (status int, answer string) {
	w := httptest.NewRecorder()
	c.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

// call takes a method and a path, such as "POST /add", and must succeed.
func (c client) call(route, body string) string {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	status, answer := c.send(request(method, c.path+path, body))
	if status >= 300 {
		c.t.Fatalf("%s %.200s: %d %s", route, body, status, answer)
	}
	return answer
}

// refuse is a call that must fail with a status, and name its cause.
func (c client) refuse(route, body string, status int, cause string) {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	if got, answer := c.send(request(method, c.path+path, body)); got != status || !strings.Contains(answer, cause) {
		c.t.Errorf("%s %.200s: got %d %s, want %d and %q", route, body, got, answer, status, cause)
	}
}

// expect is a call whose answer must have some members, down to how numbers are written.
func (c client) expect(route, body, members string) {
	c.t.Helper()
	got := decode[object](c.t, c.call(route, body))
	for name, want := range decode[object](c.t, members) {
		if !reflect.DeepEqual(got[name], want) {
			c.t.Errorf("%s %.200s: %s is %v, want %v", route, body, name, got[name], want)
		}
	}
}

// collection returns a client under the path of the collection that a request makes or finds.
func (c client) collection(body string) client {
	c.t.Helper()
	c.path += "/" + decode[struct{ ID string }](c.t, c.call("POST", body)).ID
	return c
}

func (c client) existing(name string) client {
	c.t.Helper()
	return c.collection(`{"name": "` + name + `", "get_or_create": true}`)
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(&value))
	return value
}

func encode(t testing.TB, value any) string { return string(need(json.Marshal(value))(t)) }
