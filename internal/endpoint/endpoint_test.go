package endpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sottodb/sotto/server"
)

const key = "sk-0123456789"

// serve returns a client of a mock, which is told each request's number, from 1.
func serve(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, n int64)) (*Client, *atomic.Int64) {
	requests := new(atomic.Int64)
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, requests.Add(1)) }))
	t.Cleanup(mock.Close)
	c, err := New(mock.URL, "small", key+"\n", false)
	if err != nil {
		t.Fatal(err)
	}
	c.pause = time.Millisecond
	return c, requests
}

func TestURLs(t *testing.T) {
	const local = "http://localhost:11434/v1/embeddings"
	for url, want := range map[string]string{
		"http://localhost:11434": local, "localhost:11434": local, "HTTP://LocalHost:11434/v1/": local, " " + local + "/#x ": local,
		"http://localhost:11434/api/embed": local,
		"http://[::1]:80":                  "http://[::1]:80/v1/embeddings",
		"https://host.test/v1beta/openai/": "https://host.test/v1beta/openai/embeddings",
		"":                                 "", "host.test": "", "ftp://localhost": "", "https://": "",
		"https://me:secret@host.test": "", "https://host.test?key=secret": "",
	} {
		c, err := New(url, "small", "", true)
		if (err != nil) != (want == "") || err == nil && c.url != want || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%q: got %v, %v, want %q", url, c, err, want)
		}
	}
	for _, url := range []string{"http://host.test", "http://192.0.2.1", "http://localhost.host.test", "http://127.0.0.1.host.test"} {
		if _, err := New(url, "small", "", false); !errors.Is(err, server.ErrPlainHTTP) {
			t.Errorf("%s: got %v", url, err)
		}
		if _, err := New(url, "small", "", true); err != nil {
			t.Errorf("%s, allowed: got %v", url, err)
		}
	}
	for _, bad := range [][2]string{{"", ""}, {"small", "secret\nX: y"}} {
		if _, err := New(local, bad[0], bad[1], false); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}

func TestBatches(t *testing.T) {
	sizes := make(chan int, 99)
	c, requests := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		var request struct {
			Model string
			Input []string
		}
		err := json.NewDecoder(r.Body).Decode(&request)
		if err != nil || request.Model != "small" || r.URL.Path != "/v1/embeddings" || r.Header.Get("Authorization") != "Bearer "+key {
			t.Errorf("wrong request: %v, %v", r, err)
		}
		sizes <- len(request.Input)
		var items []string
		for i, text := range slices.Backward(request.Input) {
			items = append(items, fmt.Sprintf(`{"index": %d, "embedding": [%d, -2.5e-1]}`, i, len(text)))
		}
		fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(items, ","))
	})
	if _, err := c.Embed(t.Context(), []string{"a", strings.Repeat("x", maxTextBytes+1)}); err == nil {
		t.Error("a text over the limit passed")
	}
	if vectors, err := c.Embed(t.Context(), nil); len(vectors) != 0 || err != nil || requests.Load() != 0 {
		t.Errorf("no texts: got %v, %v", vectors, err)
	}
	var texts []string
	for i := range 40 {
		texts = append(texts, strings.Repeat("x", i))
	}
	texts = append(texts, strings.Repeat("x", batchBytes+1), "y")
	vectors, err := c.Embed(t.Context(), texts)
	if err != nil || len(vectors) != len(texts) {
		t.Fatal(len(vectors), err)
	}
	for i, text := range texts {
		if !slices.Equal(vectors[i], []float32{float32(max(len(text), 1)), -0.25}) {
			t.Errorf("text %d: got %v", i, vectors[i])
		}
	}
	for _, want := range []int{32, 8, 1, 1} {
		if len(sizes) == 0 || <-sizes != want {
			t.Fatalf("no batch of %d in its turn", want)
		}
	}
}

func TestAnswers(t *testing.T) {
	second := func(item string) string { return `{"data": [{"index": 1, "embedding": [3, 4]}, ` + item + `]}` }
	for _, c := range []struct {
		status     int
		body, want string
		requests   int64
	}{
		{200, second(`{"embedding": [1, 2]}`), "[[1 2] [3 4]]", 1},
		{200, `{"data": [{"embedding": [1]}, {"embedding": [2]}]}`, "[[1] [2]]", 1},
		{200, second(`{"index": 1, "embedding": [1, 2]}`), "index 1 twice", 1},
		{200, second(`{"index": 2, "embedding": [1, 2]}`), "index 2", 1},
		{200, second(`{"index": -1, "embedding": [1, 2]}`), "index -1", 1},
		{200, second(`{"embedding": [1]}`), "1 dimensions after one of 2", 1},
		{200, second(`{"embedding": []}`), "empty vector", 1},
		{200, second(`{"embedding": [1, null]}`), "finite", 1},
		{200, second(`{"embedding": [1, 1e39]}`), "finite", 1},
		{200, second(`{"embedding": [1, "NaN"]}`), "finite", 1},
		{200, `{"data": [{"embedding": [1]}]}`, "1 vectors for 2 texts", 1},
		{200, "<html>", "OpenAI's format: check", 1},
		{200, `{"error": "no such route"}`, "no such route", 1},
		{200, strings.Repeat(" ", maxAnswerBytes+1), "over the limit", 1},
		{307, "", "never follow a redirect", 1},
		{400, "bad\x1b[2J\n" + strings.Repeat("é", 999), `("bad\x1b[2J éé`, 1},
		{400, strings.Repeat("x", maxMessageRunes-8) + key, "x[key]", 1},
		{401, `{"error": {"message": "Wrong key: \u0073k-0123456789, or sk-01****89."}}`, "Wrong key: [key], or [key]", 1},
		{404, `{"error": {"message": "model not found, try pulling it first"}}`, "try pulling it first", 1},
		{429, `{"error": {"message": "no credit", "code": "insufficient_quota"}}`, "no credit", 1},
		{429, `{"detail": "slow down"}`, "slow down", 5},
		{503, "", "503 Service Unavailable", 5},
	} {
		client, requests := serve(t, func(w http.ResponseWriter, _ *http.Request, _ int64) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		got := fmt.Sprint(client.Embed(t.Context(), []string{"a", "b"}))
		if !strings.Contains(got, c.want) || strings.Contains(got, key[:5]) || len(got) > 800 || requests.Load() != c.requests {
			t.Errorf("%d %.70q: got %s after %d requests, want %s after %d", c.status, c.body, got, requests.Load(), c.want, c.requests)
		}
	}
}

func TestRecovers(t *testing.T) {
	c, _ := serve(t, func(w http.ResponseWriter, r *http.Request, n int64) {
		switch _, _ = io.Copy(io.Discard, r.Body); n {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.Header().Set("Content-Length", "99")
		case 3:
			<-r.Context().Done()
		case 4:
			fmt.Fprint(w, `{"data": [{"embedding": [7]}]}`)
		default:
			fmt.Fprint(w, `{"data": [{"embedding": [7, 8]}]}`)
		}
	})
	c.http.Timeout = time.Second
	if got, err := c.Embed(t.Context(), []string{"a"}); fmt.Sprint(got) != "[[7]]" {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := c.Embed(t.Context(), []string{"a"}); !strings.Contains(fmt.Sprint(err), "2 dimensions after one of 1") {
		t.Errorf("a change of dimension between calls gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Embed(ctx, []string{"a"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
