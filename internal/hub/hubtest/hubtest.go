// Package hubtest gives tests real models. They skip unless SOTTO_TEST_MODELS
// names a folder, into which the models are downloaded once.
package hubtest

import (
	"os"
	"testing"

	"github.com/sottodb/sotto/internal/hub"
)

// Client returns a client whose cache is that folder.
func Client(t testing.TB) *hub.Client {
	t.Helper()
	folder := os.Getenv("SOTTO_TEST_MODELS")
	if folder == "" {
		t.Skip("needs SOTTO_TEST_MODELS to name a folder to download models into")
	}
	return &hub.Client{CacheDir: folder}
}

// Source resolves a model's name.
func Source(t testing.TB, repo string) hub.Source {
	t.Helper()
	source, err := Client(t).Resolve(t.Context(), repo)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

// Path returns the local path of a model's file.
func Path(t testing.TB, repo, file string) string {
	t.Helper()
	path, err := Client(t).Path(t.Context(), Source(t, repo), file)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
