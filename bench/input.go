package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/sottodb/sotto/internal/input"
)

// input times the part of an add that only reads the file.
func (b *bench) input() {
	size, stem := shape{1_000_000 / b.shrink, 384}, filepath.Join(b.folder, "vectors")
	writer := b.startPeer("input_peer.py", stem, strconv.Itoa(size.dimension))
	defer writer.stop()
	b.heading("Reading %v float32 from the page cache, as written by %s", size, writer.name)
	for _, suffix := range []string{".npy", ".parquet"} {
		writer.ask(suffix, size.rows)
		seconds := b.race(1, whole(func(int) { readAll(stem+suffix, size) }))[0].Seconds()
		b.figure(suffix, "%.2f s, %.2f GB/s", seconds, float64(4*size.rows*size.dimension)/seconds/1e9)
		check(os.Remove(stem + suffix))
	}
}

func readAll(path string, want shape) {
	var got shape
	for row, err := range must(input.Open([]string{path}, input.Options{})).Rows() {
		check(err)
		got = shape{got.rows + 1, len(row.Vector)}
	}
	if got != want {
		check(fmt.Errorf("%s was read as %v, want %v", path, got, want))
	}
}
