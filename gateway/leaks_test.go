package gateway_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// Each call is made with several secrets, by a new gateway on a new copy of one
// store, and then once more. The server must see the same every time.
func TestTheServerSeesNoSecret(t *testing.T) {
	base := newSite(t)
	ids, vectors := randomVectors(1100, 4, 0)
	documents, metadatas := make([]string, len(ids)), make([]object, len(ids))
	for i := range ids {
		// Past 8 MiB, so that they are read by private queries.
		documents[i], metadatas[i] = fmt.Sprintf("<%d>%s", i, strings.Repeat("x", 8000)), object{"n": i}
	}
	documents[7] = "short"
	c := base.start(t).existing("notes")
	c.call("POST /add", encode(t, object{"ids": ids, "embeddings": vectors, "documents": documents, "metadatas": metadatas}))
	c.call("POST /add", `{"ids": ["tail"], "embeddings": [[1, 2, 3, 4]], "documents": ["<tail>"]}`)

	const vector = `[[1, 2, 3, 4]]`
	someIDs := []string{`"7"`, `"tail"`, `"missing"`}
	wheres := []string{`{"n": 5}`, `{"n": {"$gte": 0}}`, `{"other": 1}`}
	patterns := []string{`{"$contains": "<5>"}`, `{"$not_regex": "<5.>"}`, `{"$contains": "nowhere"}`}
	for _, test := range []struct {
		call, body string
		secrets    []string
		// sends is a method that must be among the calls, lest they be alike by being none.
		sends string
	}{
		{"add", `{"ids": [%s], "embeddings": ` + vector + `, "documents": ["new"]}`, someIDs, "Commit"},
		{"upsert", `{"ids": [%s], "embeddings": ` + vector + `}`, someIDs, "Fetch"},
		{"update", `{"ids": [%s], "documents": ["new"]}`, someIDs, "Commit"},
		{"update", `{"ids": [%s], "metadatas": [{"n": null}]}`, someIDs, "Commit"},
		{"delete", `{"ids": [%s], "where": {"n": 7}}`, someIDs, "Commit"},
		{"delete", `{"where": %s, "limit": 3}`, wheres, "Commit"},
		{"get", `{"ids": [%s]}`, someIDs, "Fetch"},
		{"get", `{"where": %s, "limit": 2}`, wheres, "Fetch"},
		{"get", `{"where": %s}`, wheres, "Get"},
		{"get", `{"where_document": %s, "include": ["embeddings"]}`, patterns, "Get"},
		{"query", `{"query_embeddings": ` + vector + `, "n_results": 2, "where": %s}`, wheres, "Fetch"},
		{"query", `{"query_embeddings": ` + vector + `, "n_results": 2, "ids": [%s]}`, someIDs, "Scan"},
		{"query", `{"query_embeddings": ` + vector + `, "where_document": %s}`, patterns, "Scan"},
	} {
		t.Run(test.call, func(t *testing.T) {
			var first string
			for i, secret := range test.secrets {
				s := newSite(t)
				s.key = base.key
				check(t, os.CopyFS(s.folder, os.DirFS(base.folder)))
				c := s.record(t).start(t).existing("notes")
				for range 2 {
					c.call("POST /"+test.call, fmt.Sprintf(test.body, secret))
				}
				if seen := s.traffic(); i == 0 {
					first = seen
				} else if seen != first {
					t.Errorf("%s\nwith %s sent\n%s\nbut with %s\n%s", test.body, secret, seen, test.secrets[0], first)
				}
			}
			if !strings.Contains(first, test.sends) {
				t.Errorf("%s sent no %s:\n%s", test.body, test.sends, first)
			}
		})
	}
}

func TestWarmQueryCostsOneScan(t *testing.T) {
	s := newSite(t).record(t)
	c := s.start(t).existing("notes")
	ids, vectors := randomVectors(1030, 2, 0)
	c.call("POST /add", encode(t, object{"ids": ids, "embeddings": vectors, "documents": ids}))
	for _, filter := range []string{``, `, "where_document": {"$contains": "1"}`} {
		for range 2 {
			s.traffic()
			c.call("POST /query", `{"query_embeddings": [[1, 2]]`+filter+`}`)
		}
		if calls := strings.Fields(s.traffic()); len(calls) != 4 || calls[0] != "Begin" || calls[2] != "Scan" {
			t.Errorf("a query%s sent %v", filter, calls)
		}
	}
}
