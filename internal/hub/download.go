package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sottodb/sotto/internal/durable"
	"github.com/sottodb/sotto/internal/web"
)

const (
	maxFileBytes = 8 << 30
	// maxBlobBytes limits a file outside LFS, which the hub itself limits to 10 MiB.
	maxBlobBytes = 64 << 20
)

var errUnserved = errors.New("the hub lists the file but does not serve it: try again later")

// A transfer is one file's download, over as many requests as it takes.
type transfer struct {
	file   *durable.File
	digest string // as the hub states it: SHA-256 for LFS, or else git's SHA-1
	lfs    hash.Hash
	blob   []byte // kept, as git hashes the length first and the hub need not state it
	limit  int64
	total  int64 // 0 if unknown
	done   atomic.Int64
}

func (c *Client) download(ctx context.Context, source Source, file, path string) error {
	var t transfer
	address := "/" + source.Repo + "/resolve/" + source.Revision + "/" + file
	// Some mirrors state the hash only in answer to HEAD.
	err := web.Retry(ctx, firstPause, func() error { return c.ask(ctx, http.MethodHead, address, 0, t.expect) })
	if errors.Is(err, errNotFound) {
		return c.explainNotFound(ctx, source, file)
	} else if err != nil {
		return err
	}
	partial := filepath.Join(c.CacheDir, source.Repo, "partial")
	sweep(partial)
	if t.file, err = durable.Create(path, partial); err != nil {
		return err
	}
	defer t.file.Discard()
	if c.Progress != nil {
		defer c.Progress(file, func() (int64, int64) { return t.done.Load(), t.total })()
	}
	err = web.Retry(ctx, firstPause, func() error { return c.ask(ctx, http.MethodGet, address, t.done.Load(), t.receive) })
	if errors.Is(err, errNoEntry) {
		return errUnserved
	} else if err != nil {
		return err
	}
	if t.sum() != t.digest {
		return errors.New("what arrived does not have the hash that the hub states: try again, and check any proxy")
	}
	// A process that won the race has published the same bytes.
	if err := t.file.Link(); !errors.Is(err, fs.ErrExist) || !exists(path) {
		return err
	}
	return nil
}

// explainNotFound tells a missing file from a missing commit, for both of which
// a mirror may answer with a bare 404. Only the first may be remembered.
func (c *Client) explainNotFound(ctx context.Context, source Source, file string) error {
	found, err := c.list(ctx, source.Repo, source.Revision)
	switch {
	case errors.Is(err, errNoEntry) || err == nil && (found.Commit != source.Revision || len(found.Files) == 0):
		return errNotFound
	case err != nil:
		return err
	case slices.Contains(found.Files, listedFile{file}):
		return errUnserved
	}
	return errNoEntry
}

// expect notes the hash and length. For a file kept elsewhere, the hub states them
// in its redirect.
func (t *transfer) expect(response *http.Response, _ io.Reader) error {
	tag, size := response.Header.Get("ETag"), response.ContentLength
	for hop := response; hop != nil; hop = hop.Request.Response {
		tag = cmp.Or(hop.Header.Get("X-Linked-ETag"), tag)
		if n, err := strconv.ParseInt(hop.Header.Get("X-Linked-Size"), 10, 64); err == nil {
			size = n
		}
	}
	switch t.digest = strings.Trim(strings.TrimPrefix(tag, "W/"), `"`); {
	case isHex(t.digest, 2*sha256.Size):
		t.lfs, t.limit = sha256.New(), maxFileBytes
	case isHex(t.digest, 2*sha1.Size):
		t.limit = maxBlobBytes
	default:
		return errors.New("the answer states no hash to check the file by: check HF_ENDPOINT, and any proxy")
	}
	if size > t.limit {
		return fmt.Errorf("its %d bytes are over the limit of %d MiB", size, t.limit>>20)
	}
	if size >= 0 {
		t.limit, t.total = size, size
	}
	return nil
}

// receive takes the rest of the file from an answer, which may start over.
func (t *transfer) receive(response *http.Response, body io.Reader) error {
	if response.StatusCode == http.StatusOK {
		if _, err := io.Copy(io.Discard, io.LimitReader(body, t.done.Load())); err != nil {
			return err
		}
	}
	if _, err := io.Copy(t, body); err != nil {
		return err
	}
	if t.done.Load() < t.total {
		return web.Dropped(io.ErrUnexpectedEOF)
	}
	return nil
}

func (t *transfer) Write(p []byte) (int, error) {
	if t.done.Add(int64(len(p))) > t.limit {
		return 0, fmt.Errorf("the hub sent more than the %d bytes expected", t.limit)
	}
	if t.lfs != nil {
		t.lfs.Write(p)
	} else {
		t.blob = append(t.blob, p...)
	}
	return t.file.Write(p)
}

func (t *transfer) sum() string {
	h := t.lfs
	if h == nil {
		h = sha1.New()
		fmt.Fprintf(h, "blob %d\x00%s", len(t.blob), t.blob)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// sweep removes what killed processes left. A live download writes far more often.
func sweep(partial string) {
	entries, _ := os.ReadDir(partial)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), durable.TempPrefix) && time.Since(info.ModTime()) > time.Hour {
			os.Remove(filepath.Join(partial, entry.Name()))
		}
	}
}
