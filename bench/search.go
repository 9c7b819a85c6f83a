package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/sottodb/sotto"
)

type targets struct {
	// A search takes at most faiss times FAISS's time, plus plus.
	faiss float64
	plus  time.Duration
	// ckks is the least gain on stock CKKS, or 0 to leave that out.
	ckks float64
	// full adds the figures that one shape is enough for.
	full bool
}

const queryCount = 64

// A searched is an indexed collection, with queries for it.
type searched struct {
	*bench
	shape
	name       string
	client     *client
	collection *sotto.Collection
	queries    [][]float32
}

func (s *searched) ask(n int, where sotto.Filter) []sotto.Hit {
	return must(s.collection.Search(s.ctx, sotto.Query{Vector: s.queries[n%queryCount], K: 10, Where: where}))
}

func (b *bench) search(size shape, t targets) {
	size.rows = max(size.rows/b.shrink, 2048)
	b.heading("%v, cosine, k = 10, through a server on loopback", size)
	vectors := unitVectors(1, size)
	s := &searched{bench: b, shape: size, name: fmt.Sprintf("%dx%d", size.rows, size.dimension), client: b.newClient(false), queries: unitVectors(2, shape{queryCount, size.dimension})}
	defer s.client.Close()
	s.collection = s.client.Collection(s.name)
	data, queries := writeFvecs(filepath.Join(b.folder, "data.fvecs"), vectors), writeFvecs(filepath.Join(b.folder, "queries.fvecs"), s.queries)
	labels := writeFile(filepath.Join(b.folder, "labels.txt"), func(w *bufio.Writer) {
		for row := range size.rows {
			fmt.Fprintln(w, "class", row%1000)
		}
	})
	adding, addMemory := b.sotto("add", s.name, data, "--labels", labels)
	info := b.mustBeIndexed(s.collection, size.rows)

	ours := s.againstFAISS(t, data, queries)
	check(os.Remove(data))
	if t.ckks > 0 {
		s.againstCKKS(t, vectors, adding)
	}
	if t.full {
		plaintext := float64(4 * size.rows * size.dimension)
		up, down := s.client.traffic(func() { s.ask(0, nil) })
		b.atMost("index against float32", float64(info.IndexBytes)/plaintext, 2.3, "×")
		b.figure("all stored objects against float32", "%.2f×", float64(b.storedBytes(s.name))/plaintext)
		b.figure("a plain write and fsync of as many bytes", "%.2f s", b.plainWrite(b.storedBytes(s.name)).Seconds())
		b.atMost("sent for a query", up/1024, 450, " KiB")
		b.atMost("received for each vector", down/float64(size.rows), 7, " B")
		b.atMost("client memory, add", addMemory, 500, " MB")
		s.otherWays(ours, queries)
		s.bandwidth()
		s.writes()
	}
	check(s.collection.Drop(b.ctx))
	debug.FreeOSMemory()
}

func (s *searched) againstFAISS(t targets, data, queries string) time.Duration {
	peer := s.startPeer("faiss_peer.py", data, queries)
	defer peer.stop()
	times := s.race(6, whole(func(n int) { s.ask(n, nil) }), peer.contender("flat", queryCount), peer.contender("sharded", queryCount))
	same := 0
	for n := range 10 {
		_, rows := peer.ask("flat", n)
		for _, hit := range s.ask(n, nil) {
			if slices.Contains(rows, hit.ID) {
				same++
			}
		}
	}
	s.figure("Sotto, one query", "%.2f ms", ms(times[0]))
	s.figure(peer.name, "%.2f ms, %d of 100 hits the same", ms(times[1]), same)
	s.figure("FAISS split in a shard for each core", "%.2f ms; Sotto takes %.2f×", ms(times[2]), ratio(times[0], times[2]))
	if same < 95 {
		check(errors.New("the hits differ by more than near-ties"))
	}
	if t.plus > 0 {
		s.atMost(fmt.Sprintf("Sotto against %g× FAISS plus %v", t.faiss, t.plus), ms(times[0]), t.faiss*ms(times[1])+ms(t.plus), " ms")
	} else {
		s.atMost("Sotto against FAISS", ratio(times[0], times[1]), t.faiss, "×")
	}
	return times[0]
}

func (s *searched) againstCKKS(t targets, vectors [][]float32, adding time.Duration) {
	peer := newStockCKKS(s.shape)
	encrypting := timed(func() { peer.index(vectors) })
	times := s.race(1, whole(func(n int) { s.ask(n, nil) }), whole(func(row int) {
		if peer.search(vectors[row]) != row {
			check(errors.New("CKKS did not find a stored vector"))
		}
	}))
	s.figure("stock CKKS, one query", "%.0f ms, in turns with Sotto's %.0f ms", ms(times[1]), ms(times[0]))
	s.atLeast("Sotto's gain", ratio(times[1], times[0]), t.ckks, "×")

	indexing := s.indexInMemory(vectors)
	s.figure("stock CKKS, encrypting in memory", "%.2f s", encrypting.Seconds())
	s.figure("Sotto, indexing in memory", "%.2f s", indexing.Seconds())
	s.atLeast("Sotto's gain", ratio(encrypting, indexing), 2, "×")
	s.figure("sotto add: also shelves, upload and fsync", "%.2f s, a gain of %.2f×", adding.Seconds(), ratio(encrypting, adding))
}

// otherWays times a batch, and the command as a new process.
func (s *searched) otherWays(single time.Duration, queries string) {
	var batch []sotto.Query
	for _, vector := range s.queries {
		batch = append(batch, sotto.Query{Vector: vector, K: 10})
	}
	together := timed(func() { must(s.collection.SearchBatch(s.ctx, batch...)) })
	s.figure("a batch of 64", "%.1f ms a query, %.1f× the single rate", ms(together)/queryCount, ratio(single*queryCount, together))

	_, memory := s.sotto("search", s.name, "--queries", queries)
	s.atMost("client memory, search of 64", memory, 500, " MB")
	one := writeFvecs(filepath.Join(s.folder, "one.fvecs"), s.queries[:1])
	process := s.race(1, func(int) time.Duration {
		elapsed, _ := s.sotto("search", s.name, "--queries", one)
		return elapsed
	})[0]
	s.figure("sotto search as a new process", "%.0f ms, %.1f× a warm query", ms(process), ratio(process, single))
}
