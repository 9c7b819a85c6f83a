package encode

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"

	"github.com/sottodb/sotto/internal/hub"
)

// maxFileBytes is above the weights of the largest BERT and DINOv2 that a CPU would run.
const maxFileBytes = 4 << 30

// modelFiles reads a pretrained model. For a new encoder it notes each file's digest,
// and for a sealed one it reads only the files noted.
type modelFiles struct {
	client  *hub.Client
	source  hub.Source
	sealed  bool
	digests map[string]string
	// checks report on the files read. Hashing runs beside the work on them.
	checks []func() error
}

func (e *Encoder) openFiles(ctx context.Context) (f *modelFiles, err error) {
	o := e.options
	client := &hub.Client{CacheDir: filepath.Join(cmp.Or(o.CacheDir, filepath.Join(xdg.CacheHome, "sotto")), "models")}
	if o.Progress != nil {
		client.Progress = func(file string, done func() (int64, int64)) func() {
			return o.Progress(Task{fmt.Sprintf("Downloading %s of %s", file, e.Repository), true, done})
		}
	}
	f = &modelFiles{client: client, sealed: e.Files != nil, digests: e.Files}
	f.source = hub.Source{Repo: e.Repository, Revision: e.Revision, Folder: e.Folder}
	switch {
	case o.ModelFolder != "":
		f.source = hub.Source{}
		f.source.Folder, err = filepath.Abs(o.ModelFolder)
	case !f.sealed:
		f.source, err = client.Resolve(ctx, cmp.Or(repositories[e.Name], e.Name))
	}
	if !f.sealed {
		f.digests = map[string]string{}
		e.Repository, e.Revision, e.Folder, e.Files = f.source.Repo, f.source.Revision, f.source.Folder, f.digests
	}
	return f, err
}

// optional returns nil for a file that the model does not have.
func (f *modelFiles) optional(ctx context.Context, name string) ([]byte, error) {
	if f.sealed && f.digests[name] == "" {
		return nil, nil
	}
	data, err := f.read(ctx, name)
	if errors.Is(err, fs.ErrNotExist) && !f.sealed {
		return nil, nil
	}
	return data, err
}

func (f *modelFiles) read(ctx context.Context, name string) ([]byte, error) {
	path, err := f.client.Path(ctx, f.source, name)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return nil, fmt.Errorf("%s is not a file of up to %d GiB", path, maxFileBytes>>30)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	digest := make(chan string, 1)
	go func() { digest <- fmt.Sprintf("%x", sha256.Sum256(data)) }()
	f.checks = append(f.checks, func() error {
		if found := <-digest; !f.sealed {
			f.digests[name] = found
		} else if found != f.digests[name] {
			return errors.Join(fmt.Errorf("%s %w", path, errOtherFile), f.client.Forget(f.source, name))
		}
		return nil
	})
	return data, nil
}

// decode leaves value as it is if the model does not have the file.
func (f *modelFiles) decode(ctx context.Context, name string, value any) error {
	data, err := f.optional(ctx, name)
	if err != nil || data == nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

var errOtherFile = errors.New("is not the file that the collection's vectors were made with")

// verify waits for the digests. It drops from the cache each file that differs.
func (f *modelFiles) verify() error {
	var differing []error
	for _, check := range f.checks {
		differing = append(differing, check())
	}
	return errors.Join(differing...)
}
