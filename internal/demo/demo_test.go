package demo

import (
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/sottodb/sotto"
)

type cancelling struct {
	at     string
	cancel func()
}

func (c cancelling) Write(p []byte) (int, error) {
	if strings.Contains(string(p), c.at) {
		c.cancel()
	}
	return len(p), nil
}

func TestAnInterruptedDemoLeavesNothing(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	ctx, cancel := context.WithCancel(t.Context())
	err := Run(ctx, cancelling{"3. Search", cancel})
	if left, _ := os.ReadDir(folder); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

// The command's transcripts run the whole demo. This shows that it can fail.
func TestCompare(t *testing.T) {
	candidates := []sotto.Record{
		{ID: "best", Vector: []float32{1, 0}, Document: "best"},
		{ID: "tied", Vector: []float32{1, 0.001}, Document: "tied"},
		{ID: "far", Vector: []float32{0, 1}, Document: "far"},
	}
	hit := func(id string, score float64) sotto.Hit {
		return sotto.Hit{ID: id, Document: id, Score: score}
	}
	for name, test := range map[string]struct {
		hits []sotto.Hit
		want string
	}{
		"same":             {[]sotto.Hit{hit("best", 1), hit("tied", 1)}, ""},
		"near-tie swapped": {[]sotto.Hit{hit("tied", 1), hit("best", 1)}, ""},
		"too few":          {[]sotto.Hit{hit("best", 1)}, "1 hits, not 2"},
		"repeated":         {[]sotto.Hit{hit("best", 1), hit("best", 1)}, "repeated"},
		"one missed":       {[]sotto.Hit{hit("best", 1), hit("far", 0)}, "place 2"},
		"wrong score":      {[]sotto.Hit{hit("best", 0.999), hit("tied", 1)}, "best scores"},
		"no score":         {[]sotto.Hit{hit("best", math.NaN()), hit("tied", 1)}, "best scores"},
		"wrong document":   {[]sotto.Hit{hit("best", 1), {ID: "tied", Score: 1}}, "another document"},
	} {
		_, _, err := compare(sotto.Query{Vector: []float32{1, 0}, K: 2, Documents: true}, test.hits, candidates)
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}
