package main

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/sottodb/sotto/internal/kernel"
	"github.com/sottodb/sotto/internal/lattice"
	"github.com/sottodb/sotto/internal/metric"
	"github.com/sottodb/sotto/internal/scan"
)

// indexInMemory does what stock CKKS is timed on: plaintext vectors to ciphertexts in memory.
func (s *searched) indexInMemory(vectors [][]float32) time.Duration {
	blocks := make([][]byte, keptBlocks)
	for i := range blocks {
		blocks[i] = bytes.Repeat([]byte{1}, scan.BlockBytes(s.dimension))
	}
	return timed(func() {
		secret, centre := lattice.NewSecret(make([]byte, 32), s.dimension), make([]float32, s.dimension)
		var indexers []*lattice.Indexer
		var tags []lattice.Tag
		for range runtime.GOMAXPROCS(0) {
			indexers, tags = append(indexers, secret.NewIndexer()), append(tags, secret.NewTag())
		}
		onAllCores((s.rows+scan.Rows-1)/scan.Rows, func(core, block int) {
			rows := vectors[block*scan.Rows : min(s.rows, (block+1)*scan.Rows)]
			indexers[core].Index(blocks[block%keptBlocks], tags[core], len(rows), func(row int, dst []int32) {
				metric.Quantise(dst, rows[row], centre, lattice.RowScale)
			})
		})
	})
}

// bandwidth times the scan alone, packed as stored and in 32-bit words, beside
// a pass that only reads.
func (s *searched) bandwidth() {
	const tiles = scan.Limbs * scan.Groups
	blocks, columns, size := max(2, s.rows/scan.Rows/3), scan.Helpers+s.dimension, scan.BlockBytes(s.dimension)
	packed, words := make([]byte, blocks*size), make([]int32, blocks*tiles*columns*kernel.Lanes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(packed)
	for tile := range blocks * tiles {
		kernel.Unpack(words[tile*columns*kernel.Lanes:][:columns*kernel.Lanes], packed[tile*size/tiles:][:size/tiles])
	}
	batch := must(scan.NewBatch(s.dimension, [][]byte{packed[:scan.QueryBytes(s.dimension)]}))

	pass := func(work func(block int)) contender {
		return whole(func(int) { onAllCores(blocks, func(_, block int) { work(block) }) })
	}
	times := s.race(3,
		pass(func(block int) { bytes.Count(packed[block*size:][:size], []byte{0}) }),
		pass(func(block int) { batch.Answer(make([]byte, scan.AnswerBytes), packed[block*size:][:size]) }),
		pass(func(block int) {
			sums := make([]int32, kernel.Lanes)
			for tile := range tiles {
				scan.Moduli[0].MulAdd(sums, words[tile*columns:][:columns], words[(block*tiles+tile)*columns*kernel.Lanes:][:columns*kernel.Lanes])
			}
		}))
	rate := func(bytes int, d time.Duration) float64 { return float64(bytes) / d.Seconds() / 1e9 }
	s.figure("a plain pass over memory", "%.1f GB/s", rate(len(packed), times[0]))
	s.figure("the scan alone", "%.1f GB/s", rate(len(packed), times[1]))
	s.figure("the scan on unpacked words", "%.1f GB/s, %.2f× the time", rate(4*len(words), times[2]), ratio(times[2], times[1]))
}
