package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/sottodb/sotto"
)

const documentBytes = 1 << 10

func randomDocuments(count int) []byte {
	all := make([]byte, count*documentBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(all)
	return all
}

func (b *bench) documents() {
	count := 1 << 20 / b.shrink
	b.heading("%d documents of 1 KiB", count)
	all, private, revealing := randomDocuments(count), b.newClient(false), b.newClient(true)
	defer private.Close()
	defer revealing.Close()
	document := func(row int) string { return string(all[row*documentBytes:][:documentBytes]) }
	adding := timed(func() {
		must(private.Collection("documents").AddFrom(b.ctx, sotto.Settings{}, func(yield func(sotto.Record, error) bool) {
			for row := range count {
				if !yield(sotto.Record{Vector: []float32{1}, Document: document(row)}, nil) {
					return
				}
			}
		}))
	})

	get := func(c *client, n int) func(int) {
		return func(int) {
			var ids []string
			for range n {
				ids = append(ids, strconv.Itoa(rand.N(count)))
			}
			records := must(c.Collection("documents").Get(b.ctx, ids...))
			for i, id := range ids {
				if records[i].Document != document(must(strconv.Atoi(id))) {
					check(errors.New("a document came back changed"))
				}
			}
		}
	}
	times := b.race(2, whole(get(private, 10)), whole(func(int) { bytes.Count(all, []byte{'\n'}) }),
		whole(get(private, 1)), whole(get(revealing, 10)))
	up, down := private.traffic(func() { get(private, 10)(0) })
	b.figure("adding them", "%.1f s", adding.Seconds())
	b.figure("ten documents", "%.0f ms", ms(times[0]))
	b.figure("one bytes.Count pass, one thread", "%.0f ms", ms(times[1]))
	b.atMost("ten documents against that pass", ratio(times[0], times[1]), 8, "×")
	b.atMost("their traffic, both ways", (up+down)/1e6, 3.5, " MB")
	b.atMost("stored, against the documents", float64(b.storedBytes("documents"))/float64(len(all)), 2.2, "×")
	b.figure("one document", "%.0f ms", ms(times[2]))
	b.figure("ten with --reveal-reads", "%.1f ms", ms(times[3]))
	check(private.Collection("documents").Drop(b.ctx))
}

// newcomer measures what a client downloads before and after it has a cache.
func (b *bench) newcomer() {
	size := shape{500_000 / b.shrink, 768}
	b.heading("%v with 1 KiB documents and no filterable fields", size)
	vectors, all, writer, reader := unitVectors(4, size), randomDocuments(size.rows), b.newClient(false), b.newClient(false)
	defer writer.Close()
	defer reader.Close()
	must(writer.Collection("library").AddFrom(b.ctx, sotto.Settings{Filterable: []string{}}, func(yield func(sotto.Record, error) bool) {
		for row, vector := range vectors {
			if !yield(sotto.Record{
				ID: fmt.Sprintf("report-%06d#%d", row/8, row%8), Vector: vector, Document: string(all[row*documentBytes:][:documentBytes]),
				Metadata: map[string]any{"source": fmt.Sprintf("reports/%06d.pdf", row/8), "page": row % 8},
			}, nil) {
				return
			}
		}
	}))
	for row, target := range []struct {
		what      string
		megabytes float64
	}{{"a new client's first search downloads", 60}, {"its next", 8}} {
		_, down := reader.traffic(func() {
			elapsed := timed(func() {
				hits := must(reader.Collection("library").Search(b.ctx, sotto.Query{Vector: vectors[row], K: 10, Documents: true}))
				if hits[0].Document != string(all[row*documentBytes:][:documentBytes]) {
					check(errors.New("the best hit has another document"))
				}
			})
			b.figure("a search with documents", "%.0f ms", ms(elapsed))
		})
		b.atMost(target.what, down/1e6, target.megabytes, " MB")
	}
	check(writer.Collection("library").Drop(b.ctx))
}
