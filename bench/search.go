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

	"golang.org/x/sync/errgroup"

	"github.com/sottodb/sotto"
	"github.com/sottodb/sotto/internal/kernel"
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

	s.againstFAISS(t, data, queries)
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
		s.otherWays(queries)
		s.withoutAVX512()
		s.bandwidth()
		s.writes()
	}
	check(s.collection.Drop(b.ctx))
	debug.FreeOSMemory()
}

func (s *searched) againstFAISS(t targets, data, queries string) {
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

// otherWays times a batch, many clients, and the command as a new process.
func (s *searched) otherWays(queries string) {
	const clients = 16
	var batch []sotto.Query
	for _, vector := range s.queries {
		batch = append(batch, sotto.Query{Vector: vector, K: 10})
	}
	var many []*sotto.Collection
	for range clients {
		c := s.newClient(false)
		defer c.Close()
		many = append(many, c.Collection(s.name))
	}
	one := writeFvecs(filepath.Join(s.folder, "one.fvecs"), s.queries[:1])
	times := s.race(1, whole(func(n int) { s.ask(n, nil) }),
		whole(func(int) { must(s.collection.SearchBatch(s.ctx, batch...)) }),
		whole(func(int) {
			var group errgroup.Group
			for i, c := range many {
				group.Go(func() (err error) {
					for n := i; n < queryCount && err == nil; n += clients {
						_, err = c.Search(s.ctx, batch[n])
					}
					return err
				})
			}
			check(group.Wait())
		}),
		func(int) time.Duration {
			elapsed, _ := s.sotto("search", s.name, "--queries", one)
			return elapsed
		})
	s.figure("a query: alone, in a batch, among 16 clients", "%.1f, %.1f and %.1f ms", ms(times[0]), ms(times[1])/queryCount, ms(times[2])/queryCount)
	s.atLeast("a batch of 64 against the single rate", ratio(times[0]*queryCount, times[1]), 3, "×")
	s.atLeast("16 clients against the single rate", ratio(times[0]*queryCount, times[2]), 3, "×")
	s.atMost(fmt.Sprintf("a new process, %.0f ms, against a warm query", ms(times[3])), ratio(times[3], times[0]), 2.5, "×")
	_, memory := s.sotto("search", s.name, "--queries", queries)
	s.atMost("client memory, search of 64", memory, 500, " MB")
}

// withoutAVX512 races a second server on the folder, which is held to AVX2. The client is not.
func (s *searched) withoutAVX512() {
	held := *s.store
	held.env = []string{"GODEBUG=cpu.avx512f=off"}
	narrow := held.serve("store")
	defer narrow.stop()
	c := narrow.newClient(false)
	defer c.Close()
	times := s.race(3, whole(func(n int) { s.ask(n, nil) }), whole(func(n int) {
		must(c.Collection(s.name).Search(s.ctx, sotto.Query{Vector: s.queries[n%queryCount], K: 10}))
	}))
	if kernel.Name() == "AVX512" {
		s.figure("a server on AVX2 against AVX-512", "%.2f×; the target is at most 1.3×", ratio(times[1], times[0]))
	} else {
		s.figure("a server on AVX2 against AVX-512", "no AVX-512 here; two like servers differ by %.2f×", ratio(times[1], times[0]))
	}
}
