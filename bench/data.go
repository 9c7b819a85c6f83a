package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

type shape struct{ rows, dimension int }

func (s shape) String() string { return fmt.Sprintf("%d × %d", s.rows, s.dimension) }

// unitVectors are uniform on the sphere. Neither scan's time depends on the values.
func unitVectors(seed uint64, s shape) [][]float32 {
	rng, all := rand.New(rand.NewPCG(seed, 0)), make([]float32, s.rows*s.dimension)
	vectors := make([][]float32, s.rows)
	for row := range vectors {
		v, squares := all[row*s.dimension:][:s.dimension], 0.0
		for i := range v {
			x := rng.NormFloat64()
			v[i], squares = float32(x), squares+x*x
		}
		for i := range v {
			v[i] /= float32(math.Sqrt(squares))
		}
		vectors[row] = v
	}
	return vectors
}

// writeFile has write fill a file, and leaves no dirty pages to slow what is timed next.
func writeFile(path string, write func(*bufio.Writer)) string {
	file := must(os.Create(path))
	defer file.Close()
	buffered := bufio.NewWriterSize(file, 1<<20)
	write(buffered)
	check(buffered.Flush())
	check(file.Sync())
	return path
}

func writeFvecs(path string, vectors [][]float32) string {
	return writeFile(path, func(w *bufio.Writer) {
		for _, v := range vectors {
			check(binary.Write(w, binary.LittleEndian, int32(len(v))))
			check(binary.Write(w, binary.LittleEndian, v))
		}
	})
}

// plainWrite is the least time in which the disk takes some bytes.
func (b *bench) plainWrite(size int64) time.Duration {
	path, chunk := filepath.Join(b.folder, "plain"), make([]byte, 4<<20)
	defer os.Remove(path)
	return timed(func() {
		writeFile(path, func(w *bufio.Writer) {
			for left := size; left > 0; left -= int64(len(chunk)) {
				must(w.Write(chunk[:min(left, int64(len(chunk)))]))
			}
		})
	})
}
