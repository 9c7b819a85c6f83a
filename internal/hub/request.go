package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sottodb/sotto/internal/web"
)

const maxRedirects = 10

// Tests shorten these.
var (
	firstPause   = 250 * time.Millisecond
	stallTimeout = time.Minute
)

var (
	errOffline  = errors.New("it is not in the cache, and HF_HUB_OFFLINE is set: unset that, or name a local folder that holds the model")
	errNoEntry  = errors.New("the hub has no such file")
	errNotFound = errors.New("the hub has no such model or revision: check the name, or name a local folder")
	errStalled  = errors.New("the hub stopped sending")
	errRedirect = errors.New("the hub redirects without end, or from HTTPS to plain HTTP")
)

// ask requests a path on the hub once, from a byte on, and passes a successful
// answer to read. Failures of the connection are marked for web.Retry.
func (c *Client) ask(ctx context.Context, method, path string, from int64, read func(*http.Response, io.Reader) error) error {
	if slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv("HF_HUB_OFFLINE"))) {
		return errOffline
	}
	hub, ok := web.Parse(cmp.Or(c.Endpoint, os.Getenv("HF_ENDPOINT"), "https://huggingface.co"))
	if !ok {
		return errors.New("HF_ENDPOINT must have the form https://HOST, with no password or query")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, method, hub.String()+path, nil)
	if err != nil {
		return err
	}
	// Compression would hide the length, and weaken the ETag.
	request.Header.Set("Accept-Encoding", "identity")
	if from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	if token := strings.TrimSpace(cmp.Or(c.Token, os.Getenv("HF_TOKEN"))); token != "" {
		if web.Exposed(hub) {
			return errors.New("plain HTTP would show HF_TOKEN to the network: unset it, or use HTTPS in HF_ENDPOINT")
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	client := *cmp.Or(c.HTTP, &http.Client{})
	client.CheckRedirect = checkRedirect
	response, err := client.Do(request)
	if errors.Is(err, errRedirect) {
		return errRedirect
	} else if err != nil {
		return web.Dropped(cmp.Or(context.Cause(ctx), err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent && !describesFile(response) {
		return refusal(response)
	}
	return read(response, watched{ctx, response.Body, stall})
}

// A watched body puts off the stall timer for as long as it is read.
type watched struct {
	ctx   context.Context
	body  io.Reader
	stall *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.stall.Reset(stallTimeout)
	n, err := w.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = web.Dropped(cmp.Or(context.Cause(w.ctx), err))
	}
	return n, err
}

// checkRedirect is stricter than net/http, which gives the token to subdomains
// and to other ports.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if describesFile(next.Response) {
		return http.ErrUseLastResponse
	}
	hub := via[0].URL
	if len(via) > maxRedirects || hub.Scheme == "https" && next.URL.Scheme != "https" {
		return errRedirect
	}
	if next.URL.Scheme != hub.Scheme || next.URL.Host != hub.Host {
		next.Header.Del("Authorization")
	}
	return nil
}

// describesFile reports whether a redirect says all that a HEAD request wanted.
func describesFile(response *http.Response) bool {
	return response.Request.Method == http.MethodHead && response.StatusCode/100 == 3 &&
		response.Header.Get("X-Linked-ETag") != "" && response.Header.Get("X-Linked-Size") != ""
}

// refusal explains a status. The hub gives its reason in X-Error-Code, and
// answers 401 for a model that does not exist, as for a private one.
func refusal(response *http.Response) error {
	status := fmt.Sprintf("%s answered %d %s", response.Request.URL.Host, response.StatusCode, http.StatusText(response.StatusCode))
	switch reason := response.Header.Get("X-Error-Code"); {
	case reason == "GatedRepo":
		return errors.New("the model is gated: accept its terms on its Hugging Face page, and set HF_TOKEN")
	case response.StatusCode == http.StatusNotFound && reason == "EntryNotFound":
		return errNoEntry
	case response.StatusCode == http.StatusNotFound:
		return errNotFound
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%s: check the name, and HF_TOKEN if the model is private, or name a local folder", status)
	}
	return web.Refused(response, errors.New(status))
}

func advise(err error) error {
	if errors.Is(err, web.ErrConnection) {
		return fmt.Errorf("%w: check the network, or name a local folder that holds the model", err)
	}
	return err
}
