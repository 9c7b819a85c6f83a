package link

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sottodb/sotto/internal/seal"
	"github.com/sottodb/sotto/internal/wire"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mock links to a store that answers every call with one handler.
func mock(t *testing.T, o Options, handler http.HandlerFunc) *Link {
	store := httptest.NewServer(handler)
	t.Cleanup(store.Close)
	l, err := Open(store.URL, o)
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	return l
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	for _, client := range []*http.Client{nil, {}} {
		l := mock(t, Options{Client: client}, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("the client followed a redirect")
				return
			}
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		})
		if _, err := l.List(t.Context()); err == nil {
			t.Error("a redirect passed for an answer")
		}
	}
}

func TestStoresWordsAreTamed(t *testing.T) {
	for code, damaged := range map[string]bool{"permission_denied": false, "data_loss": true} {
		l := mock(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusForbidden)
			_ = json.NewEncoder(w).Encode(map[string]string{"code": code, "message": strings.Repeat("\x1b[2J\nadvice", 1000)})
		})
		_, err := l.List(t.Context())
		if errors.Is(err, seal.ErrDamaged) != damaged || Refused(err) == damaged {
			t.Errorf("%s lost its meaning: %.100q", code, err)
		}
		if text := err.Error(); len(text) > 600 || strings.ContainsAny(text, "\x1b\n") || !strings.Contains(text, "from the store: "+code) {
			t.Errorf("%s is shown as %d bytes: %.100q", code, len(text), text)
		}
	}
}

func TestVerifyReportsOnlyWhatWasAsked(t *testing.T) {
	sound, damaged := []byte("sound"), []byte("damaged")
	l := mock(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
		answer, _ := proto.Marshal(&wire.VerifyResponse{Damaged: [][]byte{damaged, damaged, []byte("unknown")}})
		w.Header().Set("Content-Type", "application/proto")
		_, _ = w.Write(answer)
	})
	got, err := (&Lease{Link: l}).Verify(t.Context(), [][]byte{sound, damaged})
	if check(t, err); len(got) != 1 || string(got[0]) != "damaged" {
		t.Errorf("got %q", got)
	}
}

func TestDropBesideEndingLeases(t *testing.T) {
	l := mock(t, Options{}, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "application/proto") })
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 200 {
				lease, _, err := l.Begin(t.Context(), "c")
				if err == nil {
					lease.End()
					_, err = l.Drop(t.Context(), "d")
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
}

func TestTokenStaysOffPlainHTTP(t *testing.T) {
	for address, allowed := range map[string]bool{
		"http://127.0.0.1:7400": true, "http://[::1]:7400": true, "http://LOCALHOST": true, "https://store.example": true,
		"http://store.example": false, "http://localhost.example": false, "https://user:word@store.example": false,
	} {
		if _, err := Open(address, Options{}); (err == nil) != allowed { // opening makes no connection
			t.Errorf("%s: got %v", address, err)
		}
	}
}
