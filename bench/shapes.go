package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/sottodb/sotto"
)

// A layout rearranges random vectors.
type layout struct {
	name    string
	arrange func(vectors [][]float32)
}

var (
	scattered = layout{"random", func([][]float32) {}}
	// Every row of a query's cluster is too near the k-th best for its first score to rule it out.
	clustered = layout{"ten tight clusters", func(vectors [][]float32) { gather(vectors, 10, 0.01) }}
	identical = layout{"all the same", func(vectors [][]float32) { gather(vectors, 1, 0) }}
)

// gather moves each vector to one of the first few, but for a share of itself.
func gather(vectors [][]float32, centres int, spread float32) {
	for row, v := range vectors[centres:] {
		for i := range v {
			v[i] = vectors[row%centres][i] + spread*v[i]
		}
	}
}

// costs are what must grow no faster than the rows.
type costs struct {
	search, add             time.Duration
	searchMemory, addMemory float64
}

// shapes times one search through every interface, on collections that nothing was tuned to.
func (b *bench) shapes() {
	b.heading("One search, in ms: through a server with k = 10, 1 and 1,000; embedded; Python through a gateway; a new process, and with no cache")
	url, stop := b.startGateway()
	defer stop()
	b.oneShape(url, shape{100, 384}, scattered)
	if b.shrink >= 100 { // Such a run only shows that the suite works.
		return
	}
	for _, size := range []shape{{5_000_000, 7}, {1_000_000, 100}, {100_000, 3072}} {
		b.oneShape(url, size, scattered)
	}
	for _, arranged := range []layout{clustered, identical} {
		b.oneShape(url, shape{200_000, 384}, arranged)
	}
}

// growth compares a collection with one a tenth of its size.
func (b *bench) growth() {
	b.heading("Ten times the rows")
	url, stop := b.startGateway()
	defer stop()
	small, large := b.oneShape(url, shape{200_000, 384}, scattered), b.oneShape(url, shape{2_000_000, 384}, scattered)
	b.atMost("a search's time", ratio(large.search, small.search), 11, "×")
	b.atMost("its memory, as a new process", large.searchMemory/small.searchMemory, 11, "×")
	b.atMost("add's time", ratio(large.add, small.add), 11, "×")
	b.atMost("its memory", large.addMemory/small.addMemory, 11, "×")
}

func (b *bench) oneShape(gateway string, size shape, arranged layout) (c costs) {
	const name = "queried" // as gateway_peer.py has it
	size.rows = max(size.rows/b.shrink, 100)
	vectors := unitVectors(1, size)
	arranged.arrange(vectors)
	data, asked := writeFvecs(filepath.Join(b.folder, "data.fvecs"), vectors), unitVectors(2, shape{queryCount, size.dimension})
	queries, one := writeFvecs(filepath.Join(b.folder, "queries.fvecs"), asked), writeFvecs(filepath.Join(b.folder, "one.fvecs"), asked[:1])
	debug.FreeOSMemory()
	c.add, c.addMemory = b.sotto("add", name, data)
	check(os.Remove(data))

	served, embedded := b.newClient(false), must(sotto.Open(filepath.Join(b.home, "store"), b.key, &sotto.Options{StateDir: must(os.MkdirTemp(b.home, "state"))}))
	defer served.Close()
	defer embedded.Close()
	search := func(db *sotto.DB, k int) contender {
		return whole(func(n int) {
			if hits := must(db.Collection(name).Search(b.ctx, sotto.Query{Vector: asked[n%queryCount], K: k})); len(hits) != min(k, size.rows) {
				check(fmt.Errorf("%d hits for k = %d", len(hits), k))
			}
		})
	}
	process := func(cached bool) contender {
		return func(int) (elapsed time.Duration) {
			user := *b.store
			if !cached {
				user.cache = must(os.MkdirTemp(b.home, "cache"))
				defer os.RemoveAll(user.cache)
			}
			elapsed, c.searchMemory = user.sotto("search", name, "--queries", one)
			return elapsed
		}
	}
	python := b.startPeer("gateway_peer.py", "query", gateway, b.secret, queries)
	defer python.stop()
	times := b.race(1, search(served.DB, 10), search(served.DB, 1), search(served.DB, 1000), search(embedded, 10),
		python.contender("query", queryCount), process(true), process(false))
	var line strings.Builder
	for _, t := range times {
		fmt.Fprintf(&line, "%7.1f", ms(t))
	}
	b.figure(fmt.Sprintf("%v, %s", size, arranged.name), "%s; add %.1f s", &line, c.add.Seconds())
	b.sotto("drop", name)
	c.search = times[0]
	return c
}
