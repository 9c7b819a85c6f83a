package hub

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const (
	commit = "0123456789abcdef0123456789abcdef01234567"
	token  = "hf_secret"
	config = "hello\n"
	// configBlob is what git hash-object gives for config.
	configBlob = "ce013625030ba8dba906f756967f9e9ca394464a"
)

var model = Source{Repo: "owner/name", Revision: commit}

var weights = func() []byte {
	data := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

func init() { firstPause = time.Millisecond }

// A mock is a hub with one model, whose weights are on a second host.
type mock struct {
	Client
	hub      *httptest.Server
	requests atomic.Int64
	// before and store, if set, may answer in place of the hub and the second host.
	before, store func(http.ResponseWriter, *http.Request) (answered bool)
}

func newMock(t *testing.T) *mock {
	t.Setenv("HF_HUB_OFFLINE", "")
	t.Setenv("HF_TOKEN", "")
	m := new(mock)
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token left the hub")
		}
		if m.store == nil || !m.store(w, r) {
			w.Header().Set("ETag", `"`+strings.Repeat("e", 64)+`"`)
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(weights))
		}
	}))
	m.hub = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		if m.before != nil && m.before(w, r) {
			return
		}
		const api = "/api/models/owner/name/revision/"
		switch strings.TrimPrefix(r.URL.EscapedPath(), "/owner/name/resolve/"+commit+"/") {
		case api + "main", api + "refs%2Fpr%2F1", api + commit:
			fmt.Fprintf(w, `{"sha": %q, "siblings": [{"rfilename": "sub/config.json"}, {"rfilename": "lost.json"}]}`, commit)
		case "sub/config.json":
			w.Header().Set("X-Linked-ETag", `"`+configBlob+`"`)
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		case "/moved":
			if r.Header.Get("Authorization") != "Bearer "+token {
				t.Error("the hub did not get the token")
			}
			fmt.Fprint(w, config)
		case "weights":
			w.Header().Set("X-Linked-ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(weights)))
			w.Header().Set("X-Linked-Size", fmt.Sprint(len(weights)))
			http.Redirect(w, r, store.URL+"/?signature=private", http.StatusFound)
		case "missing.json":
			w.Header().Set("X-Error-Code", "EntryNotFound")
			w.WriteHeader(http.StatusNotFound)
		default:
			w.WriteHeader(http.StatusNotFound) // bare, as from a mirror
		}
	}))
	t.Cleanup(store.Close)
	t.Cleanup(m.hub.Close)
	m.Client = Client{CacheDir: t.TempDir(), Endpoint: m.hub.URL, Token: token}
	return m
}

// answer gives every request a status, a body and headers, in pairs.
func answer(status int, body string, headers ...string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		w.(http.Flusher).Flush()
		fmt.Fprint(w, body)
		return true
	}
}

func (m *mock) wantFile(t *testing.T, file string, want []byte) {
	t.Helper()
	path, err := m.Path(t.Context(), model, file)
	if got, _ := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s: got %d bytes and %v, want %d", file, len(got), err, len(want))
	}
}

func (m *mock) wantCached(t *testing.T, want int) {
	t.Helper()
	var files []string
	err := filepath.WalkDir(m.CacheDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	if err != nil || len(files) != want {
		t.Errorf("the cache holds %v (%v), want %d files", files, err, want)
	}
}
