package hub

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sottodb/sotto/internal/durable"
)

// wantFailure checks for an error that gives a cause, and is not taken for an absent file.
func wantFailure(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "signature") {
		t.Errorf("got %v, want %q", err, cause)
	}
}

func TestWarmRunNeedsNoNetwork(t *testing.T) {
	m := newMock(t)
	var ends [][2]int64
	m.Progress = func(_ string, done func() (int64, int64)) func() {
		return func() { n, total := done(); ends = append(ends, [2]int64{n, total}) }
	}
	for run := range 2 {
		m.requests.Store(0)
		for _, name := range []string{"owner/name", "owner/name@refs/pr/1", model.String(), "owner/name@" + strings.ToUpper(commit)} {
			if got, err := m.Resolve(t.Context(), name); got != model || err != nil {
				t.Errorf("%s: got %v, %v", name, got, err)
			}
		}
		m.wantFile(t, "sub/config.json", []byte(config))
		m.wantFile(t, "weights", weights)
		for _, file := range []string{"missing.json", "unlisted/file.json"} {
			if _, err := m.Path(t.Context(), model, file); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: got %v", file, err)
			}
		}
		if run == 1 && m.requests.Load() != 0 {
			t.Errorf("a warm run made %d requests", m.requests.Load())
		}
	}
	if want := [][2]int64{{6, 6}, {300_000, 300_000}}; !slices.Equal(ends, want) {
		t.Errorf("progress ended at %v, want %v", ends, want)
	}
}

func TestForget(t *testing.T) {
	m := newMock(t)
	path, err := m.Path(t.Context(), model, "weights")
	_, _ = m.Path(t.Context(), model, "missing.json")
	m.wantCached(t, 2)
	if err := errors.Join(err, os.WriteFile(path, nil, 0o600), m.Forget(model, "weights"), m.Forget(model, "missing.json"), m.Forget(model, "other")); err != nil {
		t.Fatal(err)
	}
	m.wantCached(t, 0)
	m.wantFile(t, "weights", weights)
}

func TestOffline(t *testing.T) {
	m := newMock(t)
	t.Setenv("HF_ENDPOINT", m.Endpoint+"/")
	t.Setenv("HF_TOKEN", token+"\n")
	m.Endpoint, m.Token = "", ""
	m.wantFile(t, "sub/config.json", []byte(config))
	m.before = func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }
	for _, offline := range []string{"0", "true"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		m.requests.Store(0)
		if got, err := m.Resolve(t.Context(), "owner/name"); got != model || err != nil {
			t.Errorf("got %v, %v", got, err)
		}
		_, err := m.Resolve(t.Context(), "owner/name@v2")
		wantFailure(t, err, "name a local folder")
		_, err = m.Path(t.Context(), model, "weights")
		wantFailure(t, err, "name a local folder")
		if asked := m.requests.Load() > 0; asked != (offline == "0") {
			t.Errorf("HF_HUB_OFFLINE=%s: %d requests", offline, m.requests.Load())
		}
	}
}

