package gateway_test

import (
	"bytes"
	"flag"
	"net/http/httptest"
	"os/exec"
	"testing"
)

var seed = flag.String("seed", "1", "the seed of the comparison with Chroma")

// runClient runs a program with a new gateway's URL and token as its first arguments.
func runClient(t *testing.T, s *site, interpreter, program string, args ...string) string {
	listener := httptest.NewServer(s.start(t))
	defer listener.Close()
	var messages bytes.Buffer
	cmd := exec.CommandContext(t.Context(), interpreter, append([]string{program, listener.URL, token}, args...)...)
	cmd.Stderr = &messages
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &messages)
	}
	return string(output)
}

func TestSameAnswersAsChroma(t *testing.T) {
	if exec.Command("python3", "-c", "import chromadb").Run() != nil {
		t.Skip("needs python3 with chromadb")
	}
	t.Parallel()
	s := newSite(t)
	compared := decode[map[string]int](t, runClient(t, s, "python3", "testdata/differential.py", *seed))
	t.Log(compared)
	if min(compared["errors"], compared["answers"], compared["records"], compared["hits"]) < 50 || compared["missed"] > compared["hits"]/10 {
		t.Errorf("too little was compared: %v", compared)
	}
	db := s.open(t)
	for _, space := range []string{"l2", "cosine", "ip"} {
		tail, index := need(db.Collection("tail-"+space).Info(t.Context()))(t), need(db.Collection("index-"+space).Info(t.Context()))(t)
		if tail.Indexed > 0 || index.Indexed < 900 {
			t.Errorf("%s: the server's index has %d and %d records, want none and most", space, tail.Indexed, index.Indexed)
		}
	}
}

func TestJavaScriptClient(t *testing.T) {
	if exec.Command("node", "-e", "require('chromadb')").Run() != nil {
		t.Skip("needs node, with chromadb on NODE_PATH")
	}
	t.Parallel()
	if output := runClient(t, newSite(t), "node", "testdata/client.cjs"); output != "done\n" {
		t.Errorf("the program printed %q", output)
	}
}
