package hub

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const maxNameBytes = 200

// otherRoutes start URLs on the hub that are not a model's.
var otherRoutes = []string{"api", "buckets", "datasets", "spaces"}

// check refuses names, which another user may have written, that could leave the
// cache or the folder, or change the meaning of a URL.
func (c *Client) check(source Source, file string) error {
	switch {
	case !isPlainPath(file):
		return fmt.Errorf("%.200q is not a valid name for a model's file", file)
	case source.Folder == "" && !isCommit(source.Revision):
		return fmt.Errorf("a model's revision must be a commit of 40 hexadecimal digits, not %.200q", source.Revision)
	case source.Folder == "":
		return c.checkRepo(source.Repo)
	case !filepath.IsAbs(source.Folder) || cmp.Or(source.Repo, source.Revision) != "":
		return fmt.Errorf("the model's folder %.200q must be an absolute path, with no repository beside it", source.Folder)
	}
	return nil
}

func (c *Client) checkRepo(repo string) error {
	owner, _, _ := strings.Cut(repo, "/")
	if !isPlainPath(repo) || strings.Count(repo, "/") != 1 || slices.Contains(otherRoutes, strings.ToLower(owner)) {
		return fmt.Errorf("%.200q is neither a folder nor a Hugging Face model, which is named OWNER/NAME or OWNER/NAME@REVISION", repo)
	}
	if c.CacheDir == "" {
		return errors.New("there is no cache folder to download a model into")
	}
	return nil
}

// isPlainPath reports whether name means the same in a URL and on every file system.
func isPlainPath(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || part[len(part)-1] == '.' || strings.Trim(part, allowed) != "" {
			return false
		}
	}
	return len(name) <= maxNameBytes && filepath.IsLocal(name)
}

func isCommit(revision string) bool { return isHex(revision, 40) }

func isHex(s string, digits int) bool {
	return len(s) == digits && strings.Trim(s, "0123456789abcdef") == ""
}
