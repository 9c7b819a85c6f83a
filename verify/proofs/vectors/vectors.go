// Package vectors has the test vectors that Sotto's proved models compute. The Coq files
// here define them, and a test of package proofs fails unless they give exactly these.
package vectors

import (
	"bytes"
	"embed"
	"encoding/json"
	"testing"
)

//go:embed *.json
var files embed.FS

// Read returns the cases of one name. T must have a field for everything in them.
func Read[T any](t testing.TB, name string) (cases []T) {
	t.Helper()
	text, err := files.ReadFile(name + ".json")
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&cases)
	}
	if err != nil || len(cases) == 0 {
		t.Fatalf("the vectors %q have %d cases: %v", name, len(cases), err)
	}
	return cases
}
