//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/localcluster"
)

// A trial is a real cluster, and an embedded store that was given the same records.
type trial struct {
	*testing.T
	*localcluster.Cluster
	home     string
	key      *sotto.Key
	nodes    []*localcluster.Process
	embedded *sotto.Collection
	queries  []sotto.Query
	want     [][]sotto.Hit
}

func (t *trial) check(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) open(store string) *sotto.Collection {
	own := t.TempDir()
	db, err := sotto.Open(store, t.key, &sotto.Options{Token: testToken, StateDir: own, CacheDir: own})
	t.check(err)
	t.Cleanup(func() { db.Close() })
	return db.Collection("c")
}

func (t *trial) addNode() {
	program, err := exec.LookPath("sotto")
	t.check(err)
	node, err := t.StartNode(t.Context(), program, len(t.nodes))
	t.check(err)
	t.nodes = append(t.nodes, node)
}

func (t *trial) addresses() string {
	return t.nodes[0].URL + "," + t.nodes[1].URL + "," + t.nodes[2].URL
}

func (t *trial) env() []string {
	return append(append(homeIn(t.home), t.Env()...), "SOTTO_TOKEN="+testToken)
}

func (t *trial) sotto(args ...string) string {
	t.Helper()
	p := command(t.env(), args...)
	output, err := p.Output()
	if err != nil {
		t.Fatalf("%v: %v: %s", args, err, &p.stderr)
	}
	return strings.TrimSpace(string(output))
}

func (t *trial) metrics(node int, token string) (text string, status int) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, t.nodes[node].URL+"/metrics", nil)
	t.check(err)
	req.Header.Set("Authorization", "Bearer "+token)
	res, err := http.DefaultClient.Do(req)
	t.check(err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	t.check(err)
	return string(body), res.StatusCode
}

func (t *trial) awaitNodes(node, want int) {
	t.Helper()
	if !eventually(func() bool {
		time.Sleep(100 * time.Millisecond)
		text, _ := t.metrics(node, testToken)
		return strings.Contains(text, fmt.Sprintf("\nsotto_nodes %d\n", want))
	}) {
		t.Fatalf("node %d never saw %d nodes", node, want)
	}
}

// search reports a wrong answer, and returns a failure.
func (t *trial) search(ctx context.Context, c *sotto.Collection, n int) error {
	n %= len(t.queries)
	got, err := c.Search(ctx, t.queries[n])
	if err == nil && !reflect.DeepEqual(got, t.want[n]) {
		t.Errorf("query %d: got %v, want %v", n, got, t.want[n])
	}
	return err
}

func newTrial(test *testing.T) *trial {
	if err := localcluster.Missing(); err != nil {
		test.Skip(err)
	}
	t := &trial{T: test, home: test.TempDir()}
	var err error
	t.key, err = sotto.NewKey()
	t.check(err)
	t.Cluster, err = localcluster.Open(filepath.Join(t.home, "cluster"), testToken)
	t.check(err)
	t.Cleanup(t.Close)
	t.check(t.StartServices(t.Context()))
	for range 3 {
		t.addNode()
	}

	// There are enough for twelve blocks, and for shelves.
	random := rand.New(rand.NewPCG(1, 2))
	records := make([]sotto.Record, 24_000)
	for i := range records {
		records[i] = sotto.Record{ID: fmt.Sprint("r", i), Metadata: map[string]any{"first": true}, Document: fmt.Sprintf("%900d", i)}
		for range 8 {
			records[i].Vector = append(records[i].Vector, float32(random.NormFloat64()))
		}
	}
	t.embedded = t.open(filepath.Join(t.home, "embedded"))
	for _, c := range []*sotto.Collection{t.embedded, t.open(t.addresses())} {
		_, err := c.Add(t.Context(), records...)
		t.check(err)
	}
	for n := range 8 {
		t.queries = append(t.queries, sotto.Query{Vector: records[n].Vector, K: 3, Where: sotto.Filter{"first": true}, Documents: n == 0})
	}
	t.want, err = t.embedded.SearchBatch(t.Context(), t.queries...)
	t.check(err)
	return t
}

// A load is steady searches, by a client at each node, and steady writes.
type load struct {
	stop         func()
	searches     [3]atomic.Int32
	writes       atomic.Int32
	outage       atomic.Bool
	acknowledged []string
}

