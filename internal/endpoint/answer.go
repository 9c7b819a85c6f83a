package endpoint

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/sottodb/sotto/internal/web"
)

const maxMessageRunes = 300

var errNotFinite = errors.New("a vector holds something other than a finite float32")

// A number refuses null, which some services write for NaN and encoding/json
// would read as 0.
type number float32

func (n *number) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 32)
	if err != nil {
		return errNotFinite
	}
	*n = number(value)
	return nil
}

type item struct {
	Index     *int
	Embedding []number
}

// decode returns the vectors of an answer in the order of the texts.
func (c *Client) decode(answer []byte, count int) ([][]float32, error) {
	var list struct{ Data []item }
	switch err := json.Unmarshal(answer, &list); {
	case errors.Is(err, errNotFinite):
		return nil, errNotFinite
	case err != nil || list.Data == nil:
		return nil, fmt.Errorf("the answer is not a list of embeddings in OpenAI's format%s: check the URL", c.quote(answer))
	case len(list.Data) != count:
		return nil, fmt.Errorf("the service gave %d vectors for %d texts", len(list.Data), count)
	}
	// Some services give no index, and some leave out only an index of 0.
	indexed := slices.ContainsFunc(list.Data, func(it item) bool { return it.Index != nil })
	vectors := make([][]float32, count)
	for i, it := range list.Data {
		if indexed {
			i = *cmp.Or(it.Index, new(0))
		}
		if i < 0 || i >= count || vectors[i] != nil {
			return nil, fmt.Errorf("the service gave the index %d twice, or for no text", i)
		}
		if len(it.Embedding) == 0 {
			return nil, fmt.Errorf("the service gave an empty vector: is %q an embedding model?", c.model)
		}
		c.dimension.CompareAndSwap(0, int64(len(it.Embedding)))
		if want := c.dimension.Load(); int64(len(it.Embedding)) != want {
			return nil, fmt.Errorf("the service gave a vector of %d dimensions after one of %d", len(it.Embedding), want)
		}
		vectors[i] = make([]float32, len(it.Embedding))
		for j, x := range it.Embedding {
			vectors[i][j] = float32(x)
		}
	}
	return vectors, nil
}

func (c *Client) refusal(response *http.Response, answer []byte) error {
	code := response.StatusCode
	err := fmt.Errorf("the service answered %d %s%s", code, http.StatusText(code), c.quote(answer))
	switch {
	case code/100 == 3:
		return fmt.Errorf("%w: texts never follow a redirect, so give the final URL", err)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%w: check the endpoint's key", err)
	case code == http.StatusNotFound:
		return fmt.Errorf("%w: check the URL and the model's name", err)
	case gjson.GetBytes(answer, "error.code").Str == "insufficient_quota": // a 429 that waiting does not cure
		return err
	}
	return web.Refused(response, err)
}

// quote returns the service's message in brackets, safe to show, or else nothing.
func (c *Client) quote(answer []byte) string {
	message := strings.TrimSpace(string(answer))
	if strings.IndexAny(message, "{[<") == 0 {
		message = ""
		for _, field := range gjson.GetManyBytes(answer, "error.message", "error", "message", "detail", "detail.0.msg", "0.error.message") {
			message = cmp.Or(message, field.Str)
		}
	}
	if message == "" {
		return ""
	}
	message = c.hideKey(message)
	short := fmt.Sprintf("%.*s", maxMessageRunes, message)
	words := strings.Fields(short)
	for i, word := range words {
		if strings.Contains(word, "***") { // OpenAI shows both ends of a wrong key.
			words[i] = "[key]"
		}
	}
	if len(short) < len(message) {
		words = append(words, "…")
	}
	return fmt.Sprintf(" (%q)", strings.Join(words, " "))
}

func (c *Client) hideKey(message string) string {
	if c.key == "" {
		return message
	}
	return strings.ReplaceAll(message, c.key, "[key]")
}
