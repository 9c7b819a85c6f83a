// Package endpoint is a client of an OpenAI-compatible embeddings service, such
// as Ollama. The service reads every text, so there is no default address, and
// texts go nowhere but the address given.
package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sottodb/sotto/internal/web"
	"github.com/sottodb/sotto/server"
)

const (
	// OpenAI takes 2,048 texts in a request, but Text Embeddings Inference takes 32
	// by default, and a model on a CPU must answer within the timeout.
	batchTexts = 32
	// OpenAI takes 300,000 tokens in a request, and a token is at least a byte.
	batchBytes = 256 << 10

	maxTextBytes   = 1 << 20
	maxAnswerBytes = 16 << 20 // 64 for each number of a full batch in 8,192 dimensions
)

// A Client embeds texts with one model. It is safe for concurrent use.
type Client struct {
	url, model, key string
	http            http.Client
	pause           time.Duration // before the first retry
	dimension       atomic.Int64  // of the first vector received
}

// New checks its arguments, and sends nothing. The URL may name the host, the
// API's root or its embeddings route. The key may be empty. Plain HTTP beyond
// loopback is refused with server.ErrPlainHTTP unless it is allowed.
func New(url, model, key string, allowPlainHTTP bool) (*Client, error) {
	bare := !strings.Contains(url, "://")
	if bare {
		url = "http://" + strings.TrimSpace(url)
	}
	u, ok := web.Parse(url)
	key = strings.TrimSpace(key)
	switch {
	case !ok || bare && web.Exposed(u):
		return nil, errors.New("an endpoint's URL has the form http://localhost:11434 or https://HOST/v1, with no password or query")
	case web.Exposed(u) && !allowPlainHTTP:
		return nil, fmt.Errorf("%s: %w, and your texts too", u.Host, server.ErrPlainHTTP)
	case strings.TrimSpace(model) == "":
		return nil, errors.New("an endpoint needs the name of a model")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("the endpoint's key holds a space, or a character that is not printable ASCII")
	}
	u.Path = route(u.Path)
	return &Client{url: u.String(), model: model, key: key, pause: 500 * time.Millisecond, http: http.Client{
		Timeout:       5 * time.Minute, // Ollama loads the model on the first request.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func route(path string) string {
	switch {
	case path == "" || path == "/api/embed" || path == "/api/embeddings": // Ollama's own routes speak another protocol.
		return "/v1/embeddings"
	case strings.HasSuffix(path, "/embeddings"):
		return path
	}
	return path + "/embeddings"
}

// Embed returns a vector for each text, as the service gives it. Every vector from
// one Client is finite and has the same dimension. An empty text is sent as a
// space, since OpenAI refuses it. A text over 1 MiB is refused.
func (c *Client) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	for i, text := range texts {
		if len(text) > maxTextBytes {
			return nil, fmt.Errorf("text %d has %d bytes, over the limit of %d MiB: cut it into passages", i+1, len(text), maxTextBytes>>20)
		}
	}
	vectors := make([][]float32, 0, len(texts))
	for len(vectors) < len(texts) {
		batch := nextBatch(texts[len(vectors):])
		err := web.Retry(ctx, c.pause, func() error {
			more, err := c.post(ctx, batch)
			vectors = append(vectors, more...)
			return err
		})
		if errors.Is(err, web.ErrConnection) {
			return nil, fmt.Errorf("%s: %s: is the service running there?", c.url, c.hideKey(err.Error()))
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", c.url, err)
		}
	}
	return vectors, nil
}

func nextBatch(texts []string) (batch []string) {
	size := 0
	for _, text := range texts[:min(len(texts), batchTexts)] {
		text = cmp.Or(text, " ")
		if size += len(text); size > batchBytes && batch != nil {
			break
		}
		batch = append(batch, text)
	}
	return batch
}

func (c *Client) post(ctx context.Context, texts []string) ([][]float32, error) {
	// Numbers are the default encoding_format, and some services refuse the field.
	body, err := json.Marshal(map[string]any{"model": c.model, "input": texts})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, web.Dropped(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, c.refusal(response, answer)
	case err != nil:
		return nil, web.Dropped(err)
	case len(answer) > maxAnswerBytes:
		return nil, fmt.Errorf("the answer is over the limit of %d MiB", maxAnswerBytes>>20)
	}
	return c.decode(answer, len(texts))
}