func TestLocalFolder(t *testing.T) {
	m, home := newMock(t), t.TempDir()
	t.Chdir(home)
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	if err := durable.WriteFile("owner/name/sub/config.json", []byte(config)); err != nil {
		t.Fatal(err)
	}
	local := Source{Folder: filepath.Join(home, "owner", "name")}
	for _, name := range []string{"owner/name", "./owner/name/", "~/owner/name", local.Folder} {
		if got, err := m.Resolve(t.Context(), name); got != local || err != nil {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	for _, name := range []string{"./typo", "../typo", "~/typo", "~typo/x", filepath.Join(home, "typo"), "owner/name/sub/config.json", "typo", "a/b/c", "", "a/b@", "a/b@../x"} {
		if got, err := m.Resolve(t.Context(), name); err == nil {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if err := m.Forget(local, "sub/config.json"); err != nil {
		t.Error(err)
	}
	if path, err := m.Path(t.Context(), local, "sub/config.json"); path != filepath.Join(local.Folder, "sub", "config.json") {
		t.Errorf("got %s, %v", path, err)
	}
	if _, err := m.Path(t.Context(), local, "other"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	_, err := m.Path(t.Context(), local, "sub")
	wantFailure(t, err, "not an ordinary file")
	_, err = m.Path(t.Context(), Source{Folder: filepath.Join(home, "gone")}, "config.json")
	wantFailure(t, err, "cannot find the model's folder")
	if m.requests.Load() != 0 {
		t.Error("a local name went to the hub")
	}
}

func TestBadNames(t *testing.T) {
	m := newMock(t)
	refuse := func(source Source, file string) {
		_, err := m.Path(t.Context(), source, file)
		if err == nil || errors.Is(err, fs.ErrNotExist) || m.Forget(source, file) == nil || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("%q of %q: got %v", file, source, err)
		}
	}
	for _, bad := range []string{"", ".", "..", "../x", "x/..", "/x", "x/", "x//y", `x\y`, "x?y", "x#y", "%2e%2e", "x y", "c:x", "x@y", "x\x1b", "é", strings.Repeat("x", 300)} {
		refuse(model, bad)
		refuse(Source{Folder: m.CacheDir}, bad)
		refuse(Source{Repo: "owner/" + bad, Revision: commit}, "weights")
		refuse(Source{Repo: bad + "/name", Revision: commit}, "weights")
		refuse(Source{Repo: model.Repo, Revision: bad}, "weights")
	}
	for _, source := range []Source{{Repo: "datasets/x", Revision: commit}, {Repo: model.Repo, Revision: "main"}, {Folder: "."}, {Repo: model.Repo, Folder: m.CacheDir}} {
		refuse(source, "weights")
	}
	if m.requests.Load() != 0 {
		t.Error("a bad name went to the hub")
	}
}

func TestFailuresLeaveNothing(t *testing.T) {
	for _, c := range []struct {
		cause, file   string
		before, store func(http.ResponseWriter, *http.Request) bool
	}{
		{"no such model or revision", "weights", answer(404, ""), nil},
		{"no such model or revision", "weights", answer(404, "", "X-Error-Code", "RevisionNotFound"), nil},
		{"does not serve it", "lost.json", nil, nil},
		{"HF_TOKEN if the model is private", "weights", answer(401, "", "X-Error-Code", "RepoNotFound"), nil},
		{"gated", "weights", answer(403, "", "X-Error-Code", "GatedRepo"), nil},
		{"503", "weights", answer(503, ""), nil},
		{"try again in 1h", "weights", answer(429, "", "Retry-After", "3600"), nil},
		{"redirects without end", "weights", answer(302, "", "Location", "/again"), nil},
		{"states no hash", "weights", answer(200, "<html>Sign in</html>"), nil},
		{"does not have the hash", "weights", answer(200, "jello\n", "ETag", `W/"`+configBlob+`"`), nil},
		{"over the limit", "weights", answer(302, "", "Location", "/x", "X-Linked-ETag", strings.Repeat("0", 64), "X-Linked-Size", "99999999999"), nil},
		{"does not have the hash", "weights", nil, answer(200, strings.Repeat("x", len(weights)))},
		{"more than", "weights", nil, answer(200, string(weights)+"x")},
		{"unexpected EOF", "weights", nil, answer(200, string(weights[:99]))},
		{"does not serve it", "weights", nil, answer(404, "", "X-Error-Code", "EntryNotFound")},
		{"connection failed", "weights", nil, func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }},
	} {
		t.Run(c.cause, func(t *testing.T) {
			m := newMock(t)
			m.before, m.store = c.before, c.store
			_, err := m.Path(t.Context(), model, c.file)
			wantFailure(t, err, c.cause)
			m.wantCached(t, 0)
		})
	}
	m := newMock(t)
	m.before = answer(200, `{"sha": "../../elsewhere"}`)
	_, err := m.Resolve(t.Context(), "owner/name")
	wantFailure(t, err, "names no commit")
	m.wantCached(t, 0)
}

func TestResumes(t *testing.T) {
	defer func(old time.Duration) { stallTimeout = old }(stallTimeout)
	stallTimeout = time.Second
	m := newMock(t)
	ranges := make(chan string, 9)
	m.store = func(w http.ResponseWriter, r *http.Request) bool {
		switch ranges <- r.Header.Get("Range"); len(ranges) {
		case 1: // cut short
			return answer(200, string(weights[:1000]), "Content-Length", "300000")(w, r)
		case 2:
			return answer(429, "")(w, r)
		case 3: // starts over, and then stalls
			answer(200, string(weights[:5000]))(w, r)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			return true
		}
		return false
	}
	m.wantFile(t, "weights", weights)
	for _, want := range []string{"", "bytes=1000-", "bytes=1000-", "bytes=5000-"} {
		if len(ranges) == 0 || <-ranges != want {
			t.Fatalf("no request for %q in its turn", want)
		}
	}
}

func TestCancel(t *testing.T) {
	m := newMock(t)
	ctx, cancel := context.WithCancel(t.Context())
	m.store = func(_ http.ResponseWriter, r *http.Request) bool { cancel(); <-r.Context().Done(); return true }
	if _, err := m.Path(ctx, model, "weights"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	m.wantCached(t, 0)
}

func TestConcurrentDownloads(t *testing.T) {
	m := newMock(t)
	left, old := filepath.Join(m.CacheDir, model.Repo, "partial", durable.TempPrefix+"1"), time.Now().Add(-2*time.Hour)
	if err := errors.Join(durable.WriteFile(left, nil), os.Chtimes(left, old, old)); err != nil {
		t.Fatal(err)
	}
	const racers = 4
	var arrived atomic.Int64
	start := make(chan struct{})
	m.store = func(http.ResponseWriter, *http.Request) bool {
		if arrived.Add(1) == racers {
			close(start)
		}
		<-start
		return false
	}
	var all sync.WaitGroup
	for range racers {
		all.Go(func() { m.wantFile(t, "weights", weights) })
	}
	all.Wait()
	m.wantCached(t, 1)
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTokenStaysWithTheHub(t *testing.T) {
	m := newMock(t)
	for _, c := range []struct {
		endpoint, location, cause string
		tokens                    []bool
	}{
		{"https://hub.test", "https://cdn.hub.test/file", "418", []bool{true, false}},
		{"https://hub.test", "https://hub.test:8443/file", "418", []bool{true, false}},
		{"https://hub.test", "/file", "418", []bool{true, true}},
		{"https://hub.test", "http://hub.test/file", "plain HTTP", []bool{true}},
		{"http://hub.test", "/file", "would show HF_TOKEN", nil},
	} {
		var tokens []bool
		m.Endpoint, m.HTTP = c.endpoint, &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
			w, status := httptest.NewRecorder(), http.StatusFound
			if tokens = append(tokens, r.Header.Get("Authorization") != ""); len(tokens) > 1 {
				status = http.StatusTeapot
			}
			answer(status, "", "Location", c.location)(w, r)
			response := w.Result()
			response.Request = r
			return response, nil
		})}
		_, err := m.Path(t.Context(), model, "weights")
		if wantFailure(t, err, c.cause); !slices.Equal(tokens, c.tokens) {
			t.Errorf("%s: tokens sent %v, want %v", c.location, tokens, c.tokens)
		}
	}
}
