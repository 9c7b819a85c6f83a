package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/sottodb/sotto/internal/durable"
	"github.com/sottodb/sotto/internal/web"
)

const maxListingBytes = 16 << 20

// Resolve finds the model that a user named: an existing folder, OWNER/NAME or
// OWNER/NAME@REVISION. A branch or tag is looked up once, and keeps that commit
// for as long as the cache does. A name that looks like a path is never sent.
func (c *Client) Resolve(ctx context.Context, name string) (Source, error) {
	if _, err := os.Lstat(name); err == nil || strings.IndexAny(name, `./\~`) == 0 || filepath.IsAbs(name) {
		return resolveFolder(name)
	}
	repo, revision, named := strings.Cut(name, "@")
	if err := c.checkRepo(repo); err != nil {
		return Source{}, err
	}
	if commit := strings.ToLower(revision); isCommit(commit) {
		return Source{Repo: repo, Revision: commit}, nil
	}
	if named && !isPlainPath(revision) {
		return Source{}, fmt.Errorf("%.200q is not a branch, tag or commit", revision)
	}
	revision = cmp.Or(revision, "main")
	ref := filepath.Join(c.CacheDir, repo, "refs", url.PathEscape(revision))
	if commit, err := os.ReadFile(ref); err == nil && isCommit(string(commit)) {
		return Source{Repo: repo, Revision: string(commit)}, nil
	}
	found, err := c.list(ctx, repo, revision)
	if err == nil {
		return Source{Repo: repo, Revision: found.Commit}, durable.WriteFile(ref, []byte(found.Commit))
	}
	// A model that was fetched by its commit has no ref, but will do when there is no other.
	if !named && (errors.Is(err, errOffline) || errors.Is(err, web.ErrConnection)) {
		if commit := c.onlyCommit(repo); commit != "" {
			return Source{Repo: repo, Revision: commit}, nil
		}
	}
	return Source{}, fmt.Errorf("cannot find the model %s: %w", name, advise(err))
}

func resolveFolder(name string) (Source, error) {
	// A shell leaves the tilde of --flag=~/folder as it is.
	if rest, ok := strings.CutPrefix(filepath.ToSlash(name)+"/", "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return Source{}, err
		}
		name = filepath.Join(home, rest)
	}
	info, err := os.Stat(name)
	if err != nil {
		return Source{}, fmt.Errorf("cannot open the model's folder: %w", err)
	}
	if !info.IsDir() {
		return Source{}, fmt.Errorf("%q is a file: name the model's folder", name)
	}
	folder, err := filepath.Abs(name)
	return Source{Folder: folder}, err
}

// onlyCommit returns the cached commit of repo, if there is just one.
func (c *Client) onlyCommit(repo string) (commit string) {
	entries, _ := os.ReadDir(filepath.Join(c.CacheDir, repo))
	for _, entry := range entries {
		if isCommit(entry.Name()) {
			if commit != "" {
				return ""
			}
			commit = entry.Name()
		}
	}
	return commit
}

// A listing is the hub's account of a revision.
type listing struct {
	Commit string       `json:"sha"`
	Files  []listedFile `json:"siblings"`
}

type listedFile struct {
	Name string `json:"rfilename"`
}

func (c *Client) list(ctx context.Context, repo, revision string) (found listing, err error) {
	err = web.Retry(ctx, firstPause, func() error {
		return c.ask(ctx, http.MethodGet, "/api/models/"+repo+"/revision/"+url.PathEscape(revision), 0, func(_ *http.Response, body io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(body, maxListingBytes))
			if err == nil && (json.Unmarshal(data, &found) != nil || !isCommit(found.Commit)) {
				return errors.New("the answer names no commit: check HF_ENDPOINT, and any proxy")
			}
			return err
		})
	})
	return found, err
}
