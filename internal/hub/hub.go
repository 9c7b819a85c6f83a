// Package hub finds a model's files, on Hugging Face or in a local folder.
//
// The cache holds, under each OWNER/NAME:
//
//	refs/BRANCH          the commit that the branch had when first resolved
//	COMMIT/files/FILE    a whole, checked download
//	COMMIT/absent/FILE   an empty file: the commit has no such file
//	partial/             downloads under way
package hub

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/sottodb/sotto/internal/durable"
)

// A Source is a repository at a commit, or else an absolute local folder.
type Source struct {
	Repo     string `json:"repo,omitempty"`
	Revision string `json:"revision,omitempty"`
	Folder   string `json:"folder,omitempty"`
}

// String returns a name that resolves to s.
func (s Source) String() string {
	if s.Folder != "" {
		return s.Folder
	}
	return s.Repo + "@" + s.Revision
}

// A Client downloads files once. It is safe for concurrent use, and processes
// may share its cache. If HF_HUB_OFFLINE is set, it uses only the cache.
type Client struct {
	CacheDir string       // needed for all but local folders
	Endpoint string       // by default HF_ENDPOINT, or else https://huggingface.co
	Token    string       // by default HF_TOKEN
	HTTP     *http.Client // optional
	// Progress, if set, is called as a download starts, and stop as it ends. In
	// between, any goroutine may call done. A total of 0 is unknown.
	Progress func(file string, done func() (bytes, total int64)) (stop func())
}

// An absentError is the only error of Path that matches fs.ErrNotExist.
type absentError struct {
	source Source
	file   string
}

func (e absentError) Error() string      { return fmt.Sprintf("model %q has no %s", e.source, e.file) }
func (absentError) Is(target error) bool { return target == fs.ErrNotExist }

// Path returns the local path of a model's file, which it downloads if need be.
// The error matches fs.ErrNotExist only if the model is there and lacks the file.
func (c *Client) Path(ctx context.Context, source Source, file string) (string, error) {
	if err := c.check(source, file); err != nil {
		return "", err
	}
	if source.Folder != "" {
		return localPath(source, file)
	}
	path, absence := c.cached(source, file)
	if exists(path) {
		return path, nil
	}
	if exists(absence) {
		return "", absentError{source, file}
	}
	switch err := c.download(ctx, source, file, path); {
	case err == nil:
		return path, nil
	case errors.Is(err, errNoEntry):
		_ = durable.WriteFile(absence, nil) // A read-only cache only means asking again.
		return "", absentError{source, file}
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("cannot write to the model cache: %s", err.Error())
	default:
		return "", fmt.Errorf("cannot download %s of %s: %w", file, source.Repo, advise(err))
	}
}

// Forget drops what the cache knows of a file, so that Path asks the hub again.
// It never touches a local folder.
func (c *Client) Forget(source Source, file string) error {
	if err := c.check(source, file); err != nil || source.Folder != "" {
		return err
	}
	path, absence := c.cached(source, file)
	for _, name := range []string{path, absence} {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (c *Client) cached(source Source, file string) (path, absence string) {
	commit := filepath.Join(c.CacheDir, source.Repo, source.Revision)
	return filepath.Join(commit, "files", file), filepath.Join(commit, "absent", url.PathEscape(file))
}

func localPath(source Source, file string) (string, error) {
	if info, err := os.Stat(source.Folder); err != nil || !info.IsDir() {
		return "", fmt.Errorf("cannot find the model's folder %q: put it back, or copy it to this machine", source.Folder)
	}
	path := filepath.Join(source.Folder, file)
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", absentError{source, file}
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%q is not an ordinary file", path)
	}
	return path, nil
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