func (t *trial) startLoad() *load {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	l := &load{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(l.stop)
	repeat := func(done *atomic.Int32, work func(n int) error) {
		running.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				excused := l.outage.Load()
				if err := work(n); err == nil {
					done.Add(1)
				} else if !excused && !l.outage.Load() && ctx.Err() == nil {
					t.Errorf("with etcd and S3 up: %v", err)
				}
				time.Sleep(150 * time.Millisecond)
			}
		})
	}
	for i := range l.searches {
		// Whichever address a client starts at, it ends up at a node that is killed or paused.
		c := t.open(t.addresses())
		repeat(&l.searches[i], func(n int) error { return t.search(ctx, c, n) })
	}
	writer := t.open(t.addresses())
	repeat(&l.writes, func(n int) error {
		id := fmt.Sprint("w", n)
		_, err := writer.Add(ctx, sotto.Record{ID: id, Vector: t.queries[0].Vector})
		if err == nil {
			if l.acknowledged = append(l.acknowledged, id); n%16 == 15 {
				err = writer.Compact(ctx) // so that sweeps run, and blocks come and go
			}
		}
		return err
	})
	return l
}

// goesOn waits until every client has succeeded a few more times.
func (t *trial) goesOn(l *load, after string) {
	t.Helper()
	for _, done := range []*atomic.Int32{&l.searches[0], &l.searches[1], &l.searches[2], &l.writes} {
		target := done.Load() + 2
		if !eventually(func() bool { time.Sleep(20 * time.Millisecond); return done.Load() >= target }) {
			t.Fatalf("a client made no progress after %s", after)
		}
	}
}

func TestAClusterOutlivesItsParts(test *testing.T) {
	test.Parallel()
	t := newTrial(test)
	for n, node := range t.nodes {
		t.check(t.search(t.Context(), t.open(node.URL), n))
	}
	l := t.startLoad()
	t.goesOn(l, "the start")
	for _, n := range []int{0, 1} {
		t.nodes[n].Kill()
		t.goesOn(l, "a kill")
		t.check(t.nodes[n].Start(t.Context()))
	}
	t.awaitNodes(0, 3)

	t.check(t.nodes[2].Signal(syscall.SIGSTOP))
	t.check(t.search(t.Context(), t.open(t.nodes[0].URL), 0))
	t.goesOn(l, "a pause")
	t.addNode()
	t.goesOn(l, "a join")
	t.sotto("backup", filepath.Join(t.home, "backup"), "--store", localcluster.Data, "--etcd", t.Etcd.URL)

	l.outage.Store(true)
	for _, service := range []*localcluster.Process{t.Etcd, t.S3} {
		service.Kill()
		t.check(service.Start(t.Context()))
	}
	t.goesOn(l, "the restarts")
	l.outage.Store(false)
	// By now the paused node has lost its place on the roster, and has to take it again.
	t.check(t.nodes[2].Signal(syscall.SIGCONT))
	t.awaitNodes(0, 4)
	t.goesOn(l, "the return")
	l.stop()

	c := t.open(t.nodes[2].URL)
	records, err := c.Get(t.Context(), l.acknowledged...)
	if t.check(err); len(records) != len(l.acknowledged) {
		t.Errorf("%d of %d acknowledged writes are there", len(records), len(l.acknowledged))
	}
	t.check(t.search(t.Context(), c, 0))
	t.tokensHoldOnEveryNode()
	t.backupsMoveBetweenFoldersAndBuckets()
}

func (t *trial) tokensHoldOnEveryNode() {
	on := []string{"--data", localcluster.Data, "--etcd", t.Etcd.URL}
	secret := t.sotto(append([]string{"token", "create", "reader"}, on...)...)
	_, before := t.metrics(0, secret)
	t.sotto(append([]string{"token", "revoke", "reader"}, on...)...)
	if _, after := t.metrics(3, secret); before != http.StatusOK || after != http.StatusUnauthorized {
		t.Errorf("a token got %d, and %d once revoked", before, after)
	}
}

func (t *trial) backupsMoveBetweenFoldersAndBuckets() {
	const single = localcluster.Bucket + "/single"
	backup := filepath.Join(t.home, "backup")
	t.check(t.search(t.Context(), t.open(backup), 0))
	t.sotto("restore", backup, "--store", single)
	server, url := startServer(t, t.env(), "--data", single)
	defer server.kill()
	c := t.open(url)
	t.check(t.search(t.Context(), c, 0))
	_, err := c.Add(t.Context(), sotto.Record{ID: "on S3 alone", Vector: t.queries[0].Vector})
	t.check(err)

	t.sotto("restore", single, "--replace", "--store", localcluster.Data, "--etcd", t.Etcd.URL)
	restored := t.open(t.addresses())
	t.check(t.search(t.Context(), restored, 0))
	if records, err := restored.Get(t.Context(), "on S3 alone"); err != nil || len(records) != 1 {
		t.Errorf("the restored cluster has %v, %v", records, err)
	}

	t.check(restored.Drop(t.Context()))
	if !eventually(func() bool {
		time.Sleep(100 * time.Millisecond)
		text := ""
		for n := range t.nodes {
			more, _ := t.metrics(n, testToken)
			text += more
		}
		return strings.Count(text, "\nsotto_swept_objects_total 0\n") < len(t.nodes)
	}) {
		t.Error("no node swept anything")
	}
}
