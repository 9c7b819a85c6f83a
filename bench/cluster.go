package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/localcluster"
)

// cluster restores a single server's collection into three nodes, and races the two.
func (b *bench) cluster() {
	size := shape{max(1_000_000/b.shrink, 8192), 384}
	b.heading("%v on three nodes with etcd and S3, all on these cores", size)
	if err := localcluster.Missing(); err != nil {
		b.figure("left out", "%v", err)
		return
	}
	c := must(localcluster.Open(filepath.Join(b.folder, "cluster"), b.secret))
	defer os.RemoveAll(filepath.Join(b.folder, "cluster"))
	defer c.Close()
	check(c.StartServices(b.ctx))
	var nodes []*localcluster.Process
	var urls []string
	for n := range 3 {
		nodes = append(nodes, must(c.StartNode(b.ctx, b.binary, n)))
		urls = append(urls, nodes[n].URL)
	}

	const name = "spread"
	data := writeFvecs(filepath.Join(b.folder, "data.fvecs"), unitVectors(1, size))
	b.sotto("add", name, data)
	check(os.Remove(data))
	restore := b.command("restore", filepath.Join(b.folder, "store"), name, "--store", localcluster.Data, "--etcd", c.Etcd.URL)
	restore.Env = append(restore.Env, c.Env()...)
	b.figure("restoring from the folder into S3", "%.1f s", timed(func() { must(restore.Output()) }).Seconds())

	spread := *b.store
	spread.url = strings.Join(urls, ",")
	alone, together := b.newClient(false), spread.newClient(false)
	defer alone.Close()
	defer together.Close()
	queries := unitVectors(2, shape{queryCount, size.dimension})
	ask := func(c *client, n int) []sotto.Hit {
		return must(c.Collection(name).Search(b.ctx, sotto.Query{Vector: queries[n%queryCount], K: 10}))
	}
	info := b.mustBeIndexed(alone.Collection(name), size.rows)
	b.figure("the first search, with empty caches", "%.1f s", timed(func() { ask(together, 0) }).Seconds())
	var most int64
	for n := range nodes {
		most = max(most, bytesUnder(c.Cache(n)))
	}
	b.atMost("the fullest node's share of the index", 100*float64(most)/float64(info.IndexBytes), 40, "%")
	check(exec.CommandContext(b.ctx, "sync").Run()) // or writing the caches back would take one side's time

	times := b.race(8, whole(func(n int) { ask(alone, n) }), whole(func(n int) { ask(together, n) }))
	b.figure("a single server", "%.1f ms", ms(times[0]))
	b.figure("three nodes", "%.1f ms", ms(times[1]))
	b.atMost("three nodes against one server", ratio(times[1], times[0]), 1.3, "×")
	const asked = 20
	before := processorTime()
	for n := range asked {
		ask(together, n)
	}
	b.figure("the client's processor time for a query", "%.1f ms", ms(processorTime()-before)/asked)
	idle := heapBytes()
	fresh := spread.newClient(false)
	defer fresh.Close()
	ask(fresh, 0)
	b.figure("the client's memory between queries", "%.0f MB", (heapBytes()-idle)/1e6)
	upsert := func(c *client) contender {
		return whole(func(n int) {
			must(c.Collection(name).Add(b.ctx, sotto.Record{ID: fmt.Sprint("new ", n), Vector: queries[n%queryCount]}))
		})
	}
	times = b.race(4, upsert(alone), upsert(together))
	b.figure("one upsert", "%.1f ms, and %.1f ms on the single server", ms(times[1]), ms(times[0]))

	nodes[0].Kill()
	b.figure("the first search after a node is killed", "%.1f s", timed(func() { ask(together, 0) }).Seconds())
	for n := range 5 {
		if !reflect.DeepEqual(ask(alone, n), ask(together, n)) {
			check(errors.New("the cluster's hits differ from the single server's"))
		}
	}
	check(alone.Collection(name).Drop(b.ctx))
}

// processorTime is what this process has used, to Linux's 10 ms.
func processorTime() time.Duration {
	fields := strings.Fields(string(must(os.ReadFile("/proc/self/stat"))))
	return must(time.ParseDuration(fields[13]+"0ms")) + must(time.ParseDuration(fields[14]+"0ms"))
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
